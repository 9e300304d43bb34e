//! Choosing a round's tasks.

use std::collections::HashSet;

use serde::Deserialize;

use super::{
    budget::{MOST_WEIGHT, USUAL_WEIGHT},
    build::{Build, index_page},
    task::{MOST_TASKS, Task},
};
use crate::{
    Listing, MemoryPath, Result, Store, StoreExt,
    dream::{
        answer::{Index, list},
        context::spend,
        index_path, is_pinned,
        lines::one_line,
    },
    links::{FrontMatter, Graph},
    text::{clip, tokens},
};

const PLAN: &str = include_str!("plan.md");

#[derive(Deserialize)]
struct PlanAnswer {
    tasks: Vec<PlannedTask>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlannedTask {
    page: String,
    brief: String,
    #[serde(deserialize_with = "list")]
    read: Vec<String>,
    #[serde(deserialize_with = "list")]
    search: Vec<String>,
    #[serde(deserialize_with = "list")]
    absorbs: Vec<String>,
    weight: Option<Index>,
}

impl Build<'_> {
    /// `None` if the model's answers could not be used.
    pub(super) async fn plan(
        &self,
        graph: &Graph,
        unseen: &[String],
        room_left: u64,
        most_tasks: usize,
    ) -> Result<Option<Vec<Task>>> {
        let (context, prompt) = (self.context, self.context.prompt(self.model, PLAN, include_str!("plan.json")).await?);
        let room = prompt.room;
        let mut previews = Vec::new();
        for name in unseen {
            let passages = self.sources.read(name).await?;
            let text = context.mask(&passages.iter().take(2).map(|passage| passage.text.as_str()).collect::<String>());
            let bytes: usize = passages.iter().map(|passage| passage.text.len()).sum();
            previews.push(format!("{name}: {bytes} bytes. {}", clip(FrontMatter::of(&text).body.trim(), 160)));
        }
        let pages = context.draft().list(&Listing::default()).await?.into_iter();
        let pages = pages.filter_map(|head| Some(format!("{}: {} bytes", head.path?, head.content_size_bytes?)));
        let folders = self.sources.notes.browse(&Listing { limit: 200, ..Listing::default() }, 1).await?.items;
        let folders = folders.iter().map(|item| item.path().to_owned()).filter(|path| path.ends_with('/'));
        let missing = graph.dead_links().into_iter().map(|dead| format!("{} (from {})", dead.target, dead.from));
        let sections: [(&str, usize, Vec<String>); 6] = [
            ("PAGES OF THE WIKI", 3, pages.collect()),
            ("MISSING PAGES", 16, missing.collect()),
            ("LEADS", 16, self.log.leads.clone()),
            ("RECENT WORK", 8, self.log.entries.iter().rev().cloned().collect()),
            ("FOLDERS OF SOURCES", 16, folders.collect()),
            ("NEXT UNREAD SOURCES", 3, previews),
        ];
        let mut material = format!("Plan up to {most_tasks} tasks. The wiki may grow by {room_left} bytes.\n");
        for (heading, part, lines) in sections.into_iter().filter(|(.., lines)| !lines.is_empty()) {
            let mut left = room / part - 20;
            let lines = lines.iter().map(|line| format!("- {}\n", one_line(line)));
            material.extend(["\n", heading, "\n"]);
            material.extend(lines.take_while(|line| spend(&mut left, tokens(line))));
        }
        let mut conversation = prompt.start("Plan a round of the wiki", context.mask(&material));
        let Some((mut tasks, faults)) = conversation.answer("tasks").await?.map(assign) else { return Ok(None) };
        if !faults.is_empty() {
            conversation.say(
                "Plan again",
                format!("Send the plan again, with these put right:\n{}", one_line(&faults.join("; "))),
            );
            tasks = conversation.answer("tasks").await?.map_or(tasks, |answer| assign(answer).0);
        }
        for at in (0..tasks.len()).rev() {
            if context.draft().get(&tasks[at].page).await?.is_some_and(|page| is_pinned(&page.text)) {
                tasks.remove(at);
            }
        }
        Ok(Some(tasks))
    }
}

/// Keeps the tasks whose pages nobody else has.
fn assign(answer: PlanAnswer) -> (Vec<Task>, Vec<String>) {
    let (mut tasks, mut faults, mut owned) = (Vec::new(), Vec::new(), HashSet::from([index_path(), index_page()]));
    for PlannedTask { page, brief, mut read, mut search, absorbs, weight } in answer.tasks.into_iter().take(MOST_TASKS)
    {
        let pages = [&page].into_iter().chain(absorbs.iter().take(8)).map(|page| page.parse::<MemoryPath>());
        match pages.collect::<Result<Vec<_>>>() {
            Ok(mut pages) if pages.iter().all(|page| !owned.contains(page)) => {
                owned.extend(pages.iter().cloned());
                read.truncate(40);
                search.truncate(4);
                tasks.push(Task {
                    page: pages.remove(0),
                    brief: Some(one_line(&brief)).filter(|brief| brief.len() <= 1000).unwrap_or_default(),
                    read,
                    search,
                    absorbs: pages,
                    weight: weight.map_or(USUAL_WEIGHT, |Index(weight)| (weight as u64).clamp(1, MOST_WEIGHT)),
                });
            }
            Ok(_) => faults.push(format!("The task for {page} has a page that is another task's, or is kept for you")),
            Err(error) => faults.push(error.to_string()),
        }
    }
    (tasks, faults)
}
