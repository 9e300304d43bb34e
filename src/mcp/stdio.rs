//! Messages on standard input and output. The SDK's own reader parses a line whatever it holds, and
//! does not say why it refuses one.

use std::{
    fmt,
    io::{self, BufRead},
};

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use tokio::{
    io::{Empty, Stdout},
    sync::mpsc,
    task::JoinHandle,
};

use crate::{
    Error,
    json::{self, Line, Lines},
};

const MOST_MESSAGE_BYTES: u64 = 64 << 20;

/// A message, or the reply that refuses it.
type Incoming = Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>>;

pub(super) struct Stdio {
    input: mpsc::Receiver<Incoming>,
    output: AsyncRwTransport<RoleServer, Empty, Stdout>,
    /// Kept here because `receive` can be dropped at any await.
    refusing: Option<JoinHandle<io::Result<()>>>,
}

impl Stdio {
    pub fn open() -> io::Result<Self> {
        let (sender, input) = mpsc::channel(1);
        std::thread::Builder::new().spawn(move || read(io::stdin().lock(), &sender))?;
        Ok(Self { input, output: AsyncRwTransport::new(tokio::io::empty(), tokio::io::stdout()), refusing: None })
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let sent = refusing.await;
                self.refusing = None;
                sent.ok()?.ok()?;
            }
            match self.input.recv().await? {
                Ok(message) => return Some(message),
                Err(refusal) => self.refusing = Some(tokio::spawn(self.output.send(*refusal))),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

/// Passes on each line, until the input ends or the server does.
fn read(input: impl BufRead, sender: &mpsc::Sender<Incoming>) -> Option<()> {
    let mut lines = Lines::new(input, MOST_MESSAGE_BYTES);
    loop {
        if let Some(incoming) = parse(lines.read().ok()??) {
            sender.blocking_send(incoming).ok()?;
        }
    }
}

/// `None` for a malformed line with no id, since nobody awaits its answer.
fn parse(line: Line) -> Option<Incoming> {
    let refuse = |why: String, id| Err(ServerJsonRpcMessage::error(ErrorData::invalid_request(why, None), id).into());
    let (json, within_limits) = match line {
        Line::Whole(json) | Line::Unfinished(json) => (json, json::check(json)),
        Line::TooLong(start) => (start, Err(Error::Invalid("the message is over 64 MiB; send it in parts".into()))),
    };
    Some(match within_limits.map(|()| serde_json::from_slice(json)) {
        Ok(Ok(message)) => Ok(message),
        Ok(Err(error)) => refuse(format!("the message is not valid: {error}"), Some(id_of(json)?)),
        Err(error) => refuse(error.to_string(), id_of(json)),
    })
}

/// The id of a message, if it comes before the point where the text is cut or broken.
fn id_of(json: &[u8]) -> Option<RequestId> {
    struct Find<'f>(&'f mut Option<RequestId>);

    impl<'de> Visitor<'de> for Find<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a message")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while fields.next_key::<String>()?.is_some_and(|key| key != "id") {
                fields.next_value::<IgnoredAny>()?;
            }
            let id = fields.next_value::<&RawValue>()?.get();
            *self.0 = json::check(id.as_bytes()).ok().and_then(|()| serde_json::from_str(id).ok());
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(json).deserialize_map(Find(&mut id));
    id
}
