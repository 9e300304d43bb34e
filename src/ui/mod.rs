//! A live page on which the owner of a workspace reads and corrects what the agents believe.
//!
//! It is served on loopback only, to whoever has the address with its token.
//!
//! ```no_run
//! # use dreamstore::{Actor, Workspace, ui};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! let options = ui::Options { owner: Actor::user("ada"), ..ui::Options::default() };
//! let page = ui::Ui::bind(Workspace::open(".dreamstore").await?, "127.0.0.1:0".parse().unwrap(), options).await?;
//! println!("Open {}", page.address());
//! page.serve(std::future::pending()).await;
//! # Ok(()) }
//! ```

mod actions;
mod conversations;
mod guard;
mod questions;
mod routes;
mod search;
mod site;

use std::{fmt, net::SocketAddr, sync::Arc, time::Duration};

use tokio::net::TcpListener;

use self::{guard::Guard, site::Site};
use crate::{Actor, Error, Result, Workspace, session::Budget};

/// How long a browser may keep the server waiting.
const PATIENCE: Duration = Duration::from_secs(30);

/// How to serve the page.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Who the history says made the corrections, undos and erasures.
    pub owner: Actor,
    /// The id of the store to show first. Without one, the page starts with the list of stores.
    pub store: Option<String>,
    /// What each store's index is measured against.
    pub budget: Budget,
    /// The `--root` to put in the commands that the page suggests.
    pub root: Option<String>,
}

/// The page of one workspace, ready to [`serve`](Self::serve).
pub struct Ui {
    listener: TcpListener,
    guard: Arc<Guard>,
    site: Site,
}

impl Ui {
    /// Listens on `address`, which must be a loopback address. Port 0 picks a free port.
    pub async fn bind(workspace: Workspace, address: SocketAddr, options: Options) -> Result<Self> {
        if !address.ip().is_loopback() {
            let advice = "listen on 127.0.0.1, and reach it from elsewhere through an SSH tunnel";
            return Err(Error::Invalid(format!("{address} is not a loopback address; {advice}")));
        }
        let cannot_listen = |error| Error::storage(format!("cannot listen on {address}"), error);
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let guard = Guard::new(listener.local_addr().map_err(cannot_listen)?, options.store.as_deref());
        Ok(Self { listener, guard: Arc::new(guard), site: Site { workspace, options } })
    }

    /// The address to open. Its token lets anyone on this machine read and change every store.
    pub fn address(&self) -> &str {
        self.guard.address()
    }

    /// An address that leads to [`address`](Self::address) once, and then stops working. Give this one to
    /// a browser's command line, which other users of the machine can read.
    pub fn one_time_address(&self) -> String {
        self.guard.one_time_address()
    }

    /// Answers until `stop` completes, and then finishes the requests under way.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        crate::server::listen::serve(routes::router(self.site, self.guard), self.listener, PATIENCE, stop).await;
    }
}

impl fmt::Debug for Ui {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ui").field("listener", &self.listener).finish_non_exhaustive()
    }
}
