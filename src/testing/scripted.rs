//! A model whose replies a test writes.

use std::{collections::VecDeque, fmt, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::{
    Error, Result,
    model::{Model, Reply, Request, Usage},
};

type Script = Box<dyn Fn(&Request) -> Result<String> + Send + Sync>;

/// A [`Model`] that follows a script, records its requests, and counts four bytes as one token.
pub struct ScriptedModel {
    script: Script,
    delay: Duration,
    requests: Mutex<Vec<Request>>,
}

impl ScriptedModel {
    /// Answers each request with what `script` returns for it.
    pub fn new(script: impl Fn(&Request) -> Result<String> + Send + Sync + 'static) -> Self {
        Self { script: Box::new(script), delay: Duration::ZERO, requests: Mutex::default() }
    }

    /// Gives these replies in order, then fails.
    pub fn replies(replies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let left = Mutex::new(replies.into_iter().map(Into::into).collect::<VecDeque<_>>());
        Self::new(move |_| left.lock().pop_front().ok_or_else(|| Error::Model("the script has no reply left".into())))
    }

    /// Takes this long over each call. Calls overlap.
    pub fn with_delay(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        self.requests.lock().push(request.clone());
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let text = (self.script)(request)?;
        Ok(Reply { usage: Usage::estimate(request, &text), ..text.into() })
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").field("delay", &self.delay).finish_non_exhaustive()
    }
}
