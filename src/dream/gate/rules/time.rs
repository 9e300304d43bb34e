//! An older statement does not replace a newer line.

use futures_util::TryStreamExt;

use super::{claims::check_line, removals::grounds_for_removing};
use crate::{
    Actor, Result, Source,
    dream::{
        Check, Hold,
        gate::{Batch, Ground, Weight, age::written_at},
        lines::{Subject, prose, quote},
    },
    history,
    transcript::{Role, Transcripts},
};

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

/// The newest quote that says something against `line`. Quotes on other subjects do not count, however new.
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
        // The new line says the same in other words, so its age does not matter.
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
