//! Recall on real conversations: how often its block holds the answer, and how often it is rightly empty.

use std::path::Path;

use dreamstore::{NamedStore, embed::LocalModel, search::Address};

use crate::{
    empty_store, mode, recall,
    sets::{self, Conversation, Question},
    silence, small_talk, unrelated,
};

pub async fn report(data: &Path, model: Option<&LocalModel>) {
    let sets = [
        ("Coding logs", sets::coding(data).await),
        ("BEAM", sets::grouped(data, "beam").await),
        ("LoCoMo", sets::locomo(data)),
    ];
    for model in [None].into_iter().chain(model.map(Some)) {
        for (name, conversations) in &sets {
            let (mut answered, mut asked, mut quiet, mut stores) = (0.0, 0.0, [0.0; 2], 0.0);
            for conversation in conversations.iter().filter(|conversation| held_back(conversation).next().is_some()) {
                let store = store_of(conversation, model).await;
                for question in held_back(conversation) {
                    answered += f64::from(holds_evidence(&store, question).await);
                    asked += 1.0;
                }
                quiet[0] += silence(&store, small_talk()).await;
                quiet[1] += silence(&store, unrelated()).await;
                stores += 1.0;
            }
            println!(
                "{asked:>3} questions, {name:<11}, {:<15}  recalled {:.2}   silent: small talk {:.2}, unrelated {:.2}",
                mode(model),
                answered / asked,
                quiet[0] / stores,
                quiet[1] / stores,
            );
        }
    }
}

fn held_back(conversation: &Conversation) -> impl Iterator<Item = &Question> {
    conversation.questions.iter().filter(|question| question.is_held_back && !question.evidence.is_empty())
}

async fn store_of(conversation: &Conversation, model: Option<&LocalModel>) -> NamedStore {
    let store = empty_store(model).await;
    for sitting in conversation.events.chunk_by(|a, b| a.0 == b.0) {
        let events: Vec<_> = sitting.iter().map(|(_, event)| event.clone()).collect();
        store.transcripts().await.unwrap().append(&sitting[0].0, events).await.unwrap();
    }
    store.search().await.unwrap().refresh().await.unwrap();
    store
}

async fn holds_evidence(store: &NamedStore, question: &Question) -> bool {
    recall(store, &question.text).await.passages.into_iter().any(|(_, hit)| match hit.address {
        Address::Event { session, event, .. } => question.evidence.contains(&(session, event)),
        Address::Note { .. } => false,
    })
}
