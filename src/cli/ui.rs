//! `ui`.

use std::net::{Ipv4Addr, SocketAddr};

use dreamstore::{
    backend::Open,
    ui::{Options, Ui},
};
use serde_json::json;

use crate::{
    app::{App, Outcome, user},
    output::tell,
    report::root_flag,
    serve::stop_signal,
};

/// A browser keeps the theme for each port, so the same one is tried first every time.
const USUAL_PORT: u16 = 8421;

#[derive(clap::Args)]
#[command(
    after_help = "Whoever has the address that it prints can read and change every store, until it is stopped.\n\n\
                        Examples:\n  dreamstore ui\n  dreamstore ui team --listen 127.0.0.1:9000 --no-open"
)]
pub struct Command {
    /// The store to show first
    store: Option<String>,
    /// A loopback address and a port; port 0 picks a free one [default: 127.0.0.1:8421, or a free port]
    #[arg(long, value_name = "ADDR", value_parser = socket)]
    listen: Option<SocketAddr>,
    /// Only print the address, and start no browser
    #[arg(long)]
    no_open: bool,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let workspace = app.workspace(Open::Existing).await?;
        let store = match &self.store {
            Some(name) => Some(workspace.info(&app.resolve(&workspace, name).await?).await?.id),
            None => None,
        };
        let options = Options { owner: user(), store, root: root_flag(app), ..Options::default() };
        let bind = |address| Ui::bind(workspace.clone(), address, options.clone());
        let page = match bind(self.listen.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into())).await {
            Err(_) if self.listen.is_none() => bind((Ipv4Addr::LOCALHOST, 0).into()).await?,
            bound => bound?,
        };
        let stop = stop_signal()?;
        app.show(&json!({ "url": page.address() }), |out| writeln!(out, "{}", page.address()))?;
        let is_opening = !self.no_open && open::that_detached(page.one_time_address()).is_ok();
        let advice = if is_opening { "If no browser opens, open that address" } else { "Open that address" };
        tell(format_args!("{advice} yourself. Ctrl-C stops the page."));
        page.serve(stop).await;
        Ok(())
    }
}

fn socket(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost", "127.0.0.1", 1).parse().map_err(|_| "give an address and a port, such as 127.0.0.1:8421")
}
