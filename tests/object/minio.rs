//! Real processes and the real command on a real S3 server.

use std::process::{Command, Stdio};

use dreamstore::{Actor, Result, Sha256, StoreExt, Workspace};

use crate::{
    common::{cli::Cli, minio::Minio},
    create, log,
};

/// Each child is this test binary, running this test as a worker.
#[tokio::test]
#[ignore = "needs MinIO; see .ci/minio"]
async fn four_processes_lose_no_update() -> Result<()> {
    if let Ok(prefix) = std::env::var("WORKER_PREFIX") {
        let store = create(Minio::at(prefix).backend()).await?;
        for n in 0..50 {
            let append = |text: Option<&str>| Ok(format!("{}{}.{n}\n", text.unwrap_or_default(), std::process::id()));
            store.modify("shared", Actor::Host, append).await?;
        }
        return Ok(());
    }
    let minio = Minio::new();
    let mut worker = Command::new(std::env::current_exe().unwrap());
    worker.args(["--exact", "minio::four_processes_lose_no_update", "--ignored"]);
    let workers = [(); 4].map(|()| worker.env("WORKER_PREFIX", &minio.prefix).stdout(Stdio::piped()).spawn().unwrap());
    for output in workers.map(|worker| worker.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
    let store = create(minio.backend()).await?;
    assert_eq!(store.read("shared").await?.text.lines().collect::<std::collections::HashSet<_>>().len(), 200);
    assert_eq!(store.verify().await?.versions, 200);
    Ok(())
}

#[tokio::test]
#[ignore = "needs MinIO; see .ci/minio"]
async fn a_redacted_version_is_in_no_object() -> Result<()> {
    let minio = Minio::new();
    let team = minio.workspace().await.create("team").await?;
    let leak = team.write("a", "hunter2").await?;
    for n in 0..40 {
        team.write("a", n.to_string()).await?;
    }
    assert!(!minio.objects_holding("hunter2").await.is_empty());
    minio.workspace().await.store("team").await?.redact(leak.id, Actor::Host).await?;
    assert!(minio.objects_holding("hunter2").await.is_empty());
    assert!(minio.objects_holding(Sha256::of("hunter2").0).await.is_empty());
    assert_eq!(team.verify().await?.versions, 42);
    Ok(())
}

#[tokio::test]
#[ignore = "needs MinIO; see .ci/minio"]
async fn the_command_copies_a_store_to_a_bucket_and_back() -> Result<()> {
    let (cli, minio) = (Cli::new(), Minio::new());
    let run = |args: &[&str]| {
        let output = minio.configure(&mut cli.command(args), cli.dir.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    for text in ["one", "two"] {
        cli.feed(&["write", "team", "a.md"], text).ok();
    }
    assert_eq!(run(&["store", "list"]), "");
    run(&["--root", "workspace", "store", "copy", "team", &minio.url()]);
    run(&["store", "fork", "team", "trial", "--at", "1"]);
    assert_eq!([run(&["cat", "team", "a.md"]), run(&["cat", "trial", "a.md"])], ["two", "one"]);
    run(&["store", "copy", "team", "back"]);
    let [here, back] = [cli.root(), cli.dir.path().join("back")].map(Workspace::open);
    assert_eq!(log(&back.await?.store("team").await?).await, log(&here.await?.store("team").await?).await);
    run(&["store", "delete", "team"]);
    assert!(minio.objects_holding("two").await.is_empty());
    Ok(())
}

#[test]
#[ignore = "needs MinIO; see .ci/minio"]
fn the_command_names_a_missing_bucket_and_refused_credentials() {
    let (cli, minio) = (Cli::new(), Minio::new());
    for args in [&["store", "list"][..], &["store", "create", "team"], &["ls", "team"], &["rm", "team", "a"]] {
        for (name, value, cause) in [
            ("DREAMSTORE_ROOT", "s3://absent/memory", "s3://absent: the bucket does not exist"),
            ("AWS_SECRET_ACCESS_KEY", "mistyped", "access to s3://test/"),
        ] {
            let output = minio.configure(&mut cli.command(args), cli.dir.path()).env(name, value).output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            assert!(output.status.code() == Some(1) && message.contains(cause), "{args:?}: {message}");
        }
    }
}
