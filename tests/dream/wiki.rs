use std::sync::Arc;

use dreamstore::{
    Actor, NamedStore, Prefix, Source, StoreExt,
    dream::{Check, JobStatus, Limits, Options, RequiredFacts, Review, Wiki},
    history,
    links::Graph,
    model::Request,
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::{Value, json};

use crate::{
    Bed, held,
    script::{lines, material},
};

const VENDORS: [&str; 3] = ["acme", "birch", "cobalt"];

fn contract(days: usize) -> String {
    format!(
        "Term: notice is {days} days.\nLaw: governed by Ohio.\n{}",
        "The parties agree to the usual things.\n".repeat(100)
    )
}

async fn contracts(bed: &Bed) -> NamedStore {
    let source = bed.workspace.create("contracts").await.unwrap();
    for (vendor, days) in VENDORS.iter().zip([30, 45, 60]) {
        source.write(format!("{vendor}.md"), contract(days)).await.unwrap();
    }
    source
}

/// A page for each unread source.
fn plan(request: &Request) -> Option<Value> {
    material(request).starts_with("Plan").then(|| {
        let unread = material(request).split("NEXT UNREAD SOURCES").nth(1).unwrap_or_default();
        let names = unread.lines().filter_map(|line| Some(line.strip_prefix("- ")?.split_once(':')?.0));
        json!({ "tasks": Vec::from_iter(names.map(|name| json!({ "page": name, "brief": "Terms", "read": [name] }))) })
    })
}

fn page(request: &Request) -> &str {
    material(request).strip_prefix("YOUR PAGE is ").unwrap().split(',').next().unwrap()
}

/// Copies the source's lines that start with `wanted`, in place of the page's own.
fn copy(request: &Request, wanted: &[&str]) -> Value {
    let starting = |kind| {
        lines(request).filter(move |(id, text)| id.starts_with(kind) && wanted.iter().any(|w| text.starts_with(w)))
    };
    let (cite, text): (Vec<_>, Vec<_>) = starting('s').unzip();
    let remove: Vec<_> = starting('n').map(|(id, _)| id).collect();
    json!({ "edits": [{ "path": page(request), "text": text.join("\n"), "cite": cite, "remove": remove, "why": "changed" }] })
}

fn model(work: impl Fn(&Request) -> Value + Send + Sync + 'static) -> Arc<ScriptedModel> {
    Arc::new(ScriptedModel::new(move |request| Ok(plan(request).unwrap_or_else(|| work(request)).to_string())))
}

#[tokio::test]
async fn pages_cite_their_sources_and_only_those_with_changed_sources_are_revisited() {
    let bed = Bed::with(&[]).await;
    let source = contracts(&bed).await;
    let wiki = |model| Wiki::new(model, Arc::new(source.clone()));
    let copying = || model(|request| copy(request, &["Term"]));
    let proposal = bed.apply(&wiki(copying())).await;
    assert!(proposal.passed() && proposal.remarks[0].contains("0.02 times its sources"), "{proposal:?}");
    assert_eq!(bed.text("birch.md").await, "Term: notice is 45 days.\n\nSources: /birch.md\n");
    let cited = history::blame(&bed.store, "birch.md").await.unwrap().remove(0).evidence.remove(0).source;
    assert_eq!(
        cited,
        Source::Memory { path: "/birch.md".into(), version: source.read("birch.md").await.unwrap().record.id }
    );
    assert!(Graph::of(&bed.store, Prefix::root()).await.unwrap().orphans().is_empty());

    let idle = copying();
    assert!(bed.apply(&wiki(idle.clone())).await.files.is_empty() && idle.requests().is_empty());

    for (vendor, days) in [("acme", 10), ("birch", 20), ("birch", 21)] {
        source.write(format!("{vendor}.md"), contract(days)).await.unwrap();
    }
    bed.dreams.note_reads([("acme.md".parse().unwrap(), 5)]).await.unwrap();
    let rechecking = copying();
    assert!(bed.apply(&wiki(rechecking.clone())).await.passed());
    let requests = rechecking.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(page)), ["/acme.md", "/birch.md"]);
    assert!(material(&requests[1]).contains("/birch.md no longer says: Term: notice is 45 days."));
    assert_eq!(bed.text("birch.md").await, "Term: notice is 21 days.\n\nSources: /birch.md\n");
}

