//! How much of the evidence is in the top 10 of the default search, beside BM25 with stems and stop words.

use std::{path::Path, sync::Arc};

use dreamstore::{
    embed::Embedder,
    search::{Address, Filter, Search},
    transcript::{Event, Role},
};

use crate::{
    fts5::Fts5,
    sets::{self, Conversation, Key, Question},
};

/// The top 10 for a question by BM25, by words and, given a model, with embeddings.
struct Answered {
    question: Question,
    tops: Vec<Vec<Key>>,
}

type Model = Option<Arc<dyn Embedder>>;

pub async fn report(data: &Path, model: Model) {
    println!(
        "{:<40} {:>9} {:>14} {:>14} {:>14}",
        "top 10: all (held back)", "questions", "BM25", "by words", "embeddings"
    );
    print("Coding logs", &answer(&sets::coding(data).await, &model).await, recall);
    print("BEAM", &answer(&sets::grouped(data, "beam").await, &model).await, recall);
    let locomo = sets::locomo(data);
    print("LoCoMo", &answer(&locomo, &model).await, recall);
    type Form = fn(&mut (String, Event), &Option<String>);
    let forms: [(&str, Form); 5] = [
        ("  without times", |(_, event), _| event.time = None),
        ("  with names only in the text", |(_, event), _| (event.text, event.name) = (labelled(event), None)),
        ("  without names", |(_, event), _| event.name = None),
        ("  as a user and an assistant", |(_, event), first| {
            event.role = if event.name == *first { Role::User } else { Role::Assistant }
        }),
        ("  as one session", |(session, _), _| *session = "all".into()),
    ];
    for (name, reshape) in forms {
        let mut conversations = locomo.clone();
        for Conversation { events, questions } in &mut conversations {
            let first = events[0].1.name.clone();
            events.iter_mut().for_each(|event| reshape(event, &first));
            for question in questions {
                let moved = events.iter().filter(|(_, event)| question.evidence.iter().any(|(_, id)| *id == event.id));
                question.evidence = moved.map(key).collect();
            }
        }
        print(name, &answer(&conversations, &None).await, recall);
    }
    print("Memora", &answer(&sets::memora(data), &model).await, recall);

    let mut rules = sets::grouped(data, "memorycode").await;
    for conversation in &mut rules {
        let by_subject = |question: &Question| Question { text: question.subject.clone(), ..question.clone() };
        let changed: Vec<_> =
            conversation.questions.iter().filter(|question| !question.stale.is_empty()).map(by_subject).collect();
        conversation.questions.extend(changed);
    }
    let (by_subject, by_task): (Vec<_>, Vec<_>) =
        answer(&rules, &model).await.into_iter().partition(|of| of.question.text == of.question.subject);
    print("MemoryCode", &by_task, recall);
    print("  a rule is above those it replaced", &by_task, is_above_stale);
    print("  the same, asked by its subject", &by_subject, is_above_stale);
}

async fn answer(conversations: &[Conversation], model: &Model) -> Vec<Answered> {
    let mut answered = Vec::new();
    for conversation @ Conversation { events, questions } in conversations {
        let by_words = conversation.store().await.search().await.unwrap();
        let mut searches = vec![by_words.clone()];
        searches.extend(model.iter().map(|model| by_words.clone().with_embedder(model.clone())));
        searches[searches.len() - 1].refresh().await.unwrap();
        let events: Vec<_> = events.iter().filter(|(_, event)| event.role != Role::Context).collect();
        let fts5 = Fts5::build(":memory:", events.iter().map(|(_, event)| labelled(event)));
        for question in questions.iter().filter(|question| question.needs_one || !question.evidence.is_empty()) {
            let mut tops = vec![fts5.top_ten(&question.text).iter().map(|(at, _)| key(events[*at])).collect()];
            for search in &searches {
                tops.push(top_ten(search, &question.text).await);
            }
            answered.push(Answered { question: question.clone(), tops });
        }
    }
    answered
}

async fn top_ten(search: &Search, question: &str) -> Vec<Key> {
    let hits = search.find(question, &Filter::default(), 10).await.unwrap().into_iter();
    hits.filter_map(
        |hit| if let Address::Event { session, event, .. } = hit.address { Some((session, event)) } else { None },
    )
    .collect()
}

/// The share of the evidence that was found.
fn recall(question: &Question, top: &[Key]) -> Option<f64> {
    let found = top.iter().filter(|key| question.evidence.contains(key)).count();
    Some(if question.needs_one { found.min(1) as f64 } else { found as f64 / question.evidence.len() as f64 })
}

/// Whether the statement in force comes first, where it or one that it replaced was found.
fn is_above_stale(question: &Question, top: &[Key]) -> Option<f64> {
    let first = top.iter().find(|key| question.evidence.contains(key) || question.stale.contains(key))?;
    (!question.stale.is_empty()).then(|| f64::from(question.evidence.contains(first)))
}

fn print(name: &str, answered: &[Answered], measure: fn(&Question, &[Key]) -> Option<f64>) {
    let values = |way: usize, only_held_back: bool| {
        let some = answered.iter().filter(|of| of.question.is_held_back || !only_held_back);
        some.filter_map(|of| measure(&of.question, &of.tops[way])).collect::<Vec<_>>()
    };
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let figure = |way| format!("  {:.3} ({:.3})", mean(values(way, false)), mean(values(way, true)));
    let figures: String = (0..answered[0].tops.len()).map(figure).collect();
    println!("{name:<40} {:>9}{figures}", values(1, false).len());
}

fn key((session, event): &(String, Event)) -> Key {
    (session.clone(), event.id.clone())
}

fn labelled(event: &Event) -> String {
    event.name.as_ref().map_or_else(|| event.text.clone(), |name| format!("{name}: {}", event.text))
}
