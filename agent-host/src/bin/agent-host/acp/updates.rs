//! A run's events, as the editor's updates.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::*;
use agent_host::{Conversation, Event, FileChange, Outcome, Step, StepState};
use llm_backend::{Message, Picture};
use mcp_core::rmcp::model::JsonObject;
use parking_lot::Mutex;
use serde_json::Value;

use super::progress::Progress;
use super::wire::Connection;
use crate::terminal::brief;

const MAX_OLD_BYTES: u64 = 4 << 20;
/// Each update carries all of a command's output that is shown, so that is its end, and they come no oftener than this.
const OUTPUT_BYTES: usize = 16_000;
const OUTPUT_EVERY: Duration = Duration::from_millis(100);
/// So many updates may come sooner than that, so that the last lines before a pause are shown.
const OUTPUT_BURST: u32 = 30;

pub struct Updates {
    pub connection: Connection,
    pub id: SessionId,
    folder: PathBuf,
    state: Mutex<State>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct State {
    /// This step's text so far.
    text: String,
    /// What each open call would do to a file.
    diffs: HashMap<String, Vec<ToolCallContent>>,
    output: String,
    /// When the updates so far would have been sent at the steady rate.
    output_due: Option<Instant>,
}

impl State {
    fn may_update(&mut self) -> bool {
        let now = Instant::now();
        let due = self.output_due.map_or(now, |due| due.max(now));
        let may = due < now + OUTPUT_EVERY * OUTPUT_BURST;
        self.output_due = Some(if may { due + OUTPUT_EVERY } else { due });
        may
    }
}

/// An editor reads text as Markdown, which a tool's or a file's is not.
fn fence(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

pub fn fenced(language: &str, text: &str) -> ToolCallContent {
    ContentBlock::from(fence(language, text)).into()
}

fn image(picture: &Picture) -> ContentBlock {
    ContentBlock::Image(ImageContent::new(picture.base64(), picture.media_type()))
}

fn text_of<'a>(arguments: &'a JsonObject, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| arguments.get(*key)?.as_str())
}

pub fn title(name: &str, arguments: &JsonObject) -> String {
    let subject = text_of(arguments, &["command", "pattern", "query", "path", "source", "name"]);
    brief(&format!("{name} {}", subject.unwrap_or_default()), 200)
}

fn kind(name: &str) -> ToolKind {
    match name.rsplit("__").next().unwrap_or(name) {
        "run_command" => ToolKind::Execute,
        "edit_file" | "write_file" | "replace_in_files" | "create_directory" | "copy_file" => ToolKind::Edit,
        "replace_text" | "replace_in_all_files" | "append_line" | "remove_line" | "create_file" => ToolKind::Edit,
        "copy_into_folder" | "duplicate_file" => ToolKind::Edit,
        "move_file" | "move_into_folder" | "rename_file" => ToolKind::Move,
        "delete_path" | "delete_file" => ToolKind::Delete,
        "grep_files" | "search_files" | "search_text" | "search_tools" => ToolKind::Search,
        name if name.starts_with("read_") || name.starts_with("list_") => ToolKind::Read,
        _ => ToolKind::Other,
    }
}

fn plan(steps: &[Step]) -> SessionUpdate {
    let entry = |step: &Step| {
        let (status, text) = match step.state {
            StepState::Done => (PlanEntryStatus::Completed, step.text.clone()),
            StepState::InProgress => (PlanEntryStatus::InProgress, step.text.clone()),
            StepState::Blocked => (PlanEntryStatus::Pending, format!("{} (blocked: {})", step.text, step.note)),
            _ => (PlanEntryStatus::Pending, step.text.clone()),
        };
        PlanEntry::new(text, PlanEntryPriority::Medium, status)
    };
    SessionUpdate::Plan(Plan::new(steps.iter().map(entry).collect()))
}

impl Updates {
    pub fn new(connection: Connection, id: SessionId, folder: PathBuf) -> Self {
        Self { connection, id, folder, state: Mutex::default(), progress: Mutex::default() }
    }

    /// If the editor has gone, the session is about to be closed.
    pub fn send(&self, update: SessionUpdate) {
        let _ = self.connection.send_notification(SessionNotification::new(self.id.clone(), update));
    }

    pub fn progress(&self, text: String, is_detail: bool) {
        self.progress.lock().show(text, is_detail).into_iter().for_each(|update| self.send(update));
    }

