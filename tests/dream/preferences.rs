//! What a person wants in all their projects.

use dreamstore::{Project, StoreExt, Workspace, dream::Selection};

#[tokio::test]
async fn a_preference_of_several_projects_is_proposed_once_and_always_waits() {
    let (workspace, home) = (Workspace::open("memory://").await.unwrap(), tempfile::tempdir().unwrap());
    let indexes = [
        "- Never add a co-author line to commits.\n- Always indent with tabs.\n- Always listen on port 8080.\n",
        "- Never add co-author lines to a commit.\n- Never indent with tabs.\n- Always listen on port 9090.\n",
    ];
    for (name, index) in ["shop", "blog"].into_iter().zip(indexes) {
        assert_eq!(workspace.propose_preferences().await.unwrap(), None);
        std::fs::create_dir_all(home.path().join(name)).unwrap();
        let project = Project::of(home.path().join(name));
        workspace.project(&project).await.unwrap().write("MEMORY.md", index).await.unwrap();
    }
    let job = workspace.propose_preferences().await.unwrap().unwrap();
    let personal = workspace.personal().await.unwrap();
    assert_eq!((job.waiting, personal.get("MEMORY.md").await.unwrap()), (1, None));
    assert_eq!(workspace.propose_preferences().await.unwrap(), None);

    personal.dreams().await.unwrap().apply(&job.id, &Selection::all()).await.unwrap();
    assert_eq!(personal.read("MEMORY.md").await.unwrap().text, "- Never add a co-author line to commits.\n");
}
