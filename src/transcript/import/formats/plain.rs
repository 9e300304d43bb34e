//! The library's own format: one event a line.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Findings, Rows, ids::Collisions};
use crate::transcript::{Details, Event, Role, message::string, time::Moment};

#[derive(Default, Serialize, Deserialize)]
pub struct Plain {
    #[serde(skip)]
    collisions: Collisions,
}

impl Rows for Plain {
    fn read(&mut self, row: &Value, found: &mut Findings) -> Result<(), Fault> {
        let session = string(&row["session"]).ok_or(Fault::malformed("it has no `session`"))?;
        let text = row["text"].as_str().ok_or(Fault::malformed("its `text` is missing or not a string"))?;
        let role = match row["role"].as_str().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "tool" => Role::ToolResult,
            "system" | "developer" => Role::Context,
            role => role.parse().map_err(|_| {
                Fault::malformed("its `role` is not user, assistant, tool_call, tool_result, context or supplied")
            })?,
        };
        let time = match &row["time"] {
            given if given.is_null() || given == "" => None,
            given => Some(Moment::read(given).ok_or(Fault::malformed("its `time` is not like 2026-05-08T13:56:00Z"))?),
        };
        let mut event = Event {
            id: string(&row["id"]).unwrap_or_default(),
            name: string(&row["name"]),
            call: string(&row["call"]),
            ..Event::undated(role, text).failed(row["is_error"] == true)
        };
        event.date(time);
        self.collisions.resolve(&session, &mut event);
        let [directory, branch, agent, title, speaker] =
            ["directory", "branch", "agent", "title", "speaker"].map(|field| string(&row[field]));
        found.add(session, vec![event]).details = Details { directory, branch, agent, title, speaker, folder: None };
        Ok(())
    }
}
