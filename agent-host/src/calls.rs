//! The one path of every call: approve, record, run within a deadline, bound the result, record.

use std::sync::PoisonError;

use futures::StreamExt;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam, ResourceContents};
use mcp_core::{ClientError, HubTool};
use serde_json::Value;

use crate::approval::reads_only;
use crate::conversation::{Call, Change, Entry, page};
use crate::error::{Error, Result};
use crate::toolbox::{self, READ_RESULT, SEARCH_TOOLS};
use crate::turn::Turn;
use crate::{Approval, ApprovalRequest, Event, clip};

const MAX_PARALLEL: usize = 8;
const MAX_PAGE_BYTES: usize = 100_000;
const REPEATED: &str =
    "\n[You made this same call before, with the same result. Do not repeat it: answer, or try something else.]";

/// A result as text, and whether it is an error. Media is described, since the model reads only text.
pub(crate) fn text_of(result: Result<CallToolResult, ClientError>) -> (String, bool) {
    let result = match result {
        Ok(result) => result,
        Err(error) => return (error.to_string(), true),
    };
    let block = |block: &ContentBlock| match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.clone(),
            _ => "[binary content, which you cannot read]".to_owned(),
        },
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Image(image) => format!("[an image of type {}, which you cannot see]", image.mime_type),
        _ => "[audio or other content, which you cannot read]".to_owned(),
    };
    let text = result.content.iter().map(block).collect::<Vec<_>>().join("\n");
    let text = result.structured_content.filter(|_| text.is_empty()).map_or(text, |value| value.to_string());
    (text, result.is_error == Some(true))
}

