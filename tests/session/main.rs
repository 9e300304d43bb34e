//! Sessions: mounts, tools, merging, context and the commands over them.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod context;
mod erasure;
mod fuzz;
mod mcp;
mod merging;
mod mounts;
mod named;
mod recall;
mod remarks;
mod standard;

use dreamstore::{
    NamedStore, StoreExt, Workspace,
    session::{Access, Call, Reply, Session},
};
use serde_json::{Value, json};

/// The file that most tests use, as a model names it.
const A: &str = "/memories/a.md";

async fn store_with(files: &[(&str, &str)]) -> NamedStore {
    named_store("team", files).await
}

async fn named_store(name: &str, files: &[(&str, &str)]) -> NamedStore {
    let store = Workspace::open("memory://").await.unwrap().create(name).await.unwrap();
    for (path, text) in files {
        store.write(*path, *text).await.unwrap();
    }
    store
}

fn open(store: &NamedStore) -> Session {
    Session::new([store.mount(Access::ReadWrite)]).unwrap()
}

async fn text(store: &NamedStore, path: &str) -> String {
    store.read(path).await.unwrap().text
}

async fn call(session: &Session, tool: &str, input: Value) -> Reply {
    session.call(&Call::new(tool, input)).await
}

/// A credential in a documented format, put together so that scanners pass this file.
fn token() -> String {
    format!("ghp_{}", "Zx81Qw7Lm3Ka9Pd2Vb6Nc4Rt5Yh0Je8Uf1Gs")
}

fn view(path: &str) -> Value {
    json!({"command": "view", "path": path})
}

fn view_range(path: &str, first: i64, last: i64) -> Value {
    json!({"command": "view", "path": path, "view_range": [first, last]})
}

fn create(path: &str, text: &str) -> Value {
    json!({"command": "create", "path": path, "file_text": text})
}

fn replace(path: &str, old: &str, new: &str) -> Value {
    json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new})
}

fn insert(path: &str, line: i64, text: &str) -> Value {
    json!({"command": "insert", "path": path, "insert_line": line, "insert_text": text})
}

fn delete(path: &str) -> Value {
    json!({"command": "delete", "path": path})
}

fn rename(from: &str, to: &str) -> Value {
    json!({"command": "rename", "old_path": from, "new_path": to})
}

/// Each call that writes, in both families of tools, aimed at the file at `path`.
fn every_write(path: &str) -> Vec<Call> {
    let moved = format!("{path}.moved");
    let standard =
        [create(path, "x"), replace(path, "a", "x"), insert(path, 0, "x"), delete(path), rename(path, &moved)];
    let input = json!({"path": path, "content": "x", "old_str": "a", "old_path": path, "new_path": moved});
    let named = ["write", "str_replace", "append", "delete", "rename"];
    let named = named.map(|tool| Call::new(format!("memory_{tool}"), input.clone()));
    standard.into_iter().map(|input| Call::new("memory", input)).chain(named).collect()
}

/// The file's lines in a view.
fn viewed(view: &str) -> Vec<String> {
    view.lines().filter_map(|line| Some(line.split_once('\t')?.1.into())).collect()
}

/// The address and the text of each entry in a search's results, without dates.
fn results(reply: &str) -> String {
    let entries = reply.lines().skip(2).take_while(|line| *line != "</memory_results>");
    Vec::from_iter(entries.map(|line| line.split(", changed ").next().unwrap())).join("\n")
}

trait Expect {
    fn ok(self) -> String;
    fn error(self) -> String;
    fn fails(self, cause: &str);
}

impl Expect for Reply {
    #[track_caller]
    fn ok(self) -> String {
        assert!(!self.is_error, "{}", self.text);
        self.text
    }

    #[track_caller]
    fn error(self) -> String {
        assert!(self.is_error, "{}", self.text);
        self.text
    }

    #[track_caller]
    fn fails(self, cause: &str) {
        let text = self.error();
        assert!(text.contains(cause), "wanted {cause:?} in {text:?}");
    }
}