#[tokio::test]
async fn workers_keep_to_their_own_page_their_sources_and_the_budget() {
    type Work = fn(&Request) -> Value;
    let workers: [(Work, Check); 3] = [
        (|_| json!({ "edits": [{ "path": "other.md", "text": "Notice", "cite": ["s1.1"] }] }), Check::Form),
        (
            |r| json!({ "edits": [{ "path": page(r), "text": "Notice is 99 days.", "cite": ["s1.1"] }] }),
            Check::Evidence,
        ),
        (|r| copy(r, &[""]), Check::Budget),
    ];
    for (work, check) in workers {
        let bed = Bed::with(&[]).await;
        let proposal = bed.apply(&Wiki::new(model(work), Arc::new(contracts(&bed).await)).share(0.25)).await;
        assert!(!proposal.passed() && held(&proposal).iter().all(|held| *held == check), "{:?}", proposal.held);
        assert!(bed.notes().await.into_values().collect::<String>().len() <= 3 * contract(30).len() / 4);
    }
}

#[tokio::test]
async fn a_worker_explores_by_search_and_absorbs_a_duplicate() {
    let bed = Bed::with(&[
        ("notice.md", "Notice periods differ.\n"),
        ("periods.md", "Ask legal.\n"),
        ("a.md", "[[periods]]"),
    ])
    .await;
    let model = ScriptedModel::new(|r| {
        let answer = match lines(r).find(|(_, text)| text.contains("45 days")) {
            _ if plan(r).is_some() => {
                json!({ "tasks": [{ "page": "notice.md", "absorbs": ["periods.md"] }, { "page": "periods.md" }] })
            }
            None => json!({ "search": ["45 days"] }),
            Some((id, _)) => json!({ "edits": [
                { "path": "notice.md", "text": "Notice is 45 days.", "cite": [id] },
                { "path": "notice.md", "text": "Ask legal.", "remove": ["n2"], "why": "one subject" },
            ] }),
        };
        Ok(answer.to_string())
    });
    assert!(bed.apply(&Wiki::new(Arc::new(model), Arc::new(contracts(&bed).await)).rounds(1)).await.passed());
    assert_eq!(
        bed.text("notice.md").await,
        "Notice periods differ.\nNotice is 45 days.\nAsk legal.\n\nSources: /birch.md\n"
    );
    assert_eq!((bed.text("a.md").await.as_str(), bed.store.get("periods.md").await.unwrap()), ("[[notice]]", None));
}

#[tokio::test]
async fn a_page_whose_answer_is_too_long_holds_up_no_other() {
    let bed = Bed::with(&[]).await;
    let model = ScriptedModel::new(|request| match plan(request) {
        Some(plan) => Ok(plan.to_string()),
        None if page(request) == "/acme.md" => Err(dreamstore::Error::ContextWindow("cut short".into())),
        None => Ok(copy(request, &["Term"]).to_string()),
    });
    let proposal = bed.apply(&Wiki::new(Arc::new(model), Arc::new(contracts(&bed).await)).rounds(1)).await;
    assert!(proposal.remarks.iter().any(|remark| remark.contains("/acme.md was left unfinished")), "{proposal:?}");
    assert!(bed.text("birch.md").await.contains("45 days"));
}

#[tokio::test]
async fn a_capped_build_proposes_what_it_has() {
    let bed = Bed::with(&[]).await;
    let wiki = Wiki::new(model(|request| copy(request, &["Term"])), Arc::new(contracts(&bed).await));
    let options = Options { limits: Limits { calls: 3, ..Limits::default() }, auto_apply: true, ..Options::default() };
    assert_eq!(bed.dreams.run(&wiki, options).await.unwrap().status, JobStatus::Completed);
    assert_eq!(bed.text("index.md").await, "# Index\n\n- [acme.md](acme.md)\n- [birch.md](birch.md)\n");
    bed.apply(&wiki).await;
    assert!(bed.text("cobalt.md").await.contains("60 days"));
}

