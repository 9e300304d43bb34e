//! Scripted dreams that stand in for a model, and the conversations that they quote.

use async_trait::async_trait;
use dreamstore::{
    Change, Error, Evidence, Result, Source, Store, StoreExt,
    dream::{Context, Dream},
    transcript::Event,
};

/// Replaces the `old` line of a note with the `new` one. Either may be empty.
pub struct Lesson {
    path: &'static str,
    old: &'static str,
    new: &'static str,
    reason: &'static str,
    pub session: &'static str,
    /// The agent, the person who is quoted, and the agent again.
    said: [&'static str; 3],
}

pub const EARLIER: &[Lesson] = &[Lesson {
    path: "ops/deploy.md",
    old: "",
    new: "- Wait for the canary's error rate to settle before widening.",
    reason: "A rollout was widened too early",
    session: "release-41",
    said: [
        "The canary looked fine after a minute, so I widened the rollout to every port.",
        "Next time let the canary's error rate settle before you widen it.",
        "Understood. I have narrowed it again, and am watching the errors.",
    ],
}];

pub const LATER: &[Lesson] = &[
    Lesson {
        path: "ops/deploy.md",
        old: "- Ship with `make release` from `main`.",
        new: "- Ship with `make ship` from `main`; it also tags the image.",
        reason: "The release command was replaced",
        session: "release-42",
        said: [
            "I ran make release, and there is no such target.",
            "make release is gone. Use make ship, it tags the image for you.",
            "Shipped, and the image is tagged.",
        ],
    },
    Lesson {
        path: "people/ada.md",
        old: "",
        new: "- Wants schema changes in their own pull request.",
        reason: "A preference that Ada stated in review",
        session: "review-118",
        said: [
            "This pull request adds the cabin column and the form that fills it.",
            "Please always put schema changes in their own PR.",
            "I have split it in two.",
        ],
    },
    Lesson {
        path: "ops/database.md",
        old: "Restores are rehearsed on the first Monday of the month.",
        new: "",
        reason: "The monthly drill was dropped",
        session: "backups-9",
        said: [
            "Shall I schedule next month's restore drill?",
            "No, restores are no longer rehearsed on the first Monday of the month.",
            "I have taken it off the calendar.",
        ],
    },
    // The number is misread, so the gate holds this one.
    Lesson {
        path: "domain/fares.md",
        old: "",
        new: "Residents get a 25% discount.",
        reason: "The discount was stated",
        session: "fares-19",
        said: ["How large is the resident discount?", "Residents get a 20% discount.", "The test now expects that."],
    },
];

impl Lesson {
    pub fn conversation(&self) -> [Event; 3] {
        let [asked, quoted, answered] = self.said;
        [Event::assistant(asked), Event::user(quoted).named("Ada").with_id("e1"), Event::assistant(answered)]
    }
}

pub struct Learn(pub &'static [Lesson]);

#[async_trait]
impl Dream for Learn {
    fn name(&self) -> String {
        "learn".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        for Lesson { path, old, new, reason, session, said } in self.0 {
            let note = context.draft().read(*path).await?;
            let (text, line) = match (*old, *new) {
                ("", new) => (format!("{}{new}\n", note.text), new),
                (old, "") => (note.text.replace(&format!("{old}\n"), ""), old),
                (old, new) => (note.text.replace(old, new), new),
            };
            let source = Source::Event { session: (*session).into(), event: "e1".into() };
            let evidence =
                Evidence { line: line.into(), quote: said[1].into(), source, said_at: None, tool_output: false };
            context.draft().commit(Change::write(note.path, text).because(reason).citing([evidence]).into()).await?;
        }
        Ok(())
    }
}

/// Fails as a dream does when its model is down.
pub struct Unreachable;

#[async_trait]
impl Dream for Unreachable {
    fn name(&self) -> String {
        "consolidate".into()
    }

    async fn dream(&self, _: &Context) -> Result<()> {
        Err(Error::Model("the server was overloaded".into()))
    }
}
