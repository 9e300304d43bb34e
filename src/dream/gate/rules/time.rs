//! An older statement does not replace a newer line.

use futures_util::TryStreamExt;
use jiff::{Timestamp, tz::Offset};

use super::{claims::check_line, removals::grounds_for_removing, values::is_stamp};
use crate::{
    Actor, Position, Result, Source,
    dream::{
        Check, Hold,
        gate::{Batch, Ground, Weight},
        lines::{Subject, prose, quote},
    },
    history,
    transcript::{Role, Transcripts},
    words::values,
};

/// When what a line says was last known to hold. A dreamed line is as old as its newest quote, and any
/// other as the version that wrote it. Importing makes nothing new, so an imported line has a time
/// only if it states one. Versions after `began_at` are a dream's draft.
pub fn written_at(line: &history::Line, began_at: Position) -> Option<Timestamp> {
    let quoted = line.evidence.iter().filter_map(|each| each.said_at).max();
    if matches!(line.actor, Actor::Dream(_)) || line.version.position() > began_at {
        quoted
    } else if line.commit_id.is_import() {
        let stamps = values::dates(&line.text).into_iter().filter(|(at, _)| is_stamp(&line.text[..at.start]));
        let stamps = stamps.filter_map(|(_, day)| Offset::UTC.to_timestamp(day.at(0, 0, 0, 0)).ok());
        stamps.filter(|stated| *stated <= line.time).max().max(quoted)
    } else {
        quoted.max(Some(line.time))
    }
}

pub async fn check(batch: &mut Batch<'_>) -> Result<()> {
    for at in 0..batch.entries.len() {
        for (place, line) in batch.entries[at].removed.clone() {
            let Some(origin) = batch.notes[batch.entries[at].note].origins.get(place) else { continue };
            let Some((written, against)) =
                written_at(origin, batch.gate.began_at).zip(newest_against(batch, at, &line, origin))
            else {
                continue;
            };
            let Some(said) = against.evidence.said_at.filter(|said| *said < written) else { continue };
            if !misreports_its_session(batch.gate.setup.transcripts.as_ref(), origin, against).await? {
                let [written, said] = [written, said].map(|time| time.strftime("%Y-%m-%d %H:%M"));
                let reason =
                    format!("“{}” dates from {written}, and what would replace it only from {said}", line.text.trim());
                batch.entries[at].change.hold_for(Hold::fault(Check::Losses, reason));
            }
        }
    }
    Ok(())
}

/// The newest quote that says something against `line`. A newer one on another subject lends it no date.
fn newest_against<'b>(
    batch: &'b Batch,
    at: usize,
    line: &crate::dream::lines::Line,
    origin: &history::Line,
) -> Option<&'b Ground> {
    let entry = &batch.entries[at];
    let mut grounds = grounds_for_removing(batch, at, line);
    let is_own = |ground: &&Ground| origin.evidence.iter().any(|own| own.quote == ground.quote());
    if !grounds.iter().all(is_own) {
        grounds.retain(|ground| !is_own(ground));
    }
    let (old, new) =
        (Subject::of(&prose(line.text)), Subject::from_iter(entry.change.adds.iter().map(|line| prose(line))));
    let news = if entry.change.adds.is_empty() { old } else { new.without(&old) };
    let bears = |ground: &&Ground| news.shared(&Subject::of(ground.quote())) > 0;
    if grounds.iter().any(bears) {
        grounds.retain(bears);
    } else if entry.change.losses.is_empty() {
        // It is only reworded.
        return None;
    }
    grounds.into_iter().max_by_key(|ground| ground.evidence.said_at)
}

/// An agent writes a line after the words that it reports, so those words may correct it. They may not
/// if the person went on to say what the line says.
async fn misreports_its_session(
    transcripts: Option<&Transcripts>,
    line: &history::Line,
    against: &Ground,
) -> Result<bool> {
    let (Actor::Session(writer), Source::Event { session, event }, Some(transcripts)) =
        (&line.actor, &against.evidence.source, transcripts)
    else {
        return Ok(false);
    };
    let is_its_own =
        writer.strip_suffix(session.as_str()).is_some_and(|client| !client.ends_with(char::is_alphanumeric));
    let Some(cited) = transcripts.event(session, event).await?.filter(|_| is_its_own) else { return Ok(false) };
    let mut later = transcripts.events(session, cited.number + 1..);
    while let Some(event) = later.try_next().await? {
        for sentence in quote::sentences(&event.text).filter(|_| event.role == Role::User) {
            let (said, news) = (
                Ground::in_event(session, &event, &event.text[sentence], Weight::Said),
                Subject::of(&prose(&line.text)).without(&Subject::of(against.quote())),
            );
            if news.shared(&Subject::of(said.quote())) > 0
                && check_line(&line.text, &[&said], &Subject::default()).is_none()
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