    pub fn end_progress(&self, is_done: bool) {
        let status = if is_done { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        self.progress.lock().end(status).into_iter().for_each(|update| self.send(update));
    }

    fn say(&self, text: impl Into<String>) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into().into())));
    }

    /// The host's own words, apart from the model's.
    pub fn note(&self, text: &str) {
        self.say(format!("\n\n{}\n\n", fence("", text)));
    }

    fn update(&self, id: &str, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_owned(), fields)));
    }

    fn path(&self, arguments: &JsonObject) -> Option<PathBuf> {
        Some(self.folder.join(plumbing::home::expand(text_of(arguments, &["path"])?)))
    }

    /// What a call that edits or writes a file is about to do, where its arguments show that.
    pub fn diffs(&self, name: &str, arguments: &JsonObject) -> Vec<ToolCallContent> {
        let Some(path) = self.path(arguments).filter(|_| kind(name) == ToolKind::Edit) else { return Vec::new() };
        if let Some(content) = text_of(arguments, &["content"]) {
            let is_small = path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_OLD_BYTES);
            let old = is_small.then(|| fs_server::plain_text_of(&std::fs::read(&path).ok()?)).flatten();
            // Without its old text, the file would look like a new one.
            if old.is_none() && path.exists() {
                return Vec::new();
            }
            let kept =
                old.as_deref().filter(|_| arguments.get("append") == Some(&Value::Bool(true))).unwrap_or_default();
            return vec![Diff::new(path, format!("{kept}{content}")).old_text(old).into()];
        }
        let piece = match (text_of(arguments, &["old"]), text_of(arguments, &["new"]), text_of(arguments, &["line"])) {
            (Some(old), Some(new), _) if arguments.get("all") != Some(&Value::Bool(true)) => Some((old, new)),
            (_, _, Some(line)) if name.ends_with("append_line") => Some(("", line)),
            _ => None,
        };
        if let Some((old, new)) = piece {
            return vec![Diff::new(path, new).old_text(old.to_owned()).into()];
        }
        let edits = arguments.get("edits").and_then(Value::as_array).into_iter().flatten();
        let diff = |edit: &Value| {
            let diff = Diff::new(&path, edit["newText"].as_str()?).old_text(edit["oldText"].as_str()?.to_owned());
            // A piece of text cannot show that it is replaced in many places.
            (edit["replaceAll"] != true).then(|| diff.into())
        };
        edits.map(diff).collect::<Option<_>>().unwrap_or_default()
    }

    fn call(&self, id: &str, name: &str, arguments: &JsonObject) {
        let locations = Vec::from_iter(self.path(arguments).map(ToolCallLocation::new));
        let call = ToolCall::new(id.to_owned(), title(name, arguments)).kind(kind(name)).locations(locations);
        self.send(SessionUpdate::ToolCall(call.raw_input(Value::from(arguments.clone()))));
    }

    fn end(&self, id: &str, is_error: bool, content: Vec<ToolCallContent>) {
        let status = if is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        self.update(id, ToolCallUpdateFields::new().status(status).content(content));
    }

    pub fn show(&self, event: Event) {
        let state = &mut *self.state.lock();
        if !matches!(event, Event::Progress { .. } | Event::Used(_)) {
            self.end_progress(true);
        }
        match event {
            Event::Progress { text, is_detail, .. } if state.diffs.is_empty() => self.progress(text, is_detail),
            // A call shows its own progress.
            Event::Progress { text, is_detail: false, .. } if state.diffs.len() == 1 && state.output.is_empty() => {
                if !state.may_update() {
                    return;
                }
                let fields =
                    ToolCallUpdateFields::new().status(ToolCallStatus::InProgress).content(vec![fenced("", &text)]);
                state.diffs.keys().for_each(|id| self.update(id, fields.clone()));
            }
            Event::Asking { .. } => state.text.clear(),
            Event::Text(text) => {
                state.text.push_str(&text);
                self.say(text);
            }
            Event::Reasoning(text) => self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))),
            Event::Retract if !std::mem::take(&mut state.text).is_empty() => self.note("That was not the answer."),
            Event::ToolCall { id, name, arguments, .. } => {
                self.call(&id, &name, &arguments);
                state.diffs.insert(id, self.diffs(&name, &arguments));
                state.output.clear();
            }
            Event::CommandOutput { id, text, .. } => {
                state.output.push_str(&text);
                state.output.drain(..state.output.ceil_char_boundary(state.output.len().saturating_sub(OUTPUT_BYTES)));
                if state.may_update() {
                    self.update(
                        &id,
                        ToolCallUpdateFields::new()
                            .status(ToolCallStatus::InProgress)
                            .content(vec![fenced("", &state.output)]),
                    );
                }
            }
            Event::ToolResult { id, is_error, text, pictures, diff, .. } => {
                let mut content = state.diffs.remove(&id).filter(|_| !is_error).unwrap_or_default();
                if content.is_empty() {
                    content.push(diff.map_or_else(|| fenced("", &text), |diff| fenced("diff", &diff)));
                }
                content.extend(pictures.iter().map(|picture| image(picture).into()));
                self.end(&id, is_error, content);
            }
            Event::Plan(steps) => self.send(plan(&steps)),
            Event::Notice { text, .. } => self.note(&text),
            _ => {}
        }
    }

    pub fn list_changes(&self, changes: &[FileChange]) {
        let lines: String = changes.iter().map(|change| format!("\n  {}", brief(&change.to_string(), 500))).collect();
        (!lines.is_empty()).then(|| self.note(&format!("Changed files:{lines}")));
    }

    pub fn finish(&self, outcome: &Outcome) {
        let streamed = std::mem::take(&mut *self.state.lock()).text;
        (outcome.answer.trim() != streamed.trim() && !outcome.answer.is_empty()).then(|| self.say(&outcome.answer));
        (outcome.lacks_change && outcome.expects_change).then(|| self.note("No files were changed."));
        self.list_changes(&outcome.changes);
        outcome.closing_lines().iter().for_each(|line| self.note(line));
    }

    /// Sends a stored conversation, as if it were happening.
    pub fn replay(&self, conversation: &Conversation) {
        for message in conversation.dialogue() {
            match &message {
                Message::User(_) => {
                    for block in message.pictures().map(image).chain([message.text().to_string().into()]) {
                        self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(block)));
                    }
                }
                Message::Assistant(turn) => {
                    (!turn.reasoning.is_empty()).then(|| self.show(Event::Reasoning(turn.reasoning.clone())));
                    (!turn.text.is_empty()).then(|| self.say(&turn.text));
                    turn.calls.iter().for_each(|call| self.call(&call.id, &call.name, &call.arguments));
                }
                Message::Tool { call_id, .. } => {
                    self.end(call_id, conversation.has_failed(call_id), vec![fenced("", &message.text())])
                }
                _ => {}
            }
        }
        conversation.plan().into_iter().for_each(|steps| self.send(plan(steps)));
    }
}
