//! Finding a one-line fact from a question in other words.

use dreamstore::{StoreExt, embed::LocalModel, search::Filter};

use crate::{empty_store, mode, recall, silence, small_talk, unrelated};

pub async fn report(model: Option<&LocalModel>) {
    let notes: Vec<(&str, Vec<(&str, &str)>)> = include_str!("facts.txt")
        .split("\n# ")
        .skip(1)
        .map(|note| (note.lines().next().unwrap(), note.lines().filter_map(|line| line.split_once(" | ")).collect()))
        .collect();
    let all = || notes.iter().flat_map(|(_, facts)| facts);
    let apart = all().enumerate().map(|(number, (fact, _))| (format!("{number}.md"), format!("{fact}\n"))).collect();
    let listed = notes.iter().map(|(title, facts)| {
        let items: String = facts.iter().map(|(fact, _)| format!("- {fact}\n")).collect();
        (format!("{}.md", title.to_lowercase()), format!("# {title}\n\n{items}"))
    });
    let forms: [(_, Vec<_>); 2] = [("one to a note", apart), ("ten to a note", listed.collect())];
    for model in [None].into_iter().chain(model.map(Some)) {
        for (form, files) in &forms {
            let store = empty_store(model).await;
            for (path, text) in files {
                store.write(path.as_str(), text).await.unwrap();
            }
            let search = store.search().await.unwrap();
            search.refresh().await.unwrap();
            let (mut found, mut recalled, mut asked) = (0.0, 0.0, 0.0);
            for (fact, question) in all().skip(1).step_by(2) {
                let hits = search.find(question, &Filter::default(), 3).await.unwrap();
                found += f64::from(hits.iter().any(|hit| hit.snippet.contains(fact)));
                recalled += f64::from(recall(&store, question).await.text.contains(fact));
                asked += 1.0;
            }
            println!(
                "{asked} facts, {form}, {:<15}  top 3 {:.2}   recalled {:.2}   silent: small talk {:.2}, unrelated {:.2}",
                mode(model),
                found / asked,
                recalled / asked,
                silence(&store, small_talk()).await,
                silence(&store, unrelated()).await,
            );
        }
    }
}
