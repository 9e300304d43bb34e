//! A loopback server that gives prepared responses and keeps what it was sent.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

#[derive(Clone)]
pub enum Step {
    /// Sends these bytes and closes.
    Send(String),
    /// Never answers.
    Stall,
}

pub fn respond(status: u16, headers: &[&str], body: impl ToString) -> Step {
    let (body, headers) = (body.to_string(), headers.iter().map(|line| format!("{line}\r\n")).collect::<String>());
    Step::Send(format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    ))
}

#[derive(Clone)]
pub struct Seen {
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Seen {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// Takes the steps in order, and repeats the last.
    pub async fn start(steps: impl Into<Vec<Step>>) -> Self {
        let (steps, listener) = (steps.into(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let seen = mock.seen.clone();
        tokio::spawn(async move {
            let mut stalled = Vec::new();
            for turn in 0.. {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let request = read(&mut stream).await;
                seen.lock().push(request);
                match &steps[turn.min(steps.len() - 1)] {
                    Step::Send(response) => drop(stream.write_all(response.as_bytes()).await),
                    Step::Stall => stalled.push(stream),
                }
            }
        });
        mock
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

async fn read(stream: &mut BufReader<TcpStream>) -> Seen {
    let mut lines = stream.lines();
    let target = lines.next_line().await.unwrap().unwrap().split(' ').nth(1).unwrap().to_owned();
    let mut headers = HashMap::<String, String>::new();
    while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(": ") {
        headers.insert(name.into(), value.into());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await.unwrap();
    Seen { target, headers, body: String::from_utf8(body).unwrap() }
}
