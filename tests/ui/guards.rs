//! Who the page's server answers.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::{client, common::cli::Cli, route, serve};

#[tokio::test]
async fn every_request_needs_the_whole_token() {
    let (_, address, _) = serve().await;
    let query = address.query().unwrap();
    for (path, method) in [("/", "GET"), ("/ask", "POST"), ("/act", "POST"), ("/other", "GET")] {
        for wrong in ["", "token=", &query[..query.len() - 1]] {
            let mut url = route(&address, path);
            url.set_query(Some(wrong));
            let response = client().request(method.parse().unwrap(), url).json(&"overview").send().await.unwrap();
            assert_eq!(response.status(), 401);
            assert!(response.text().await.unwrap().contains("Open the whole address"));
        }
    }
    let answer = client().post(route(&address, "/ask")).json(&"overview").send().await.unwrap();
    assert_eq!(answer.headers()["cache-control"], "no-store");
    assert!(answer.text().await.unwrap().contains("Run make ship."));
}

#[tokio::test]
async fn other_hosts_and_origins_are_refused_even_with_the_token() {
    let (_, address, _) = serve().await;
    let port = address.port().unwrap();
    let cases = [
        ("host", format!("other.example:{port}"), 403),
        ("host", format!("localhost.other.example:{port}"), 403),
        ("host", "127.0.0.1".into(), 403),
        ("host", format!("localhost:{port}"), 200),
        ("origin", "http://other.example".into(), 403),
        ("origin", format!("http://127.0.0.1:{}", port - 1), 403),
        ("origin", "null".into(), 403),
        ("origin", format!("http://127.0.0.1:{port}"), 200),
    ];
    for (header, value, status) in cases {
        let request = client().post(route(&address, "/ask")).header(header, &value).json(&"overview");
        assert_eq!(request.send().await.unwrap().status(), status, "{header}: {value}");
    }
}

#[tokio::test]
async fn the_one_time_address_works_once() {
    let (_, address, once) = serve().await;
    assert_eq!(client().get(&once).send().await.unwrap().headers()["location"], address.as_str());
    assert_eq!(client().get(&once).send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_large_or_malformed_request_is_refused() {
    let (_, address, _) = serve().await;
    let status = async |body| client().post(route(&address, "/ask")).json(&body).send().await.unwrap().status();
    assert_eq!(status(json!({ "recall": { "prompt": "a".repeat(2 << 20) } })).await, 413);
    assert_eq!(status(json!({ "note": { "id": "mem_" } })).await, 422);
    assert_eq!(status(json!({ "commit": { "position": u64::MAX } })).await, 404);
    assert_eq!(status(json!({ "dreams": { "after": u64::MAX } })).await, 200);
}

#[tokio::test]
async fn the_command_prints_its_address_first_and_listens_only_on_loopback() {
    let cli = Cli::new();
    cli.run(&["ui", "--listen", "0.0.0.0:0", "--no-open"]).fails(1, "not a loopback address");
    let mut server = cli.command(&["ui", "--listen", "localhost:0", "--no-open"]).spawn().unwrap();
    let address = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let page = client().get(&address).send().await;
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(page.unwrap().text().await.unwrap().contains("default-src 'none'"));
}
