//! The one path of every call: resolve, approve, record, run within a deadline, bound the result, record.

use fs_server::host::Question;
use futures::StreamExt;
use llm_backend::ToolCall;
use mcp_core::HubTool;
use mcp_core::rmcp::model::{JsonObject, ProgressNotificationParam};
use plumbing::text::clip;
use serde_json::Value;

use crate::conversation::OpenCall;
use crate::entry::{Change, Entry, page};
use crate::error::{Error, Result};
use crate::files::{Files, paths_in};
use crate::help::Kit;
use crate::output::Output;
use crate::own_tools::{LOAD_SKILL, READ_RESULT, RUN_COMMAND, SEARCH_TOOLS, USE_TOOL};
use crate::target::{Resolved, Target};
use crate::turn::Turn;
use crate::watching::caution;
use crate::{Event, Failure, Shell};

const MAX_PARALLEL: usize = 8;
const MAX_PAGE_BYTES: usize = 100_000;
const BYTES_PER_TOKEN: usize = 3;

/// What is noted with a result.
struct Kept {
    /// How much of its text the model is shown at first.
    bytes: usize,
    change: Option<Change>,
}

impl Turn<'_> {
    /// Runs neighbouring read-only calls together, and every other call alone and in order.
    pub async fn run_calls(&mut self, calls: Vec<ToolCall>) -> Result<()> {
        let tools = self.setup.tools();
        let tool_of = |call: &ToolCall| tools.iter().find(|tool| tool.name == call.name);
        let together =
            |a: &ToolCall, b: &ToolCall| [a, b].iter().all(|call| tool_of(call).is_some_and(HubTool::reads_only));
        // The results of one reply share a quarter of the context.
        let room = (self.setup.context_size() * BYTES_PER_TOKEN / 4 / calls.len().max(1)).clamp(200, MAX_PAGE_BYTES);
        for group in calls.chunk_by(together) {
            let outcome = match (group, self.setup.shell()) {
                ([call], Some(shell)) if call.name == RUN_COMMAND => self.run_own(shell, call, &tools, room).await,
                _ => self.run_group(group, &tools, room).await,
            };
            if let Err(error) = outcome {
                self.close_open_calls()?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// A command, which goes to no server.
    async fn run_own(&mut self, shell: &Shell, call: &ToolCall, tools: &[HubTool], room: usize) -> Result<()> {
        (self.emit)(Event::ToolCall {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
        });
        let output = match self.barred(call, tools) {
            Some(output) => output,
            None => self.run_command(shell, call, room).await?,
        };
        self.record_whole(call, output)?;
        if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    async fn run_group(&mut self, group: &[ToolCall], tools: &[HubTool], room: usize) -> Result<()> {
        let Self { setup, emit, cancel, .. } = *self;
        let mut ready = Vec::new();
        for call in group {
            match cancel.run_until_cancelled(self.admit(call, tools, room)).await.ok_or(Error::Cancelled)? {
                Resolved::Send(target) => ready.push((call, target)),
                Resolved::Answer(output) if call.name == LOAD_SKILL => {
                    self.record(call, output, Kept { bytes: room, change: None })?
                }
                Resolved::Answer(output) => self.record_whole(call, output)?,
            }
        }
        // A call that can change something is alone in its group.
        let mut watching = None;
        if let Some((call, target)) = ready.iter().find(|(_, target)| target.is_untracked()) {
            let started = self.start_watching().await;
            if setup.watch.is_some() && !cancel.is_cancelled() {
                self.warn_before(&target.tool.name, caution(&started));
            }
            watching = started.ok().map(|watching| (watching, *call, target.tool.name.clone()));
        }
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        self.save().await?;
        for (call, target) in &ready {
            let untracked = target.is_untracked().then(|| target.tool.name.clone());
            self.conversation.push(Entry::Started { id: call.id.clone(), untracked })?;
        }
        self.save().await?;
        let mut runs = Vec::new();
        for (call, target) in ready {
            if !target.tool.reads_only() {
                self.ledger.open();
            }
            let progress = move |progress: ProgressNotificationParam| {
                let done = progress
                    .total
                    .map_or(progress.progress.to_string(), |total| format!("{} of {total}", progress.progress));
                emit(Event::Progress { text: format!("{}: {}", call.name, progress.message.unwrap_or(done)) });
            };
            runs.push(async move {
                let result = setup.hub.call_tool(&target.tool, target.arguments.clone(), progress).await;
                let output = Output::of(&target.tool.name, result).await;
                (call, target, output)
            });
        }
        let mut runs = futures::stream::iter(runs).buffer_unordered(MAX_PARALLEL);
        loop {
            let next = cancel.run_until_cancelled(runs.next()).await;
            // An fs-server that is not trusted has a journal all the same.
            let is_journaled = matches!(&next, Some(Some((_, _, output))) if output.details.change_id.is_some());
            let changes = match watching.take().filter(|_| !is_journaled) {
                Some((watching, call, tool)) => self.stop_watching(watching, &call.id, &tool).await?,
                None => None,
            };
            let changes = changes.filter(|changes| !changes.is_empty());
            match next {
                Some(Some((call, target, mut output))) => {
                    output.details.changes = changes.unwrap_or(output.details.changes);
                    self.conclude(call, &target, output, room).await?;
                }
                Some(None) => return Ok(()),
                None => {
                    self.ledger.take_in(changes);
                    return Err(Error::Cancelled);
                }
            }
        }
    }

    /// Announces the call, and decides whether it goes to a server.
    async fn admit(&mut self, call: &ToolCall, tools: &[HubTool], room: usize) -> Resolved {
        let emit = self.emit;
        let announce = |name: &str, arguments: &JsonObject| {
            emit(Event::ToolCall { id: call.id.clone(), name: name.to_owned(), arguments: arguments.clone() })
        };
        let resolved = match self.barred(call, tools) {
            Some(output) => Resolved::Answer(output),
            None => self.resolve(call, tools, room).await,
        };
        let Resolved::Send(mut target) = resolved else {
            announce(&call.name, &call.arguments);
            return resolved;
        };
        announce(&target.tool.name, &target.arguments);
        target.files = Files::of(self.setup, &target.tool);
        if let Some(files) = &target.files {
            self.ledger.was_tried |= !target.tool.reads_only();
            for path in paths_in(&target.arguments) {
                target.places.extend(files.inspect(Question::about(path)).await);
            }
        }
        match self.refusal(call, &target).await {
            None => Resolved::Send(target),
            Some(refusal) => {
                self.setback = Some(format!("its call of {} was refused", call.name));
                if !target.tool.reads_only() {
                    self.refused.push((subjects(&target), call.name.clone()));
                }
                self.recovery.was_forbidden |= refusal.failure == Some(Failure::Forbidden);
                Resolved::Answer(refusal)
            }
        }
    }

    async fn resolve(&mut self, call: &ToolCall, tools: &[HubTool], room: usize) -> Resolved {
        if let Some(kit) = Kit::of(self.setup).filter(|kit| kit.has(&call.name)) {
            let mut resolved = kit.resolve(call, self.conversation.request()).await;
            if let Resolved::Answer(output @ Output { failure: Some(_), .. }) = &mut resolved
                && kit.writes(&call.name)
            {
                self.ledger.was_tried = true;
                self.setback = Some(failure(call, &output.text));
                self.expect(output);
            }
            return resolved;
        }
        if let Some(tool) = tools.iter().find(|tool| tool.name == call.name) {
            return Resolved::send(tool, call.arguments.clone());
        }
        let text = |key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
        Resolved::Answer(match call.name.as_str() {
            USE_TOOL => return self.use_tool(text("name"), text("arguments")),
            LOAD_SKILL if self.setup.offers_skills() => self.setup.project.load_skill(text("name"), text("file")),
            SEARCH_TOOLS => self.search_tools(text("query")),
            READ_RESULT => {
                let offset = call.arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
                self.read_result(text("id"), offset, room)
            }
            name => Output::impossible(format!("The tool {name} is no longer available.")),
        })
    }

    fn read_result(&mut self, id: &str, offset: usize, room: usize) -> Output {
        let Some(whole) = self.conversation.result(id) else {
            return Output::impossible("There is no result with that id.");
        };
        if offset >= whole.len() {
            return Output::impossible(format!("offset is past the end: the result has {} bytes.", whole.len()));
        }
        let output = Output::text(page(id, whole, offset, offset + room));
        if whole.len() <= offset + room {
            self.note_read_to_end(id);
        }
        output
    }

    /// Takes in a server's result.
    async fn conclude(&mut self, call: &ToolCall, target: &Target, mut output: Output, mut room: usize) -> Result<()> {
        if !target.tool.reads_only() {
            self.ledger.close(target, &output);
            self.setback = output.is_error().then(|| failure(call, &output.text));
            if output.failure == Some(Failure::Tool { file_error: Some(fs_server::ErrorKind::Denied) }) {
                self.refused.push((subjects(target), call.name.clone()));
            }
            self.refused.retain(|(refused, _)| output.is_error() || *refused != subjects(target));
        }
        output.limit_pictures(room / BYTES_PER_TOKEN);
        if target.is_from_kit {
            room = Kit::shorten(target, &mut output, room);
        }
        if !output.is_error() {
            self.note_shown(&call.id, target, &output, room);
        }
        // The result stands even if the user will not wait for advice on it.
        let cancel = self.cancel;
        cancel.run_until_cancelled(self.advise(call, target, &mut output)).await;
        let change = output.details.change_id.take().map(|id| Change { server: target.tool.server.clone(), id });
        self.record(call, output, Kept { bytes: room, change })
    }

    fn record_whole(&mut self, call: &ToolCall, output: Output) -> Result<()> {
        let kept = Kept { bytes: output.text.len(), change: None };
        self.record(call, output, kept)
    }

    fn record(&mut self, call: &ToolCall, output: Output, Kept { bytes, change }: Kept) -> Result<()> {
        let Output { text, pictures, failure, advice, details, .. } = output;
        let id = call.id.clone();
        let shown = bytes.min(text.len());
        let event = Event::ToolResult {
            id: id.clone(),
            is_error: failure.is_some(),
            failure,
            text: page(&id, &text, 0, shown) + &advice,
            pictures: pictures.clone(),
            diff: details.diff.map(|diff| diff.text),
        };
        self.conversation.push(Entry::Result { id, text, pictures, failure, shown, advice, change })?;
        (self.emit)(event);
        Ok(())
    }

    /// Gives each call that has no result one, since a history with an open call is not valid.
    pub fn close_open_calls(&mut self) -> Result<()> {
        self.close(self.conversation.open_calls())
    }

    pub fn close(&mut self, calls: Vec<OpenCall>) -> Result<()> {
        for OpenCall { call, has_started } in calls {
            let output = if has_started {
                let text =
                    "This call was interrupted. It may or may not have taken effect, so check before you repeat it.";
                Output::failed(Failure::Interrupted, text)
            } else {
                Output::failed(Failure::NotRun, "This call was not run, because the user interrupted.")
            };
            self.record_whole(&call, output)?;
        }
        Ok(())
    }
}

/// What a call changes: its paths, or if it has none, whatever its tool and arguments say.
fn subjects(target: &Target) -> Vec<String> {
    let mut paths: Vec<_> = target.places.iter().map(|place| place.path.clone()).collect();
    if paths.is_empty() {
        paths.extend(paths_in(&target.arguments).into_iter().map(str::to_owned));
    }
    if paths.is_empty() {
        vec![target.tool.name.clone(), Value::from(target.arguments.clone()).to_string()]
    } else {
        paths
    }
}

fn failure(call: &ToolCall, why: &str) -> String {
    format!("its call of {} failed: {}", call.name, clip(why, 250))
}
