//! Answering an agent's hooks: injecting memory, and capturing the session's log.

mod background;
mod capture;
mod event;
mod visits;

use std::sync::Arc;

pub(super) use self::visits::Visits;
pub use self::{
    background::BackgroundWork,
    event::{HookEvent, HookKind, HookOutput},
};
use self::{capture::capture, event::StartCause};
use super::{
    Setup,
    mounts::{mount, stores},
    status::waiting,
};
use crate::{NamedStore, Result, Workspace, dream::Dreams, model::command::DREAMING, search::Warning};

/// The budget of the block that is recalled for one prompt.
const RECALL_TOKENS: usize = 2000;
/// Saving a log's bookmark takes a second commit, so a hook mostly leaves that to the background work.
const BOOKMARK_LAG_BYTES: u64 = 256 << 10;

/// One event, with the project that its session belongs to.
#[derive(Debug)]
pub struct Hook {
    setup: Setup,
    event: HookEvent,
    visits: Visits,
}

impl Hook {
    /// Records the event, without opening the workspace. `None` if it is to be ignored: it is of a
    /// kind that needs nothing, comes from a dream's own model, or its session is excluded.
    pub fn begin(setup: &Setup, event: HookEvent) -> Result<Option<Self>> {
        if event.kind == HookKind::Other || std::env::var_os(DREAMING).is_some() {
            return Ok(None);
        }
        let settings = setup.settings()?;
        let visits = Visits::extend(setup, &settings, &event)?;
        Ok((!visits.is_excluded(&settings)).then_some(Self { setup: setup.clone(), event, visits }))
    }

    /// The key with which another process begins the [`BackgroundWork`]. `None` if one is waiting already.
    #[doc(hidden)]
    pub fn background_key(&self) -> Result<Option<String>> {
        Ok((!BackgroundWork::is_waiting(&self.setup, self.visits.project())?).then(|| Visits::key(&self.event)))
    }

    /// Does what the event asks. The text for the model takes at most `bytes`.
    pub async fn answer(&self, workspace: &Workspace, bytes: usize) -> Result<Option<HookOutput>> {
        let (event, project) = (&self.event, self.visits.project());
        if !event.kind.injects() {
            let transcripts = workspace.project(project).await?.transcripts().await?;
            if let Some(log) = event.log() {
                capture(&transcripts, &log, BOOKMARK_LAG_BYTES).await?;
            }
            return Ok(None);
        }
        // A session that has moved on to another project must not take this one's text along.
        if !self.visits.covers(&event.cwd) {
            return Ok(None);
        }
        let stores = stores(workspace, project).await?;
        let session = mount(&stores)?.resume(&event.session_id);
        let (context, notice) = if event.kind == HookKind::SessionStart {
            let notice = if event.source == Some(StartCause::Compact) { None } else { review_notice(&stores).await? };
            let framed = notice.as_ref().map(|notice| format!("<memory_review>{notice}</memory_review>\n"));
            let framed = framed.unwrap_or_default();
            // A resumed session needs the index as it is now, just as a compacted one does.
            session.compacted().await?;
            (session.context_within(bytes.saturating_sub(framed.len())).await? + &framed, notice)
        } else {
            let prompt = event.prompt.as_deref().unwrap_or_default();
            let recall = session.recall(prompt, RECALL_TOKENS.min(bytes / 4)).await?;
            for warning in recall.warnings.iter().filter(|warning| !matches!(warning, Warning::VectorsBehind { .. })) {
                self.setup.log_failure("recall", warning)?;
            }
            (recall.text, None)
        };
        Ok((!context.is_empty()).then_some(HookOutput { kind: event.kind, context, notice }))
    }
}

/// The line that tells of proposals that wait for review. It holds no stored text.
async fn review_notice(stores: &[NamedStore]) -> Result<Option<String>> {
    let mut commands = Vec::new();
    for store in stores {
        let jobs = Dreams::new(Arc::new(store.clone())).jobs().await?;
        let name = if store.info().project().is_some() { "." } else { crate::PERSONAL };
        commands.extend(waiting(&jobs).map(|job| format!("dreamstore dream show {name} {}", job.id)));
    }
    Ok(match &commands[..] {
        [] => None,
        [only] => Some(format!("1 proposal to change memory waits for the user's review: `{only}`")),
        all => {
            Some(format!("{} proposals to change memory wait for the user's review: `dreamstore status`", all.len()))
        }
    })
}
