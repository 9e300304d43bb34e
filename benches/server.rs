//! The HTTP API beside the library, on one local store, with the clients in the same process.

mod common;

use std::time::Duration;

use common::{compare, middle, note, scratch, time};
use dreamstore::{Actor, Change, Commit, Listing, MemoryId, NamedStore, Store, StoreExt, Workspace, server::Server};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

const ROUNDS: usize = 5;

/// As lean a client as can be, so that the cores go to the server.
struct Client(BufReader<TcpStream>);

impl Client {
    async fn call(&mut self, request: &[u8]) {
        self.0.write_all(request).await.unwrap();
        let mut head = String::new();
        while self.0.read_line(&mut head).await.unwrap() > 2 {}
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        self.0.read_exact(&mut vec![0; length.parse().unwrap()]).await.unwrap();
    }
}

enum Call {
    Create(String, String),
    Update(MemoryId, String),
    Read(MemoryId),
    List,
}

impl Call {
    async fn make(self, store: &NamedStore) {
        match self {
            Self::Create(path, text) => drop(store.change(Change::create(path.parse().unwrap(), text)).await.unwrap()),
            Self::Update(id, text) => drop(store.change(Change::update(id, None, Some(text.into()))).await.unwrap()),
            Self::Read(id) => drop(store.read_memory(id).await.unwrap()),
            Self::List => drop(store.browse(&Listing { limit: 100, ..Listing::default() }, 0).await.unwrap()),
        }
    }

    fn request(self, store: &str) -> String {
        let (method, route, body) = match self {
            Self::Create(path, text) => ("POST", String::new(), json!({ "path": path, "content": text }).to_string()),
            Self::Update(id, text) => ("POST", format!("/{id}"), json!({ "content": text }).to_string()),
            Self::Read(id) => ("GET", format!("/{id}"), String::new()),
            Self::List => ("GET", "?limit=100".into(), String::new()),
        };
        let headers = format!("host: bench\r\nx-api-key: key\r\ncontent-length: {}", body.len());
        format!("{method} /v1/memory_stores/{store}/memories{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}")
    }
}

struct Bench {
    store: NamedStore,
    address: std::net::SocketAddr,
    made: usize,
}

impl Bench {
    /// Prints the time per call when `clients` each make `each` calls, one after another.
    async fn run(&mut self, work: &str, clients: usize, each: usize, call: impl Fn(usize) -> Call) {
        let (mut http, mut library) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let mut plan = || {
                self.made += each;
                (self.made - each..self.made).map(&call).collect::<Vec<_>>()
            };
            let (direct, remote): (Vec<_>, Vec<_>) = (0..clients).map(|_| (plan(), plan())).unzip();
            library.push(self.direct(direct).await);
            http.push(self.remote(remote).await);
        }
        let per_call = |times| middle(times) / (clients * each) as u32;
        compare(work, per_call(http), "the library", per_call(library));
    }

    async fn direct(&self, plans: Vec<Vec<Call>>) -> Duration {
        let client = async |store: NamedStore, calls: Vec<Call>| {
            for call in calls {
                call.make(&store).await;
            }
        };
        together(plans.into_iter().map(|calls| client(self.store.clone(), calls)).collect()).await
    }

    async fn remote(&self, plans: Vec<Vec<Call>>) -> Duration {
        let mut clients = Vec::new();
        for calls in plans {
            let requests: Vec<_> = calls.into_iter().map(|call| call.request(self.store.id())).collect();
            let mut client = Client(BufReader::new(TcpStream::connect(self.address).await.unwrap()));
            clients.push(async move {
                for request in requests {
                    client.call(request.as_bytes()).await;
                }
            });
        }
        together(clients).await
    }
}

async fn together(clients: Vec<impl Future<Output = ()> + Send + 'static>) -> Duration {
    time(async { try_join_all(clients.into_iter().map(tokio::spawn)).await.unwrap() }).await
}

#[tokio::main]
async fn main() {
    let dir = scratch();
    let workspace = Workspace::open(dir.path()).await.unwrap();
    let store = workspace.create("bench").await.unwrap();
    let notes = (0..10_000).map(|n| Change::create(format!("/old/{n}.md").parse().unwrap(), note(n, 2048)));
    let old = store.commit(Commit::by(Actor::Host).with_all(notes)).await.unwrap().versions;
    let id = |n: usize| old[n * 7919 % old.len()].memory_id;
    let create = |bytes| move |n| Call::Create(format!("/new/{n}.md"), note(n as u64, bytes));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut bench = Bench { store, address: listener.local_addr().unwrap(), made: 0 };
    tokio::spawn(Server::new(workspace, "key").unwrap().serve(listener, std::future::pending()));
    bench.run("create 2 KB, 64 clients", 64, 50, create(2048)).await;
    bench.run("update 2 KB, 64 clients", 64, 50, |n| Call::Update(id(n), note(n as u64, 2048))).await;
    bench.run("create 100 KB, 64 clients", 64, 3, create(100_000)).await;
    bench.run("read 2 KB, 64 clients", 64, 100, |n| Call::Read(id(n))).await;
    bench.run("create 2 KB, 1 client", 1, 300, create(2048)).await;
    bench.run("read 2 KB, 1 client", 1, 1000, |n| Call::Read(id(n))).await;
    bench.run("list 100, 1 client", 1, 100, |_| Call::List).await;
}
