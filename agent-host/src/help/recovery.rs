//! Getting past a mistake: advice on a miss, and a bar on repeats.
//!
//! Nothing here names another file for a change to go to.

use fs_server::host::Question;
use llm_backend::ToolChoice;
use mcp_core::HubTool;

use super::{Help, Kit};
use crate::Failure;
use crate::files::suggestions;
use crate::output::{Output, Sequel};
use crate::own_tools::{DECLINE, RUN_COMMAND, USE_TOOL};
use crate::target::Target;
use crate::turn::Turn;
use llm_backend::ToolCall;

const REPEATED: &str =
    "\n[You made this same call before, with the same result. Do not repeat it: answer, or try something else.]";

/// Whether `call` may rest on `earlier`. The same work on another file does not.
fn may_need(call: &ToolCall, earlier: &ToolCall) -> bool {
    call.name != earlier.name
        || ["path", "source"].iter().all(|key| call.arguments.get(*key) == earlier.arguments.get(*key))
}

impl Turn<'_> {
    /// The answer to a call that is not run: a repeat, or a change that follows a failure in the same reply.
    pub fn barred(&mut self, call: &ToolCall, tools: &[HubTool]) -> Option<Output> {
        let is_kit_write = Kit::of(self.setup).is_some_and(|kit| kit.writes(&call.name));
        if is_kit_write && self.is_guided() && self.conversation.failures().iter().any(|failed| may_need(call, failed))
        {
            return Some(Output::failed(Failure::Barred, "This call was not run, because of the result before it."));
        }
        let earlier = self.conversation.repeats(call);
        let first = earlier.last()?;
        let writes = is_kit_write
            || [USE_TOOL, RUN_COMMAND].contains(&&*call.name)
            || tools.iter().any(|tool| tool.name == call.name && !tool.reads_only());
        let is_barred = (writes && earlier.windows(2).any(|pair| pair[0] == pair[1]))
            || (self.is_guided() && (first.is_error || is_kit_write));
        if !is_barred {
            return None;
        }
        let why = if first.is_error { "it has just failed" } else { "it is done" };
        if self.is_guided() && earlier.len() > 1 {
            self.recovery.next_choice = ToolChoice::Answer;
        }
        Some(Output {
            advice: REPEATED.to_owned(),
            ..Output::failed(Failure::Barred, format!("This call was not run again: {why}."))
        })
    }

    /// Acts on what should follow a call that the kit has answered.
    pub fn expect(&mut self, output: &mut Output) {
        match output.sequel {
            Sequel::Correction if self.setup.is_embedded() && self.is_guided() && !self.recovery.has_objected => {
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
    pub async fn advise(&mut self, call: &ToolCall, target: &Target, output: &mut Output) {
        self.recovery.has_lead = false;
        let earlier = self.conversation.repeats(call);
        if earlier.first().is_some_and(|last| last.text == output.text && last.pictures == output.pictures) {
            // Another server's tool may be asked again and again until its job ends.
            if self.is_guided() && target.files.is_some() && earlier.len() > 1 {
                self.recovery.next_choice = ToolChoice::Answer;
            }
            output.advice = REPEATED.to_owned();
            self.notice(format!("the model repeated a call of {}", call.name));
        } else if !output.is_error()
            && target.is_from_kit
            && self.is_guided()
            && let Some(kit) = Kit::of(self.setup)
        {
            output.advice = kit.leftovers(call, self.conversation.request()).await.unwrap_or_default();
        } else if output.is_error()
            && self.setup.gives(Help::Recovery)
            && let Some(files) = target.files.as_ref().filter(|files| files.shows_names())
            && let Some(missing) = target.places.first().filter(|place| place.kind.is_none())
            && let Some(missing) = files.inspect(Question::about(&missing.path).with_nearest()).await
            && let paths @ [_, ..] = suggestions(&missing, !target.tool.reads_only())
        {
            output.advice = format!("\n[These exist: {}]", paths.join(", "));
            self.recovery.has_lead = !missing.same_name.is_empty();
        }
    }
}
