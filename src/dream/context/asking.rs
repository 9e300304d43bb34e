//! Calling a model within a job's limits.

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Context;
use crate::{
    Change, Content, Error, Result,
    dream::{answer, ledger, lines::one_line, options::SMALLEST_WINDOW},
    model::{Message, Model, Reply, Request, Stop, Usage},
    store::unique_id,
    text::tokens,
};

/// How often a conversation asks again for an answer that it cannot read.
const MOST_RETRIES: usize = 2;
/// What a turn that asks for repairs may take.
pub(in crate::dream) const REPAIR_TOKENS: usize = 800;
/// This many unusable answers in a row mean that the model is not up to the work.
const MOST_FAILURES: usize = 4;
const MOST_REPLY_BYTES: usize = 256 << 10;
/// For a model whose server does not say what it takes and gives.
const USUAL_TOKENS: u32 = 32_000;
/// Models miss more of a longer request than this, whatever their window.
const MOST_WORKING_TOKENS: u32 = 100_000;
const MOST_REPLY_TOKENS: u32 = 64_000;

/// Takes `cost` out of what is `left`, if that much is.
pub(in crate::dream) fn spend(left: &mut usize, cost: usize) -> bool {
    left.checked_sub(cost).map(|rest| *left = rest).is_some()
}

/// One model call, as a job's log keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exchange {
    /// When the answer came.
    pub time: Timestamp,
    /// What was asked. The notes and events shown are named and not copied, so forgetting one of
    /// them leaves no second copy here.
    pub asked: String,
    /// The answer.
    pub answer: String,
    /// What it cost.
    pub usage: Usage,
}

/// What this run has spent or set aside.
#[derive(Default)]
pub(super) struct Meter {
    calls: u64,
    tokens: u64,
    failures: usize,
}

/// Standing instructions for a model, with the sizes that suit it.
#[derive(Clone)]
pub(in crate::dream) struct Prompt<'c> {
    pub context: &'c Context,
    pub model: &'c dyn Model,
    pub system: String,
    schema: Value,
    /// The tokens of material that fit beside the instructions, the answer and a repair turn.
    pub room: usize,
    /// The tokens that are kept for an answer.
    pub answer: usize,
    /// The most that a reply may take with its thinking, and the window if it is known.
    reply: u32,
    window: Option<u32>,
}

/// A request, and the turns that follow it.
pub(in crate::dream) struct Conversation<'p> {
    prompt: &'p Prompt<'p>,
    /// For the log.
    about: String,
    messages: Vec<Message>,
    retries: usize,
    is_answered: bool,
}

impl Context {
    /// Calls `model` within the job's limits, counts the usage and logs the answer beside `about`.
    /// Fails with [`Error::Capped`] in place of a call that could pass a limit.
    pub async fn ask(&self, model: &dyn Model, about: &str, request: &Request) -> Result<Reply> {
        let (needed, window) = (size(request) + request.max_output_tokens as usize, self.limits().window);
        if window > 0 && needed > window as usize {
            return Err(Error::ContextWindow(format!("about {needed} tokens, in a window of {window}")));
        }
        self.call(model, about, request, needed as u64).await
    }

    async fn call(&self, model: &dyn Model, about: &str, request: &Request, reserved: u64) -> Result<Reply> {
        let lease = self.run.lease.as_ref().ok_or_else(|| Error::Invalid("an estimate cannot call a model".into()))?;
        self.reserve(reserved)?;
        let reply = crate::model::complete_traced(model, self.id(), request).await?;
        let usage = reply.usage;
        // A model that reports no usage is charged what was set aside.
        if usage.total() > 0 {
            let mut meter = self.run.meter.lock();
            meter.tokens = (meter.tokens - reserved).saturating_add(usage.total());
        }
        self.run.report(|progress| {
            progress.calls += 1;
            progress.usage += usage;
        });
        // Text is kept whole or not at all, since erasure cannot find a part.
        let whole = |text: &str| {
            if text.len() > MOST_REPLY_BYTES { format!("({} bytes)", text.len()) } else { self.mask(text) }
        };
        let exchange = Exchange { time: Timestamp::now(), asked: whole(about), answer: whole(&reply.text), usage };
        let path = ledger::log(&self.run.job.id)?.join(&format!("{}.json", unique_id("call")))?;
        lease.commit([Change::create(path, Content::json(&exchange)?)]).await?;
        Ok(reply)
    }

    fn reserve(&self, needed: u64) -> Result<()> {
        let (limits, mut meter) = (self.limits(), self.run.meter.lock());
        if meter.calls >= limits.calls {
            return Err(Error::Capped(format!("{} model calls", limits.calls)));
        }
        if meter.tokens.saturating_add(needed) > limits.tokens {
            return Err(Error::Capped(format!("{} tokens", limits.tokens)));
        }
        meter.calls += 1;
        meter.tokens += needed;
        Ok(())
    }

