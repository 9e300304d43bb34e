//! Accepts connections, drops those that stall, and stops in order.

use std::{io::ErrorKind, pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use crate::private;

/// Further clients wait in the system's queue.
const MOST_CONNECTIONS: u64 = 512;
const FEWEST_CONNECTIONS: u64 = 4;
/// Local stores may take half of the process's files, and other work needs about this many.
const OTHER_FILES: u64 = 32;
const MOST_HEADER_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn serve(
    router: Router,
    mut listener: TcpListener,
    time_limit: Duration,
    stop: impl Future<Output = ()>,
) {
    let (mut stop, mut connections) = (pin!(stop), JoinSet::new());
    let (stopping, _) = watch::channel(());
    let room = (private::most_open_files() / 2).saturating_sub(OTHER_FILES);
    let most_connections = room.clamp(FEWEST_CONNECTIONS, MOST_CONNECTIONS) as usize;
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            (stream, _) = Listener::accept(&mut listener), if connections.len() < most_connections => {
                connections.spawn(serve_connection(router.clone(), stream, time_limit, stopping.subscribe()));
            }
        }
    }
    drop((listener, stopping));
    if timeout(time_limit, connections.join_all()).await.is_err() {
        tracing::warn!("stopped with requests still under way");
    }
}

/// Answers one client until it leaves or stalls, or `stopping` closes.
async fn serve_connection(
    router: Router,
    mut stream: TcpStream,
    time_limit: Duration,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    // Since when it has been the client's turn: to read the last reply and send the next headers.
    let waiting = Arc::new(Mutex::new(Some(Instant::now())));
    let (router, turn) = (TowerToHyperService::new(router), waiting.clone());
    let service = service_fn(move |request| {
        *turn.lock() = None;
        let (response, turn) = (router.call(request), turn.clone());
        async move { response.await.inspect(|_| *turn.lock() = Some(Instant::now())) }
    });
    {
        let mut http = http1::Builder::new();
        http.header_read_timeout(None).max_header_size(MOST_HEADER_BYTES);
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
        tokio::select! {
            _ = &mut connection => {}
            () = stalled(&waiting, time_limit) => return,
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                return drop(connection.await);
            }
        }
    }
    let _ = timeout(LINGER, drain(&stream)).await;
}

async fn stalled(waiting: &Mutex<Option<Instant>>, time_limit: Duration) {
    loop {
        let since = *waiting.lock();
        sleep_until(since.unwrap_or_else(Instant::now) + time_limit).await;
        if since.is_some() && since == *waiting.lock() {
            return;
        }
    }
}

/// Closing with a refused body unread would reset the connection, and the client would lose the refusal.
async fn drain(stream: &TcpStream) {
    let mut unwanted = vec![0; 64 << 10];
    while stream.readable().await.is_ok() {
        match stream.try_read(&mut unwanted) {
            Ok(1..) => tokio::task::yield_now().await,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return,
        }
    }
}
