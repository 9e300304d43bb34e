//! A proxy on loopback that delays each HTTP request, and counts what passes through.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub requests: usize,
    /// The longest chain of requests in which each was sent after the one before was answered.
    pub round_trips: usize,
    pub bytes_down: usize,
}

pub struct Proxy {
    pub url: String,
    traffic: Arc<Mutex<Traffic>>,
}

/// Whose turn it is on one connection. HTTP/1.1 clients wait for a reply before they ask again.
enum Exchange {
    Answered,
    /// A request is under way, which is this far along its chain.
    Asked(usize),
}

impl Proxy {
    pub fn to(server: &str, latency: Duration) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.replace("http://", ""));
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), traffic: Arc::default() };
        let traffic = proxy.traffic.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, traffic) = (TcpStream::connect(&server).unwrap(), traffic.clone());
                thread::spawn(move || relay(&client, &server, latency, &traffic));
            }
        });
        proxy
    }

    /// The traffic since this was last called.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock().unwrap())
    }
}

fn relay(client: &TcpStream, server: &TcpStream, latency: Duration, traffic: &Mutex<Traffic>) {
    let exchange = Mutex::new(Exchange::Answered);
    let on_request = |_| {
        let mut exchange = exchange.lock().unwrap();
        if let Exchange::Answered = *exchange {
            let mut traffic = traffic.lock().unwrap();
            traffic.requests += 1;
            *exchange = Exchange::Asked(traffic.round_trips + 1);
            drop(traffic);
            thread::sleep(latency);
        }
    };
    let on_reply = |bytes| {
        let before = std::mem::replace(&mut *exchange.lock().unwrap(), Exchange::Answered);
        let mut traffic = traffic.lock().unwrap();
        traffic.bytes_down += bytes;
        if let Exchange::Asked(trips) = before {
            traffic.round_trips = traffic.round_trips.max(trips);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| copy(client, server, on_request).ok());
        copy(server, client, on_reply).ok();
    });
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, before_sending: impl Fn(usize)) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        before_sending(length);
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Both)
}
