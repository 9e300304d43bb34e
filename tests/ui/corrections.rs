//! Correcting lines by hand, and what later dreams make of that.

use async_trait::async_trait;
use dreamstore::{
    Actor, Change, Error, Evidence, NamedStore, Result, Source, Store, StoreExt, VersionId,
    dream::{Check, Context, Dream, Options, ProposedChange, State},
    history::{self, Correction},
    transcript::Event,
};
use jiff::{SignedDuration, Timestamp};

use crate::{by_ada, store_of};

async fn seen(store: &NamedStore) -> VersionId {
    store.read("a.md").await.unwrap().record.id
}

async fn text(store: &NamedStore) -> String {
    store.read("a.md").await.unwrap().text
}

#[tokio::test]
async fn only_the_chosen_lines_change() {
    let cases = [
        ("a\nb\nc\n", (2, 2), "B", "a\nB\nc\n"),
        ("\u{feff}a\r\nb\r\n", (1, 1), "A\nAA\n", "\u{feff}A\r\nAA\r\nb\r\n"),
        ("a\nb", (2, 2), "B\n", "a\nB"),
        ("a\nb", (2, 2), "", "a"),
        ("a\nb", (3, 2), "c", "a\nb\nc"),
        ("a\r\nb\nc\r\n", (3, 3), "", "a\r\nb\n"),
        ("a\r\nb\nc\rc\nd\n", (1, 4), "A\nb\nc\rc\nd\ne", "A\r\nb\nc\rc\nd\ne\r\n"),
        ("", (1, 0), "a", "a\n"),
    ];
    for (before, (first, last), new, after) in cases {
        let store = store_of(&[("a.md", before)]).await;
        history::correct(&store, &Correction::replace(seen(&store).await, first..=last, new), by_ada()).await.unwrap();
        let note = store.read("a.md").await.unwrap();
        assert_eq!(note.text, after);
        assert_eq!((note.record.created_by, note.record.message), (Actor::user("ada"), Some("Not so".into())));
        store.verify().await.unwrap();
    }
}

#[tokio::test]
async fn it_merges_with_other_edits_and_overwrites_none() {
    let store = store_of(&[("a.md", "a\nb\nc\n")]).await;
    let seen = seen(&store).await;
    store.write("a.md", "new\na\nb\nC\n").await.unwrap();
    history::correct(&store, &Correction::remove(seen, 1..=1), by_ada()).await.unwrap();
    for stale in [Correction::replace(seen, 3..=3, "mine"), Correction::delete_note(seen)] {
        assert!(matches!(history::correct(&store, &stale, by_ada()).await, Err(Error::Conflict(_))));
    }
    assert_eq!(text(&store).await, "new\nb\nC\n");
}

#[tokio::test]
async fn a_missing_line_a_secret_and_no_change_are_refused() {
    let store = store_of(&[("a.md", "a\n")]).await;
    let (seen, before) = (seen(&store).await, store.status().await.unwrap());
    let refusals = [
        (0, "b", "lines 1 to 1"),
        (2, "b", "lines 1 to 1"),
        (1, "a", "the same"),
        (1, "password = Tr0ub4dor&3x", "secret"),
    ];
    for (line, new, why) in refusals {
        let error = history::correct(&store, &Correction::replace(seen, line..=line, new), by_ada()).await.unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
    assert_eq!(store.status().await.unwrap(), before);
}

/// Writes the words of a session's one event in a new note.
struct Repeat {
    session: String,
    line: &'static str,
}

#[async_trait]
impl Dream for Repeat {
    fn name(&self) -> String {
        "repeat".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let source = Source::Event { session: self.session.clone(), event: "@0".into() };
        let evidence =
            Evidence { line: self.line.into(), quote: self.line.into(), source, said_at: None, tool_output: false };
        let change = Change::write("b.md".parse()?, format!("{}\n", self.line)).because("It was said");
        context.draft().commit(change.citing([evidence]).into()).await.map(drop)
    }
}

/// What a dream proposes after `line` is said, this many days from now.
async fn dreamed(store: &NamedStore, line: &'static str, days: i64) -> ProposedChange {
    let (session, time) = (format!("s{}", fastrand::u64(..)), Timestamp::now() + SignedDuration::from_hours(24 * days));
    store.transcripts().await.unwrap().append(&session, [Event::user(line).at(time)]).await.unwrap();
    let dreams = store.dreams().await.unwrap();
    let job = dreams.run(&Repeat { session, line }, Options::default()).await.unwrap();
    dreams.proposal(&job.id).await.unwrap().changes.remove(0)
}

#[tokio::test]
async fn a_removed_line_comes_back_only_if_it_is_said_again() {
    let store = store_of(&[("a.md", "- Ada drinks green tea.\n- Lin reviews the schema.\n")]).await;
    history::correct(&store, &Correction::remove(seen(&store).await, 1..=1), by_ada()).await.unwrap();

    let same = dreamed(&store, "Ada drinks green tea.", -1).await;
    assert!(
        matches!(&same.state, State::Rejected { reason } if reason.contains("user:ada in /a.md: Not so")),
        "{same:?}"
    );
    let alike = dreamed(&store, "Ada always drinks green tea at breakfast.", -1).await;
    assert_eq!((alike.state, alike.hold.unwrap().check), (State::Held, Check::Refused));
    assert_eq!(dreamed(&store, "Ada owns the booking service.", -1).await.state, State::Proposed);
    assert_eq!(dreamed(&store, "Ada drinks green tea.", 1).await.state, State::Proposed);
}

#[tokio::test]
async fn the_old_value_stays_out_until_the_correction_is_undone() {
    let store = store_of(&[("a.md", "The staging database listens on port 5432.\n")]).await;
    let correction = Correction::replace(seen(&store).await, 1..=1, "The staging database listens on port 6543.");
    history::correct(&store, &correction, by_ada()).await.unwrap();

    let old = "The staging database listens on port 5432.";
    assert!(matches!(dreamed(&store, old, -1).await.state, State::Rejected { .. }));
    assert_eq!(dreamed(&store, "The staging database uses TLS on port 6543.", -1).await.state, State::Proposed);
    history::revert(&store, Actor::user("ada"), by_ada()).await.unwrap();
    assert_eq!(dreamed(&store, old, -1).await.state, State::Proposed);
}

#[tokio::test]
async fn a_deleted_note_does_not_come_back() {
    let store = store_of(&[("a.md", "# Tea\n\nAda drinks green tea.\n")]).await;
    history::correct(&store, &Correction::delete_note(seen(&store).await), by_ada()).await.unwrap();
    assert!(store.get("a.md").await.unwrap().is_none());
    assert!(matches!(dreamed(&store, "Ada drinks green tea.", -1).await.state, State::Rejected { .. }));
}
