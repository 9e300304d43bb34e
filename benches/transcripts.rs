//! Recording beside a write, importing beside parsing, and importing one turn of a long log beside a short one.
//! The argument is the megabytes of each log, 100 by default.

mod common;

use std::{
    fs::File,
    hint::black_box,
    io::{BufRead, BufReader, BufWriter, Write},
    path::Path,
    time::Duration,
};

use common::{compare, middle, note, time};
use dreamstore::{StoreExt, Workspace, transcript::Event};
use serde_json::{Value, json};

/// A row in the shape that Claude Code logs: mostly calls, and results that it holds twice.
fn claude_code(number: usize, text: &str) -> Value {
    let call = format!("toolu_{:024}", number / 2);
    let (role, block, again) = match number % 2 {
        0 => (
            "assistant",
            json!({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": &text[..200]}}),
            None,
        ),
        _ => (
            "user",
            json!({"type": "tool_result", "tool_use_id": call, "content": text}),
            Some(json!({"stdout": text})),
        ),
    };
    let uuid = |number: usize| format!("00000000-0000-4000-8000-{number:012}");
    json!({
        "type": role, "uuid": uuid(number + 1), "parentUuid": uuid(number), "sessionId": uuid(number / 2000),
        "isSidechain": false, "cwd": "/home/ada/shop", "version": "2.1.0", "timestamp": "2026-05-08T13:56:00.000Z",
        "message": {"role": role, "content": [block]}, "toolUseResult": again,
    })
}

/// A short event, all of which is stored, in one endless session.
fn plain(number: usize, text: &str) -> Value {
    json!({"session": "s", "id": format!("e{number}"), "role": "user", "time": "2026-05-08T13:56:00Z", "text": &text[..300]})
}

fn write_log(path: &Path, bytes: usize, row: fn(usize, &str) -> Value) {
    let texts: Vec<_> = (0..1000).map(|seed| note(seed, 300 + 5 * seed as usize)).collect();
    let (mut file, mut written) = (BufWriter::new(File::create(path).unwrap()), 0);
    for (number, text) in texts.iter().cycle().enumerate() {
        let line = row(number, text).to_string();
        writeln!(file, "{line}").unwrap();
        written += line.len();
        if written >= bytes {
            break;
        }
    }
    file.into_inner().unwrap().sync_all().unwrap();
}

fn parse(path: &Path) {
    for line in BufReader::new(File::open(path).unwrap()).lines() {
        black_box(serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    }
}

/// The median time to import four more rows of one session, once its log has `bytes`.
async fn gain(workspace: &Workspace, dir: &Path, bytes: usize) -> dreamstore::Result<Duration> {
    fn row(number: usize, text: &str) -> Value {
        let mut row = claude_code(number, text);
        (row["sessionId"], row["timestamp"]) = (json!("s"), json!(1_778_000_000 + number));
        row
    }
    let log = dir.join(format!("{bytes}.jsonl"));
    write_log(&log, bytes, row);
    let transcripts = workspace.create(format!("growing {bytes}").as_str()).await?.transcripts().await?;
    let (rows, mut times) = (transcripts.import_gain(&log).await?.added as usize, Vec::new());
    let mut file = File::options().append(true).open(&log).unwrap();
    for first in (rows..).step_by(4).take(100) {
        (first..first + 4).for_each(|number| writeln!(file, "{}", row(number, &note(number as _, 2000))).unwrap());
        times.push(time(async { assert_eq!(transcripts.import_gain(&log).await.unwrap().added, 4) }).await);
    }
    Ok(middle(times))
}

#[tokio::main]
async fn main() -> dreamstore::Result<()> {
    let megabytes: usize = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    let dir = common::scratch();
    let workspace = Workspace::open(dir.path().join("workspace")).await?;

    let store = workspace.create("live").await?;
    let (transcripts, mut records, mut writes) = (store.transcripts().await?, Vec::new(), Vec::new());
    for run in 0..2000 {
        let text = note(run, 2000);
        records.push(time(async { transcripts.append("s", [Event::user(&text)]).await.unwrap() }).await);
        writes.push(time(async { store.write(format!("notes/{run}.md"), &text).await.unwrap() }).await);
    }
    compare("record a 2 KB event", middle(records), "write a 2 KB note", middle(writes));

    for (name, row) in [("Claude Code", claude_code as fn(usize, &str) -> Value), ("plain", plain)] {
        let (log, store) = (dir.path().join("log.jsonl"), workspace.create(name).await?);
        write_log(&log, megabytes * 1_000_000, row);
        let (transcripts, parsing) = (store.transcripts().await?, time(async { parse(&log) }).await);
        for again in ["", " again"] {
            let importing = time(async { transcripts.import([&log]).await.unwrap() }).await;
            compare(
                &format!("import {megabytes} MB of {name} logs{again}"),
                importing,
                "parse with serde_json",
                parsing,
            );
        }
    }
    let (long, short) =
        (gain(&workspace, dir.path(), megabytes * 1_000_000).await?, gain(&workspace, dir.path(), 100_000).await?);
    compare(&format!("import a turn of a {megabytes} MB log"), long, "of a 0.1 MB log", short);
    if let Some(peak) = common::peak_megabytes() {
        println!("peak memory: {peak} MB");
    }
    Ok(())
}
