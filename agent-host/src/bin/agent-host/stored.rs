//! `sessions` and `memory`.

use agent_host::{Fact, Memory, Sessions};
use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{MemoryAction, SessionAction};
use crate::models;
use crate::settings::Settings;
use crate::terminal::{Status, complain, print, print_json};

/// Prints rows as one JSON array, or a line each.
fn print_rows(rows: Vec<(Value, String)>, json: bool, if_none: &str) {
    if json {
        print_json(&rows.into_iter().map(|(value, _)| value).collect());
    } else if rows.is_empty() {
        complain(if_none);
    } else {
        rows.iter().for_each(|(_, line)| print(line));
    }
}

pub fn sessions(settings: &Settings, action: Option<SessionAction>) -> Result<u8> {
    let (sessions, json) = (Sessions::open(&settings.data_folder()?)?, settings.flags.json);
    match action.unwrap_or(SessionAction::List) {
        SessionAction::List => {
            let row = |session: agent_host::SessionInfo| {
                let time = chrono::DateTime::<chrono::Local>::from(session.updated);
                let line = format!("{}  {}  {}", session.id, time.format("%Y-%m-%d %H:%M"), session.title);
                (
                    json!({"id": session.id, "updated": time.to_rfc3339(), "folder": session.folder, "title": session.title}),
                    line,
                )
            };
            print_rows(sessions.list()?.into_iter().map(row).collect(), json, "There are no stored conversations.");
        }
        SessionAction::Show { id } => {
            let row = |message: llm_backend::Message| {
                let role = format!("{:?}", message.role).to_lowercase();
                let calls: Vec<_> = message
                    .calls
                    .iter()
                    .map(|call| json!({"id": call.id, "name": call.name, "arguments": call.arguments}))
                    .collect();
                let lines: String =
                    message.calls.iter().map(|call| format!("\n▸ {} {}", call.name, json!(call.arguments))).collect();
                let line = format!("[{role}] {}{lines}\n\n", message.text);
                (json!({"role": role, "text": message.text, "calls": calls}), line)
            };
            print_rows(sessions.read(&id)?.transcript().into_iter().map(row).collect(), json, "It is empty.");
        }
        SessionAction::Delete { id } => sessions.delete(&id)?,
    }
    Ok(0)
}

pub fn print_facts(facts: &[Fact], json: bool) {
    let row = |Fact { id, text, score, .. }: &Fact| {
        let shown = score.map(|score| format!("{score:.2}  ")).unwrap_or_default();
        (json!({"id": id, "text": text, "score": score}), format!("{id}  {shown}{}", text.replace('\n', " ")))
    };
    print_rows(facts.iter().map(row).collect(), json, "Nothing is remembered.");
}

pub async fn memory(settings: &Settings, action: Option<MemoryAction>) -> Result<u8> {
    let (json, status) = (settings.flags.json, Status::new());
    let with_model = async || {
        let memory = models::memory(settings, &status).await;
        status.hide();
        memory
    };
    match action.unwrap_or(MemoryAction::List) {
        MemoryAction::List => print_facts(&Memory::open(&settings.data_folder()?)?.list()?, json),
        MemoryAction::Forget { id } => Memory::open(&settings.data_folder()?)?.forget(id)?,
        MemoryAction::Search { query } => print_facts(&with_model().await?.search(&query.join(" "), 10).await?, json),
        MemoryAction::Add { text } => match with_model().await?.add(&text.join(" ")).await? {
            id if json => print_json(&json!({"id": id})),
            id => print(&format!("Remembered as {id}.")),
        },
    }
    Ok(0)
}