#[tokio::test]
async fn refining_keeps_the_best_instructions_and_their_proposal() {
    let bed = Bed::with(&[]).await;
    let obedient = model(|r| {
        copy(r, &Vec::from_iter(["Term", "Law"].into_iter().filter(|w| r.system.contains(&format!("Copy {w}")))))
    });
    let wiki = Wiki::new(obedient, Arc::new(contracts(&bed).await));
    let facts = [["acme", "30 days"], ["birch", "45 days"], ["birch", "Ohio"], ["acme", "45 days"]];
    let scorer = RequiredFacts(facts.map(|terms| terms.map(String::from).into()).into());
    let coach = ScriptedModel::replies(["Copy Term. Copy Law.", "Copy Law."]);
    let options = Options { instructions: "Copy Term.".into(), ..Options::default() };
    let record = bed.dreams.refine(&wiki, &scorer, &coach, options, 3).await.unwrap();
    assert_eq!(Vec::from_iter(record.rounds.iter().map(|round| round.score.value)), [0.5, 0.75, 0.25]);
    assert!(material(&coach.requests()[0]).contains("birch: Ohio"));
    assert_eq!(record.best().unwrap().instructions, "Copy Term. Copy Law.");
    let reviews: Vec<_> = bed.dreams.jobs().await.unwrap().iter().flat_map(|job| job.review).collect();
    assert_eq!(reviews, [Review::Discarded, Review::Open, Review::Discarded]);
    assert_eq!((bed.dreams.refinements().await.unwrap(), bed.notes().await.len()), (vec![record], 0));
}

/// Five notes of 360 bytes.
async fn short_notes(bed: &Bed) -> Arc<NamedStore> {
    let source = bed.workspace.create("short").await.unwrap();
    for days in 31..36 {
        let text = format!("Term: notice is {days} days.\nLong: {}\n", "usual things ".repeat(25));
        source.write(format!("v{days}.md"), text).await.unwrap();
    }
    Arc::new(source)
}

#[tokio::test]
async fn a_few_short_notes_get_a_whole_wiki_by_default() {
    let bed = Bed::with(&[]).await;
    let wiki = Wiki::new(model(|request| copy(request, &[""])), short_notes(&bed).await);
    assert!(bed.apply(&wiki).await.passed());
    assert_eq!(bed.notes().await.values().filter(|page| page.contains("Long:")).count(), 5);
}

#[tokio::test]
async fn sources_that_there_was_no_room_for_stay_unread() {
    let insists = || model(|request| copy(request, &["Long"]));
    let gives_up = model(|r| if r.messages.len() > 1 { json!({ "edits": [] }) } else { copy(r, &["Long"]) });
    let plans_nothing = Arc::new(ScriptedModel::new(|_| Ok(json!({ "tasks": [] }).to_string())));
    for (first, share, calls) in
        [(insists(), 0.1, 0), (insists(), 0.25, 3), (gives_up, 0.25, 3), (plans_nothing, 0.25, 1)]
    {
        let bed = Bed::with(&[]).await;
        let source = short_notes(&bed).await;
        let proposal = bed.apply(&Wiki::new(first.clone(), source.clone()).share(share)).await;
        assert!(proposal.files.is_empty() && proposal.remarks[1].contains("larger share"), "{proposal:?}");
        assert_eq!(first.requests().len(), calls);
        assert!(first.requests().iter().all(|request| !material(request).contains("grow by 0 bytes")));
        bed.apply(&Wiki::new(model(|request| copy(request, &["Term"])), source).share(2.0)).await;
        assert_eq!(bed.notes().await.values().filter(|page| page.contains("Term:")).count(), 5);
    }
}

