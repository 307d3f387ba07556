//! The one path of every call: resolve, approve, record, run within a deadline, bound the result, record.

use fs_server::host::{Inspection, Question};
use futures::StreamExt;
use mcp_core::HubTool;
use mcp_core::rmcp::model::{JsonObject, ProgressNotificationParam};
use serde_json::Value;

use crate::approval::reads_only;
use crate::conversation::{Call, Change, Entry, page};
use crate::error::{Error, Result};
use crate::files::{Files, paths_in};
use crate::guard::Refusal;
use crate::help::Kit;
use crate::results::Output;
use crate::toolbox::{READ_RESULT, SEARCH_TOOLS, USE_TOOL};
use crate::turn::Turn;
use crate::{Event, clip};

const MAX_PARALLEL: usize = 8;
const MAX_PAGE_BYTES: usize = 100_000;

/// The call that goes to a server. It differs from the model's where that used the kit or `use_tool`.
pub(crate) struct Target {
    pub tool: HubTool,
    pub arguments: JsonObject,
    /// Its server, if that is fs-server.
    pub files: Option<Files>,
    /// What fs-server has at the paths that it names.
    pub places: Vec<Inspection>,
    /// Whether the kit made it, and so shortens its result.
    pub is_from_kit: bool,
}

/// What a model's call comes to.
pub(crate) enum Resolved {
    Send(Box<Target>),
    Answer(Output),
}

impl Resolved {
    pub fn send(tool: &HubTool, arguments: JsonObject) -> Self {
        Self::Send(Box::new(Target {
            tool: tool.clone(),
            arguments,
            files: None,
            places: Vec::new(),
            is_from_kit: false,
        }))
    }
}

impl Turn<'_> {
    /// Runs neighbouring read-only calls together, and every other call alone and in order.
    pub async fn run_calls(&mut self, calls: Vec<Call>) -> Result<()> {
        let tools = self.agent.tools();
        let tool_of = |call: &Call| tools.iter().find(|tool| tool.name == call.name);
        let together = |a: &Call, b: &Call| [a, b].iter().all(|call| tool_of(call).is_some_and(reads_only));
        // The results of one reply share a quarter of the context, at three bytes a token.
        let room = (self.agent.context_size() * 3 / 4 / calls.len().max(1)).clamp(200, MAX_PAGE_BYTES);
        for group in calls.chunk_by(together) {
            if let Err(error) = self.run_group(group, &tools, room).await {
                self.close_open_calls()?;
                return Err(error);
            }
        }
        Ok(())
    }

    async fn run_group(&mut self, group: &[Call], tools: &[HubTool], room: usize) -> Result<()> {
        let Self { agent, emit, cancel, .. } = *self;
        let mut ready = Vec::new();
        for call in group {
            match cancel.run_until_cancelled(self.admit(call, tools, room)).await.ok_or(Error::Cancelled)? {
                Resolved::Send(target) => ready.push((call, target)),
                Resolved::Answer(output) => self.record_whole(call, output)?,
            }
        }
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let mut runs = Vec::new();
        for (call, target) in ready {
            self.conversation.push(Entry::Started { id: call.id.clone() })?;
            if !reads_only(&target.tool) {
                self.ledger.open();
            }
            let progress = move |progress: ProgressNotificationParam| {
                let done = progress
                    .total
                    .map_or(progress.progress.to_string(), |total| format!("{} of {total}", progress.progress));
                emit(Event::Progress { text: format!("{}: {}", call.name, progress.message.unwrap_or(done)) });
            };
            runs.push(async move {
                let result = agent.hub.call_tool(&target.tool, target.arguments.clone(), progress).await;
                (call, target, Output::from(result))
            });
        }
        let mut runs = futures::stream::iter(runs).buffer_unordered(MAX_PARALLEL);
        while let Some((call, target, output)) =
            cancel.run_until_cancelled(runs.next()).await.ok_or(Error::Cancelled)?
        {
            self.conclude(call, &target, output, room).await?;
        }
        Ok(())
    }

    /// Announces the call, and decides whether it goes to a server.
    async fn admit(&mut self, call: &Call, tools: &[HubTool], room: usize) -> Resolved {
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
        target.files = Files::of(self.agent, &target.tool);
        if let Some(files) = &target.files {
            self.ledger.was_tried |= !reads_only(&target.tool);
            for path in paths_in(&target.arguments) {
                target.places.extend(files.inspect(Question::about(path)).await);
            }
        }
        match self.refusal(call, &target).await {
            None => Resolved::Send(target),
            Some(refusal) => {
                self.setback = Some(format!("its call of {} was refused", call.name));
                self.recovery.was_forbidden |= matches!(refusal, Refusal::Forbidden(_));
                let (Refusal::Forbidden(why) | Refusal::Premature(why)) = refusal;
                Resolved::Answer(Output::error(why))
            }
        }
    }

    async fn resolve(&mut self, call: &Call, tools: &[HubTool], room: usize) -> Resolved {
        if let Some(kit) = Kit::of(self.agent).filter(|kit| kit.has(&call.name)) {
            let mut resolved = kit.resolve(call, self.conversation.request()).await;
            if let Resolved::Answer(output @ Output { is_error: true, .. }) = &mut resolved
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
            SEARCH_TOOLS => self.search_tools(text("query")),
            READ_RESULT => {
                let offset = call.arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
                if self
                    .conversation
                    .result(text("id"))
                    .is_some_and(|whole| offset < whole.len() && whole.len() <= offset + room)
                {
                    self.note_read_to_end(text("id"));
                }
                match self.conversation.result(text("id")) {
                    Some(whole) if offset < whole.len() => Output::text(page(text("id"), whole, offset, offset + room)),
                    Some(whole) => {
                        Output::error(format!("offset is past the end: the result has {} bytes.", whole.len()))
                    }
                    None => Output::error("There is no result with that id."),
                }
            }
            name => Output::error(format!("The tool {name} is no longer available.")),
        })
    }

    /// Takes in a server's result.
    async fn conclude(&mut self, call: &Call, target: &Target, mut output: Output, mut room: usize) -> Result<()> {
        if !reads_only(&target.tool) {
            self.ledger.close(target, &output);
            self.setback = output.is_error.then(|| failure(call, &output.text));
        }
        if target.is_from_kit {
            room = Kit::shorten(target, &mut output, room);
        }
        if !output.is_error {
            self.note_shown(&call.id, target, &output, room);
        }
        // The result stands even if the user will not wait for advice on it.
        let cancel = self.cancel;
        cancel.run_until_cancelled(self.advise(call, target, &mut output)).await;
        let change = output.change_id.take().map(|id| Change { server: target.tool.server.clone(), id });
        self.record(call, output, room, change)
    }

    fn record_whole(&mut self, call: &Call, output: Output) -> Result<()> {
        let room = output.text.len();
        self.record(call, output, room, None)
    }

    fn record(&mut self, call: &Call, output: Output, room: usize, change: Option<Change>) -> Result<()> {
        let Output { text, is_error, advice, .. } = output;
        let id = call.id.clone();
        let shown = room.min(text.len());
        let event = Event::ToolResult { id: id.clone(), is_error, text: page(&id, &text, 0, shown) + &advice };
        self.conversation.push(Entry::Result { id, text, is_error, shown, advice, change })?;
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
            self.record_whole(&call, Output::error(text))
        })
    }
}

fn failure(call: &Call, why: &str) -> String {
    format!("its call of {} failed: {}", call.name, clip(why, 250))
}
