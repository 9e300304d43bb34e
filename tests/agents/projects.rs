//! Which store a directory gets, and how commands find it.

use dreamstore::{Project, Workspace};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::home::Home;

#[test]
fn a_repository_is_one_project_however_it_is_reached() {
    let home = Home::empty();
    let of = |dir: &str| Project::of(home.path(dir));
    ["shop", "library", "shop/vendor/other"].iter().for_each(|dir| home.repository(dir));
    home.git("shop", &["worktree", "add", "-q", "../fix"]);
    home.git("shop", &["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "part"]);
    home.git("shop/part", &["worktree", "add", "-q", "../../part-fix"]);
    home.git("", &["clone", "-q", "--bare", "library", "bare.git"]);
    ["../one", "../two"].iter().for_each(|dir| home.git("bare.git", &["worktree", "add", "-q", dir]));
    std::os::unix::fs::symlink(home.path("shop"), home.path("link")).unwrap();
    std::fs::create_dir(home.path(".git")).unwrap();

    for same in ["shop/src/gone", "fix", "fix/deep", "link/vendor"] {
        assert_eq!(of(same).root(), home.path("shop"), "{same}");
    }
    assert_eq!((of("part-fix"), of("one")), (of("shop/part"), of("two")));
    let apart = ["shop", "library", "shop/vendor/other", "shop/part", "one", "plain", "plain-too"].map(of);
    assert_eq!(std::collections::HashSet::from(apart).len(), 7);
    assert_eq!([of("fix").name(), of("one").name(), of("part-fix").name()], ["shop", "bare", "part"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_projects_get_one_store_each_with_a_name_of_its_own() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let projects = ["/a/shop", "/b/shop", "/c/personal"].map(Project::of);
    let tasks = projects.iter().cycle().take(24).cloned().map(|project| {
        let workspace = workspace.clone();
        tokio::spawn(async move { workspace.project(&project).await.unwrap().id().to_owned() })
    });
    let ids = try_join_all(tasks).await.unwrap();
    assert!(ids.chunks(3).all(|round| round == &ids[..3]));
    let mut names = Vec::from_iter(workspace.stores().await.unwrap().into_iter().map(|info| info.name));
    names.sort();
    assert_eq!(names, ["personal-2", "shop", "shop-2"]);

    workspace.update(&ids[0], &"renamed".into()).await.unwrap();
    workspace.fork(&ids[0], None, "a fork").await.unwrap();
    assert_eq!(workspace.project(&projects[0]).await.unwrap().id(), ids[0]);
    assert_eq!(workspace.projects().await.unwrap().len(), 3);
}

#[test]
fn commands_find_the_workspace_and_the_store_unless_told_otherwise() {
    let home = Home::set_up();
    home.repository("shop");
    home.feed("shop/src", &["write", "deploy.md"], "Run make ship.").ok();
    for args in
        [&["cat", "deploy.md"][..], &["cat", ".", "deploy.md"], &["cat", "shop", "deploy.md"], &["search", "ship"]]
    {
        assert!(home.run("shop", args).ok().contains("make ship"), "{args:?}");
    }
    assert_eq!(home.json("shop", &["ls"])[0]["path"], "/deploy.md");
    assert_eq!(home.json("shop", &["log", "deploy.md"])[0]["operation"], "created");
    assert_eq!(home.json("shop", &["dream", "list"]), json!([]));
    assert_eq!(home.json("", &["project", "list"])["projects"][0]["root"], home.text("shop"));
    home.run("other", &["cat", "deploy.md"]).fails(1, "does not exist");

    // A line that names a store lacks something else, and what cannot be undone is never guessed.
    for args in [&["search", "shop"][..], &["cat", "."], &["store", "delete"], &["forget", "deploy.md"]] {
        home.run("shop", args).fails(2, "Usage");
    }

    home.run("shop", &["--root", ".dreamstore", "store", "create", "own"]).ok();
    assert_eq!(home.json("shop", &["store", "list"])[0]["name"], "own");
    home.run("shop", &["ls"]).fails(2, "STORE");
    assert!(home.run("shop", &["status"]).ok().contains("the agents use"));
    home.run("shop", &["--root", &home.text(".dreamstore"), "cat", "deploy.md"]).ok();
}
