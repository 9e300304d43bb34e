//! The dream that finds what a person wants in all their projects.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};

use super::{
    Context, Dream, Dreams, State,
    gate::Established,
    index_path,
    lines::{Kind, Pool, Subject, is_from_tool, outline, prose, reversed_in, wording},
};
use crate::{
    Change, Evidence, Prefix, Result, Source, Store, StoreExt,
    text::with_lines_added,
    words::{expiry, values::Statement},
};

pub(crate) const NAME: &str = "preferences";
/// How many batches of notes of each store are looked through.
const MOST_BATCHES: usize = 2;
/// Two lines state one preference if each has this share of the other's words.
const ALIKE: f32 = 0.5;
/// Outside the index, a standing preference has one of these words.
const STANDING: [&str; 16] = [
    "always", "never", "prefer", "don't", "do not", "avoid", "immer", "niemals", "bevorzug", "siempre", "nunca",
    "prefiere", "总是", "不要", "必ず", "常に",
];

/// Proposes, for the store that it runs on, the standing preferences that several projects' stores have.
pub(crate) struct Preferences(Vec<Vec<Evidence>>);

/// One line of one project.
struct Stated {
    project: usize,
    subject: Subject,
    evidence: Evidence,
}

impl Preferences {
    /// Those that are not in `personal` and have not been put to its owner; `None` if there are none.
    pub(crate) async fn among(
        projects: &[(String, Arc<dyn Store>)],
        personal: &dyn Store,
        its_dreams: &Dreams,
    ) -> Result<Option<Self>> {
        let (mut lines, mut pool) = (Vec::new(), Pool::default());
        for (project, (name, store)) in projects.iter().enumerate() {
            lines.extend(
                claims(store, name, project)
                    .await?
                    .into_iter()
                    .filter(|(is_standing, _)| *is_standing)
                    .map(|(_, line)| line),
            );
        }
        lines.iter().enumerate().for_each(|(id, line)| pool.add(id, &line.subject));
        let (mut shared, mut taken) = (Vec::new(), BTreeSet::new());
        for (id, line) in lines.iter().enumerate() {
            let mut projects = BTreeSet::from([line.project]);
            let is_the_same = |other: &usize| {
                !taken.contains(other) && line.agrees_with(&lines[*other]) && projects.insert(lines[*other].project)
            };
            let others: Vec<_> = pool.near(&line.subject).into_iter().take(16).filter(is_the_same).collect();
            if !others.is_empty() && taken.insert(id) {
                taken.extend(&others);
                shared.push((line, others));
            }
        }
        if shared.is_empty() {
            return Ok(None);
        }
        let mut known: Vec<_> = claims(personal, "", 0).await?.into_iter().map(|(_, line)| line.subject).collect();
        for job in its_dreams.jobs().await?.into_iter().filter(|job| job.dream == NAME && job.review.is_some()) {
            let asked = its_dreams
                .proposal(&job.id)
                .await?
                .changes
                .into_iter()
                .filter(|change| change.state != State::Discarded);
            known.extend(asked.flat_map(|change| change.adds).map(|line| Subject::of(&prose(&line))));
        }
        shared.retain(|(line, _)| !known.iter().any(|known| is_alike(known, &line.subject)));
        let quotes = |(line, others): (&Stated, Vec<usize>)| {
            let all = [line].into_iter().chain(others.into_iter().map(|other| &lines[other]));
            all.map(|each| Evidence { line: format!("- {}", wording(&line.evidence.quote)), ..each.evidence.clone() })
                .collect()
        };
        Ok((!shared.is_empty()).then(|| Self(shared.into_iter().map(quotes).collect())))
    }
}

impl Stated {
    fn agrees_with(&self, other: &Self) -> bool {
        let (own, theirs) = (Statement::new(&self.evidence.quote, None), Statement::new(&other.evidence.quote, None));
        is_alike(&self.subject, &other.subject)
            && own.values().iter().all(|value| theirs.is_given(&own, value))
            && reversed_in(own.text(), &[theirs.text()], 0.0).is_none()
            && !self.subject.names_another_than(&other.subject)
    }
}

fn is_alike(one: &Subject, other: &Subject) -> bool {
    one.shared(other) >= 2 && one.covered_by(other) > ALIKE && other.covered_by(one) > ALIKE
}

/// The claims in a store's first notes, each with whether it reads as a standing preference.
async fn claims(store: &dyn Store, name: &str, project: usize) -> Result<Vec<(bool, Stated)>> {
    let batches: Vec<_> = store.sound_memories(Prefix::root()).take(MOST_BATCHES).try_collect().await?;
    let mut claims = Vec::new();
    for note in batches.into_iter().flat_map(|batch| batch.memories) {
        let is_plain = |text: &str| !is_from_tool(text) && expiry::mark(text).is_none() && prose(text) == wording(text);
        for line in outline(&note.text)
            .into_iter()
            .filter(|line| line.kind == Kind::Claim && line.part_of.is_none() && is_plain(line.text))
        {
            let (source, lower) = (
                Source::Memory { path: format!("{name}:{}", note.path), version: note.record.id },
                line.text.to_lowercase(),
            );
            let evidence = Evidence {
                line: String::new(),
                quote: line.text.trim().into(),
                source,
                said_at: None,
                tool_output: false,
            };
            let is_standing = note.path == index_path() || STANDING.iter().any(|word| lower.contains(word));
            claims.push((is_standing, Stated { project, subject: Subject::of(&prose(line.text)), evidence }));
        }
    }
    Ok(claims)
}

#[async_trait]
impl Dream for Preferences {
    fn name(&self) -> String {
        NAME.into()
    }

    fn runs_in_each_folder(&self) -> bool {
        false
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let Some(index) = context.text_to_edit(&index_path()).await? else { return Ok(()) };
        let evidence = self.0.concat();
        context.establish(&Established {
            quotes: evidence.iter().cloned().map(Into::into).collect(),
            ..Established::default()
        });
        let text =
            with_lines_added(&index, self.0.iter().flat_map(|quotes| quotes.first()).map(|quote| quote.line.as_str()));
        let change = Change::write(index_path(), text)
            .because("Several projects have it; every project will see it")
            .citing(evidence);
        context.draft().change(change).await.map(drop)
    }
}