    /// `instructions` followed by the host's own, for answers in the JSON `schema`.
    pub(in crate::dream) async fn prompt<'c>(
        &'c self,
        model: &'c dyn Model,
        instructions: &str,
        schema: &str,
    ) -> Result<Prompt<'c>> {
        let system = match self.instructions().trim() {
            "" => instructions.into(),
            purpose => format!("{instructions}\n# What this memory is for, in its owner's words\n\n{purpose}\n"),
        };
        let (limits, capacity, given) =
            (self.limits(), model.capacity().await, |tokens| Some(tokens).filter(|tokens| *tokens > 0));
        let window = given(limits.window).or(capacity.window.map(|window| window.max(SMALLEST_WINDOW)));
        let reply =
            given(limits.reply).unwrap_or(capacity.reply.map_or(USUAL_TOKENS, |most| most.min(MOST_REPLY_TOKENS)));
        let working = given(limits.window).unwrap_or(window.unwrap_or(USUAL_TOKENS).min(MOST_WORKING_TOKENS));
        let answer = (working / 5).min(16_000).min(reply) as usize;
        let room = (working as usize).saturating_sub(answer + REPAIR_TOKENS + tokens(&system));
        if room < 1500 {
            return Err(Error::Invalid(
                "the instructions leave no room in the window; shorten them or widen it".into(),
            ));
        }
        let schema =
            serde_json::from_str(schema).map_err(|error| Error::storage("reading an answer's schema", error))?;
        Ok(Prompt { context: self, model, system, schema, room, answer, reply, window })
    }

    fn count_failure(&self, failure: Option<&str>) -> Result<()> {
        let mut meter = self.run.meter.lock();
        meter.failures = if failure.is_some() { meter.failures + 1 } else { 0 };
        // Halving a chunk that is cut short can fail a few times before it succeeds.
        match failure.filter(|_| meter.failures >= MOST_FAILURES + self.limits().parallel) {
            Some(last) => Err(Error::Model(format!(
                "its answers cannot be used ({last}); try a more capable model, or a wider window"
            ))),
            None => Ok(()),
        }
    }
}

impl Prompt<'_> {
    /// A conversation about `material`, which must hold no secrets.
    pub fn start(&self, about: impl Into<String>, material: String) -> Conversation<'_> {
        Conversation {
            prompt: self,
            about: about.into(),
            messages: vec![Message::User(material)],
            retries: MOST_RETRIES,
            is_answered: false,
        }
    }
}

impl Conversation<'_> {
    /// Marks it as the sequel to one that was answered, so that an answer which fails loses only itself.
    pub fn continued(self) -> Self {
        Self { is_answered: true, ..self }
    }

    /// Takes an answer that cannot be read as none, without asking again.
    pub fn without_retries(self) -> Self {
        Self { retries: 0, ..self.continued() }
    }

    /// Adds a turn, which the log calls `about`.
    pub fn say(&mut self, about: impl Into<String>, text: String) {
        self.about = about.into();
        self.messages.push(Message::User(text));
        let turns: usize = self.messages.iter().map(|message| tokens(message.text())).sum();
        if let [first, .., last] = &self.messages[..]
            && self
                .prompt
                .window
                .is_some_and(|window| turns + tokens(&self.prompt.system) + self.prompt.answer > window as usize)
        {
            self.messages = vec![Message::User(format!("{}\n\n{}", first.text(), last.text()))];
        }
    }

    /// The model's next answer, in which a bare array stands for the field `list`. `None` if it gives
    /// none that can be read.
    ///
    /// Fails with [`Error::ContextWindow`] if the material or its first answer is too long: split it.
    pub async fn answer<A: DeserializeOwned>(&mut self, list: &str) -> Result<Option<A>> {
        let context = self.prompt.context;
        loop {
            let reply = match self.next_reply().await {
                Err(Error::ContextWindow(_)) if self.is_answered => return Ok(None),
                Err(Error::ContextWindow(cause)) => {
                    return context.count_failure(Some(&cause)).and(Err(Error::ContextWindow(cause)));
                }
                reply => reply?,
            };
            let (read, is_refused) = (answer::read(&reply.text, list), reply.stop == Stop::Refused);
            self.messages.push(Message::Assistant(reply));
            match read {
                Ok(answer) if !is_refused => {
                    self.is_answered = true;
                    return context.count_failure(None).map(|()| Some(answer));
                }
                Err(fault) if self.retries > 0 && !is_refused => {
                    self.retries -= 1;
                    self.say(
                        "Send the answer again, as JSON",
                        include_str!("unreadable.md").replace("{fault}", &one_line(crate::text::clip(&fault, 300))),
                    );
                }
                _ if self.is_answered => return Ok(None),
                _ => return context.count_failure(Some("the answer was not what was asked for")).map(|()| None),
            }
        }
    }

    async fn next_reply(&self) -> Result<Reply> {
        let Prompt { context, model, system, schema, answer, reply, window, .. } = self.prompt;
        let mut request =
            Request { messages: self.messages.clone(), ..Request::new(system, "", *reply).with_schema(schema.clone()) };
        let asked = size(&request);
        let left = window.map_or(usize::MAX, |window| (window as usize).saturating_sub(asked));
        if left < *answer {
            return Err(Error::ContextWindow(format!(
                "about {} tokens, in a window of {}",
                asked + answer,
                window.unwrap_or(0)
            )));
        }
        // Thinking may take what the window and the job's cap leave, but only the answer is set aside.
        let unspent = context.limits().tokens.saturating_sub(context.run.meter.lock().tokens + asked as u64);
        request.max_output_tokens = u64::from(*reply).min(left as u64).min(unspent.max(*answer as u64)) as u32;
        let reply = context.call(*model, &self.about, &request, (asked + answer) as u64).await?;
        match reply.stop {
            _ if reply.text.len() > MOST_REPLY_BYTES => {
                Err(Error::ContextWindow("the answer was cut short at its limit of 256 KiB".into()))
            }
            Stop::CutShort
                if reply.text.trim().is_empty() && !self.is_answered && left > request.max_output_tokens as usize =>
            {
                Err(Error::Model(format!(
                    "it spent all {} tokens of its reply on thinking; lower its effort (--effort low), or raise the limit on a reply (--max-reply)",
                    request.max_output_tokens
                )))
            }
            Stop::CutShort => Err(Error::ContextWindow("the answer was cut short".into())),
            _ => Ok(reply),
        }
    }
}

fn size(request: &Request) -> usize {
    tokens(&request.system) + request.messages.iter().map(|message| tokens(message.text())).sum::<usize>()
}
