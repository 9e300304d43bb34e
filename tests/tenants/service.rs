//! The service in `examples/`, over HTTP.

use std::path::PathBuf;

use dreamstore::Workspace;
use reqwest::{Method, StatusCode};

use crate::multi_user::Service;

#[tokio::test]
async fn the_example_keeps_users_apart_and_limits_exports_and_deletes_them() {
    let dir = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(dir.path().join("stores")).await.unwrap();
    let routes = Service { workspace: workspace.clone(), exports: dir.path().join("exports") }.routes();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, client) = (listener.local_addr().unwrap(), reqwest::Client::builder().no_proxy().build().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    let send = async |method, path: &str, body: &str| {
        let request = client.request(method, format!("http://{address}/users/{path}")).body(body.to_owned());
        let reply = request.send().await.unwrap();
        (reply.status(), reply.text().await.unwrap())
    };

    assert_eq!(send(Method::PUT, "ada/notes/diet.md", "Ada is allergic to peanuts.").await.0, StatusCode::OK);
    assert!(send(Method::POST, "ada/turns", "Can I eat peanuts?").await.1.contains("Ada is allergic"));
    assert!(!send(Method::POST, "bob/turns", "Can I eat peanuts?").await.1.contains("Ada is allergic"));
    let ada = workspace.info("user:ada").await.unwrap();
    assert_eq!(send(Method::GET, &ada.id, "").await.0, StatusCode::NOT_FOUND);

    for note in 0..11 {
        let status = send(Method::PUT, &format!("bob/notes/{note}.md"), &"a".repeat(100_000)).await.0;
        assert_eq!(status, if note < 10 { StatusCode::OK } else { StatusCode::FORBIDDEN });
    }

    let export: PathBuf = serde_json::from_str(&send(Method::POST, "ada/export", "").await.1).unwrap();
    assert_eq!(std::fs::read_to_string(export.join("notes/diet.md")).unwrap(), "Ada is allergic to peanuts.");
    assert_eq!(send(Method::DELETE, "ada", "").await.0, StatusCode::OK);
    assert_eq!(send(Method::GET, "ada", "").await.0, StatusCode::NOT_FOUND);
    assert!(!export.exists() && send(Method::GET, "bob", "").await.1.contains(r#""notes":10"#));
}