#[tokio::test]
async fn blame_gives_the_brief_and_a_quote_for_each_part_of_a_line() {
    let bed = Bed::with(&[]).await;
    let source = bed.workspace.create("contracts").await.unwrap();
    let passages = ["Either party may end it with 45 days notice.", "Delaware law governs.", "The code is kiwi45zed."];
    source.write("acme.md", format!("{}\nNothing else matters.", passages.join("\n"))).await.unwrap();
    let line = "- 45 days notice, Delaware, kiwi45zed";
    let model = model(move |r| json!({ "edits": [{ "path": page(r), "text": line, "cite": ["s1"] }] }));
    bed.apply(&Wiki::new(model, Arc::new(source))).await;
    let blamed = history::blame(&bed.store, "acme.md").await.unwrap().remove(0);
    assert_eq!(blamed.reason.as_deref(), Some("Terms"));
    assert_eq!(Vec::from_iter(blamed.evidence.iter().map(|each| each.quote.as_str())), passages);
}

#[tokio::test]
async fn a_reverted_wiki_is_built_again_and_its_index_says_what_it_covers() {
    let bed = Bed::with(&[]).await;
    let wiki = Wiki::new(model(|request| copy(request, &["Term"])), Arc::new(contracts(&bed).await));
    let options = Options { instructions: "Notice periods".into(), auto_apply: true, ..Options::default() };
    let job = bed.dreams.run(&wiki, options.clone()).await.unwrap();
    let built = bed.notes().await;
    assert_eq!(built["/MEMORY.md"], "- [Index](index.md) — Notice periods. Pages: acme.md; birch.md; cobalt.md\n");
    bed.dreams.revert(&job.id, Actor::user("ada")).await.unwrap();
    assert!(bed.notes().await.is_empty());
    bed.dreams.run(&wiki, options).await.unwrap();
    assert_eq!(bed.notes().await, built);
}

#[tokio::test]
async fn the_end_of_a_long_transcript_is_read() {
    let bed = Bed::with(&[]).await;
    let source = bed.workspace.create("talks").await.unwrap();
    let events = (0..2100).map(|_| Event::user("Hm.")).chain([Event::user("Term: notice is 45 days.")]);
    source.transcripts().await.unwrap().append("long", events).await.unwrap();
    let model = ScriptedModel::new(|request| {
        let answer = match material(request).contains("- session:long#2000:") {
            true => json!({ "tasks": [{ "page": "notice.md", "read": ["session:long#2000"] }] }),
            false if plan(request).is_some() => json!({ "tasks": [] }),
            false => copy(request, &["Term"]),
        };
        Ok(answer.to_string())
    });
    let transcripts = source.transcripts().await.unwrap();
    bed.apply(&Wiki::new(Arc::new(model), Arc::new(source)).with_transcripts(transcripts)).await;
    assert!(bed.text("notice.md").await.contains("45 days"));
}

#[tokio::test]
async fn the_planner_weighs_pages_and_each_writer_knows_of_the_others() {
    let bed = Bed::with(&[("acme.md", "Our own page on Acme.\n")]).await;
    let model = Arc::new(ScriptedModel::new(|request| {
        let task = |name: &str, weight| json!({ "page": format!("on-{name}"), "read": [format!("/{name}"), "wiki:/acme.md"], "weight": weight });
        let tasks = json!({ "tasks": [task("acme.md", 10), task("birch.md", 1), task("cobalt.md", 1)] });
        Ok(plan(request).map_or(json!({ "edits": [] }), |_| tasks).to_string())
    }));
    bed.apply(&Wiki::new(model.clone(), Arc::new(contracts(&bed).await)).share(0.4).rounds(1)).await;
    let requests = model.requests();
    assert!(material(&requests[0]).contains("/acme.md: 22 bytes"), "{}", material(&requests[0]));
    let shown = |name| material(requests[1..].iter().find(|request| page(request) == name).unwrap());
    let room = |name| shown(name).split("grow by ").nth(1).unwrap().split(' ').next().unwrap().parse::<u32>().unwrap();
    assert!(room("/on-acme.md") > 5 * room("/on-birch.md"));
    let for_birch = shown("/on-birch.md");
    assert!(for_birch.contains("/on-cobalt.md") && for_birch.contains("Our own page on Acme."), "{for_birch}");
}