impl Turn<'_> {
    /// Runs neighbouring read-only calls together, and every other call alone and in order.
    pub async fn run_calls(&mut self, calls: Vec<Call>) -> Result<()> {
        let tools = self.agent.tools();
        let tool_of = |call: &Call| tools.iter().find(|tool| tool.name == call.name);
        let together = |a: &Call, b: &Call| [a, b].iter().all(|call| tool_of(call).is_some_and(reads_only));
        let mut outcome = Ok(());
        for group in calls.chunk_by(together) {
            outcome = self.run_group(group, &tools, calls.len()).await;
            if outcome.is_err() {
                self.close_open_calls()?;
                break;
            }
        }
        outcome
    }

    async fn run_group(&mut self, group: &[Call], tools: &[HubTool], siblings: usize) -> Result<()> {
        let (agent, emit, cancel) = (self.agent, self.emit, self.cancel);
        // The results of one reply share a quarter of the context, at three bytes a token.
        let room = (agent.context_size() * 3 / 4 / siblings).clamp(200, MAX_PAGE_BYTES);
        let mut ready = Vec::new();
        for call in group {
            emit(Event::ToolCall { id: call.id.clone(), name: call.name.clone(), arguments: call.arguments.clone() });
            let Some(tool) = tools.iter().find(|tool| tool.name == call.name) else {
                let (text, is_error) = self.run_builtin(call, tools, room);
                self.record(call, text, is_error, usize::MAX, None)?;
                continue;
            };
            let noticed = self.conversation.repeats(call).iter().filter(|result| result.ends_with(REPEATED)).count();
            let refusal = match noticed > 0 && !reads_only(tool) {
                true => Some(format!("This call was not run again.{REPEATED}")),
                false => {
                    let refusal = cancel.run_until_cancelled(self.refusal(call, tool)).await.ok_or(Error::Cancelled)?;
                    refusal.inspect(|_| self.setback = Some(format!("its call of {} was refused", call.name)))
                }
            };
            match refusal {
                Some(why) => self.record(call, why, true, room, None)?,
                None => ready.push((call, tool)),
            }
        }
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let mut runs = Vec::new();
        for (call, tool) in ready {
            self.conversation.push(Entry::Started { id: call.id.clone() })?;
            let progress = move |progress: ProgressNotificationParam| {
                let done = progress
                    .total
                    .map_or(progress.progress.to_string(), |total| format!("{} of {total}", progress.progress));
                emit(Event::Progress { text: format!("{}: {}", call.name, progress.message.unwrap_or(done)) });
            };
            runs.push(async move { (call, tool, agent.hub.call_tool(tool, call.arguments.clone(), progress).await) });
        }
        let mut runs = futures::stream::iter(runs).buffer_unordered(MAX_PARALLEL);
        while let Some((call, tool, result)) = cancel.run_until_cancelled(runs.next()).await.ok_or(Error::Cancelled)? {
            let id = result.as_ref().ok().and_then(|result| result.meta.as_ref()?.get(fs_server::CHANGE_ID)?.as_str());
            let change = id.map(|id| Change { server: tool.server.clone(), id: id.to_owned() });
            let (mut text, is_error) = text_of(result);
            if !reads_only(tool) {
                self.setback = is_error.then(|| format!("its call of {} failed: {}", call.name, clip(&text, 250)));
            }
            if self.conversation.repeats(call).first().is_some_and(|last| last.trim_end_matches(REPEATED) == text) {
                // The model has the result already.
                text = if text.len() > room { text } else { text + REPEATED };
                self.notice(format!("the model repeated a call of {}", call.name));
            }
            let room = if text.ends_with(REPEATED) { usize::MAX } else { room };
            self.record(call, text, is_error, room, change)?;
        }
        Ok(())
    }

    fn run_builtin(&mut self, call: &Call, tools: &[HubTool], room: usize) -> (String, bool) {
        let text = |key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
        match call.name.as_str() {
            SEARCH_TOOLS => {
                let allowed: Vec<_> = tools.iter().filter(|tool| !self.agent.rules.denies(tool)).cloned().collect();
                let found = toolbox::search(&allowed, text("query"));
                toolbox::pick(self.conversation, &found);
                let offered = self.request().tools;
                let lines = offered.iter().filter(|tool| found.iter().any(|found| found.name == tool.name));
                let lines: String =
                    lines.map(|tool| format!("\n- {}: {}", tool.name, clip(&tool.description, 150))).collect();
                (
                    if lines.is_empty() {
                        "No tool matches. Try other words.".to_owned()
                    } else {
                        format!("You can now call:{lines}")
                    },
                    false,
                )
            }
            READ_RESULT => {
                let offset = call.arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
                match self.conversation.result(text("id")) {
                    Some(whole) if offset < whole.len() => (page(text("id"), whole, offset, offset + room), false),
                    Some(whole) => (format!("offset is past the end: the result has {} bytes.", whole.len()), true),
                    None => ("There is no result with that id.".to_owned(), true),
                }
            }
            name => (format!("The tool {name} is no longer available."), true),
        }
    }

    /// Why the call may not run, if it may not.
    async fn refusal(&self, call: &Call, tool: &HubTool) -> Option<String> {
        let (agent, key) = (self.agent, (tool.server.clone(), tool.tool.name.to_string()));
        let approved = || agent.approved.lock().unwrap_or_else(PoisonError::into_inner);
        if agent.rules.denies(tool) {
            return Some("This call was refused: the user's settings deny this tool.".into());
        } else if agent.rules.allows(tool) || approved().contains(&key) {
            return None;
        }
        let Some(approver) = &agent.approver else {
            return Some(
                "This call was refused: it needs the user's approval, and nobody can be asked. Say so in your answer."
                    .into(),
            );
        };
        let diff = crate::preview::diff(&agent.hub, tool, &call.arguments).await;
        let request = ApprovalRequest {
            id: call.id.clone(),
            server: tool.server.clone(),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            diff,
        };
        match approver.approve(request).await {
            Approval::Once => None,
            Approval::Always => {
                approved().insert(key);
                None
            }
            Approval::Deny(why) if why.is_empty() => Some("The user refused this call.".into()),
            Approval::Deny(why) => Some(format!("The user refused this call, and said: {why}")),
        }
    }

    fn record(&mut self, call: &Call, text: String, is_error: bool, room: usize, change: Option<Change>) -> Result<()> {
        let (id, shown) = (call.id.clone(), room.min(text.len()));
        let event = Event::ToolResult { id: id.clone(), is_error, text: page(&id, &text, 0, shown) };
        self.conversation.push(Entry::Result { id, text, is_error, shown, change })?;
        (self.emit)(event);
        Ok(())
    }

    /// Gives each call that has no result one, since a history with an open call is not valid.
    pub fn close_open_calls(&mut self) -> Result<()> {
        self.close(self.conversation.open_calls())
    }

    pub fn close(&mut self, calls: Vec<(Call, bool)>) -> Result<()> {
        calls.into_iter().try_for_each(|(call, started)| {
            let text = match started {
                true => {
                    "This call was interrupted. It may or may not have taken effect, so check before you repeat it."
                }
                false => "This call was not run, because the user interrupted.",
            };
            self.record(&call, text.to_owned(), true, usize::MAX, None)
        })
    }
}
