//! Getting past a mistake: advice on a miss, a bar on repeats, and one question to an answer that comes too soon.
//!
//! Nothing here names another file for a change to go to, and each question leaves the model free to say no.

use fs_server::host::{Inspection, Question};
use llm_backend::{Reply, Tool, ToolChoice};
use mcp_core::HubTool;
use serde_json::{Value, json};

use super::{Help, Kit, intent};
use crate::approval::reads_only;
use crate::calls::Target;
use crate::changes::Ledger;
use crate::conversation::{Call, Entry};
use crate::files::Files;
use crate::results::{Output, Sequel};
use crate::toolbox::builtin;
use crate::turn::Turn;

const REPEATED: &str =
    "\n[You made this same call before, with the same result. Do not repeat it: answer, or try something else.]";

const NO_CHANGE: &str = "Nothing has changed, since no tool was called to do it.";
const DECLINE: &str = "decline";

/// What has gone wrong with the current request.
#[derive(Default)]
pub(crate) struct Recovery {
    /// What the next reply must be: an answer if the model is going in circles, a call if it has only claimed a change.
    pub next_choice: ToolChoice,
    /// Whether some file's text matched the request.
    pub has_passages: bool,
    pub was_forbidden: bool,
    /// The model has been told that a file which the request names is not there.
    pub knows_of_absence: bool,
    /// The last call named a missing path, and others were suggested.
    pub has_lead: bool,
    has_objected: bool,
    /// The ledger's activity when work on the request began.
    activity: usize,
}

impl Recovery {
    pub fn starting_from(ledger: &Ledger) -> Self {
        Self { activity: ledger.activity(), ..Self::default() }
    }
}

/// The paths to suggest in place of a missing one. For a change, only a file of the very same name can be meant.
pub(super) fn suggestions(missing: &Inspection, is_change: bool) -> &[String] {
    if is_change || !missing.same_name.is_empty() { &missing.same_name } else { &missing.nearest }
}

/// Whether `call` may rest on `earlier`. The same work on another file does not.
fn may_need(call: &Call, earlier: &Call) -> bool {
    call.name != earlier.name
        || ["path", "source"].iter().all(|key| call.arguments.get(*key) == earlier.arguments.get(*key))
}

