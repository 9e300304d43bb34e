//! Seeded damage to logs of every format. `DREAMSTORE_FUZZ_SEEDS` sets how many seeds run.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{formats, import_as, jsonl, other_agents, speakers, transcripts};

/// Replaces, removes or swaps some part of `value`.
fn mutate(value: &mut Value, donor: &Value, random: &mut Rng) {
    let child = match value {
        Value::Object(fields) if !fields.is_empty() && random.u8(..5) > 0 => {
            let place = random.usize(..fields.len());
            fields.values_mut().nth(place)
        }
        Value::Array(items) if !items.is_empty() && random.u8(..5) > 0 => {
            let place = random.usize(..items.len());
            items.get_mut(place)
        }
        _ => None,
    };
    if let Some(child) = child {
        return mutate(child, donor, random);
    }
    let old: Vec<char> = value.as_str().unwrap_or("é😀").chars().collect();
    let (start, end) = old.split_at(random.usize(..=old.len()));
    let (start, end) = (String::from_iter(start), String::from_iter(end));
    let odd = ["é", "\n", "-", "</system-reminder>", "<system-reminder>", "[erased]", "@0", "\0", "../"];
    *value = match random.u8(..10) {
        0 => Value::Null,
        1 => json!([value.take(), donor]),
        2 => donor.clone(),
        3 => json!(random.i64(..) >> random.u8(..64)),
        4 => json!(1e308),
        5 => json!(start),
        6 => json!(start.repeat(40)),
        _ => json!(format!("{start}{}{end}", odd[random.usize(..odd.len())])),
    };
}

#[tokio::test]
async fn no_damage_fails_an_import_or_makes_a_second_one_add() {
    let plain = (0..6)
        .map(|n| json!({"session": "s", "id": (n > 3).then_some(n), "role": "user", "time": n / 2, "text": "yes"}));
    let samples = [
        formats::claude_log(),
        formats::codex_log(),
        formats::managed_events(),
        other_agents::gemini_log(),
        other_agents::pi_log(),
        speakers::claude_log(),
        speakers::codex_log(),
        plain.collect(),
    ];
    let seeds = std::env::var("DREAMSTORE_FUZZ_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let mut rows = samples[random.usize(..samples.len())].clone();
        for _ in 0..random.usize(..12) {
            let (donor, place) = (rows[random.usize(..rows.len())].clone(), random.usize(..rows.len()));
            if random.u8(..4) == 0 { rows.insert(place, donor) } else { mutate(&mut rows[place], &donor, &mut random) }
        }
        let export = || json!({"session": "x", "threads": [{"id": "t", "events": rows}]}).to_string();
        let mut bytes = if random.u8(..8) == 0 { export() } else { jsonl(&rows) }.into_bytes();
        for _ in 0..random.usize(..3) {
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
        }
        let transcripts = transcripts();
        let first = import_as(&transcripts, "log.jsonl", &bytes).await;
        assert_eq!(import_as(&transcripts, "log.jsonl", &bytes).await.added, 0, "seed {seed}");
        let mut events = 0;
        for info in transcripts.list().await.unwrap() {
            events += transcripts.read(&info.id, ..).await.unwrap().len() as u64;
        }
        assert_eq!(events, first.added, "seed {seed}");
    }
}