impl Turn<'_> {
    /// Whether nothing has been changed for the current request.
    pub fn is_idle(&self) -> bool {
        self.ledger.activity() == self.recovery.activity
    }

    fn is_guided(&self) -> bool {
        self.agent.is_local() && self.agent.gives(Help::Recovery)
    }

    /// The answer to a call that is not run: a repeat, or a change that follows a failure in the same reply.
    pub fn barred(&mut self, call: &Call, tools: &[HubTool]) -> Option<Output> {
        let is_kit_write = Kit::of(self.agent).is_some_and(|kit| kit.writes(&call.name));
        if is_kit_write && self.is_guided() && self.conversation.failures().iter().any(|failed| may_need(call, failed))
        {
            return Some(Output::error("This call was not run, because of the result before it."));
        }
        let earlier = self.conversation.repeats(call);
        let first = earlier.last()?;
        let writes = is_kit_write
            || call.name == crate::toolbox::USE_TOOL
            || tools.iter().any(|tool| tool.name == call.name && !reads_only(tool));
        let is_barred = (writes && earlier.windows(2).any(|pair| pair[0] == pair[1]))
            || (self.is_guided() && (first.is_error || is_kit_write));
        if !is_barred {
            return None;
        }
        let why = if first.is_error { "it has just failed" } else { "it is done" };
        if self.is_guided() && earlier.len() > 1 {
            self.recovery.next_choice = ToolChoice::Answer;
        }
        Some(Output { advice: REPEATED.to_owned(), ..Output::error(format!("This call was not run again: {why}.")) })
    }

    /// Acts on what should follow a call that the kit has answered.
    pub fn expect(&mut self, output: &mut Output) {
        match output.sequel {
            Sequel::Correction if self.agent.is_embedded() && self.is_guided() && !self.recovery.has_objected => {
                self.recovery.has_objected = true;
                self.recovery.next_choice = ToolChoice::Required;
                output.advice = format!("\nIf none fits, call {DECLINE} with the reason.");
            }
            Sequel::Question => {
                self.recovery.has_objected = true;
                output.advice = "\nIf the request does not say which, ask the user.".to_owned();
            }
            Sequel::Correction | Sequel::Anything => {}
        }
    }

    /// Adds to a result what may help the model on.
    pub async fn advise(&mut self, call: &Call, target: &Target, output: &mut Output) {
        self.recovery.has_lead = false;
        let earlier = self.conversation.repeats(call);
        if earlier.first().is_some_and(|last| last.text == output.text) {
            // Another server's tool may be asked again and again until its job ends.
            if self.is_guided() && target.files.is_some() && earlier.len() > 1 {
                self.recovery.next_choice = ToolChoice::Answer;
            }
            output.advice = REPEATED.to_owned();
            self.notice(format!("the model repeated a call of {}", call.name));
        } else if !output.is_error
            && target.is_from_kit
            && self.is_guided()
            && let Some(kit) = Kit::of(self.agent)
        {
            output.advice = kit.leftovers(call, self.conversation.request()).await.unwrap_or_default();
        } else if output.is_error
            && self.agent.gives(Help::Recovery)
            && let Some(files) = target.files.as_ref().filter(|files| files.shows_names())
            && let Some(missing) = target.places.first().filter(|place| place.kind.is_none())
            && let Some(missing) = files.inspect(Question::about(&missing.path).with_nearest()).await
            && let paths @ [_, ..] = suggestions(&missing, !reads_only(&target.tool))
        {
            output.advice = format!("\n[These exist: {}]", paths.join(", "));
            self.recovery.has_lead = !missing.same_name.is_empty();
        }
    }

    /// What to tell a model whose `answer` to `request` has come too soon. It is told once.
    pub fn objection(&mut self, request: &str, answer: &str) -> Option<String> {
        let Recovery { has_objected, was_forbidden, has_lead, knows_of_absence, has_passages, .. } = self.recovery;
        let servers = Files::all(self.agent);
        if has_objected || was_forbidden || servers.is_empty() || !self.agent.gives(Help::Recovery) {
            return None;
        }
        let since = &self.conversation.entries[self.conversation.turn_start()..];
        let has_called = since.iter().any(|entry| matches!(entry, Entry::Result { .. }));
        let is_embedded = self.agent.is_embedded();
        let declines = intent::declines(answer);
        let claims = intent::claims_change(answer);
        // Where the words of a request are unclear, a model that reports a change to a file has taken it to ask for one.
        let is_taken_so = is_embedded && claims && intent::names_a_file(answer) && !intent::only_asks(request);
        let lacks_change = self.is_idle()
            && (intent::asks_for_change(request) || is_taken_so)
            && servers.iter().any(|files| files.tool("edit_file").is_some());
        // A small model often says what the file is to hold, and takes that for the deed.
        let only_talks = is_embedded && intent::names_a_file(request) && !declines && !answer.contains(['?', '？']);
        let is_about_files =
            has_passages || has_called || intent::names_a_file(request) || intent::names_a_file(answer);
        let text = if lacks_change && ((claims && is_about_files) || only_talks) {
            let uses = Kit::of(self.agent).map(|kit| kit.uses()).unwrap_or_default();
            let request = crate::clip(request, 500);
            // A model that says that it has made a change knows which. Left to choose, it would only say so again.
            if is_embedded && claims {
                self.recovery.next_choice = ToolChoice::Required;
                format!("{NO_CHANGE}{uses}\n- If it cannot be done, call {DECLINE} with the reason.\n\n{request}")
            } else {
                format!("{NO_CHANGE}{uses}\nIf I asked for no change, or it cannot be made, just answer.\n\n{request}")
            }
        } else if is_embedded && self.is_idle() && intent::only_reports(answer) && intent::only_asks(request) {
            format!("That is not an answer. Answer in a sentence.\n\n{}", crate::clip(request, 500))
        } else if has_lead && declines {
            "A file of that name exists in another folder, as the result shows. Use it if it is the one that I meant."
                .into()
        } else if is_embedded && declines && !has_called && !knows_of_absence && intent::only_asks(request) {
            "You have not looked yet. If my files could hold this, use a tool to find it. Otherwise answer again."
                .into()
        } else {
            return None;
        };
        self.recovery.has_objected = true;
        Some(text)
    }
}

/// The way out for a model that is made to call a tool.
pub(crate) fn decline_tool() -> Tool {
    let schema = json!({"type": "object", "properties": {"reason": {"type": "string"}}, "required": ["reason"]});
    builtin(DECLINE, "Say that the request cannot be done.", schema)
}

/// A reply that takes that way out is an answer.
pub(crate) fn unwrap_decline(reply: &mut Reply) {
    if let Some(call) = reply.calls.iter().find(|call| call.name == DECLINE) {
        reply.text = call.arguments.get("reason").and_then(Value::as_str).unwrap_or_default().to_owned();
        reply.calls.clear();
    }
}
