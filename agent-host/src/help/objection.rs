//! One question to an answer that comes too soon. It leaves the model free to say no.

use llm_backend::ToolChoice;
use plumbing::text::clip;

use super::{Help, Kit, intent};
use crate::entry::Entry;
use crate::files::Files;
use crate::own_tools::{DECLINE, RUN_COMMAND};
use crate::turn::Turn;

const NO_CHANGE: &str = "Nothing has changed, since no tool was called to do it.";
const QUOTED_BYTES: usize = 500;

/// What is wrong with an answer.
enum Fault {
    /// A change was asked for, and it only talks of one.
    NoChange,
    /// A question was answered with "Done".
    EmptyReport,
    /// It gives up on a file, although one of that name was pointed out.
    IgnoredLead,
    /// It gives up without having looked.
    DidNotLook,
}

impl Turn<'_> {
    /// What to tell a model whose `answer` to `request` has come too soon. It is told once of files, and once of a command.
    pub fn objection(&mut self, request: &str, answer: &str) -> Option<String> {
        if self.recovery.was_forbidden || !self.setup.gives(Help::Recovery) {
            return None;
        }
        self.objection_on_files(request, answer).or_else(|| self.objection_on_command(request, answer))
    }

    /// A small model reports what a command would print, and never runs it.
    fn objection_on_command(&mut self, request: &str, answer: &str) -> Option<String> {
        let latest_first = self.conversation.entries[self.conversation.turn_start()..].iter().rev();
        let has_run = latest_first
            .take_while(|entry| !matches!(entry, Entry::Result { change: Some(_), .. }))
            .any(|entry| matches!(entry, Entry::Started { untracked: Some(tool), .. } if tool == RUN_COMMAND));
        let is_due = self.is_guided() && self.setup.shell().is_some() && intent::asks_for_run(request);
        if !is_due || has_run || self.recovery.has_asked_for_run || intent::declines(answer) {
            return None;
        }
        self.recovery.has_asked_for_run = true;
        let way_out = if self.setup.is_embedded() {
            self.recovery.next_choice = ToolChoice::Required;
            format!("call {DECLINE} with the reason")
        } else {
            "just answer".to_owned()
        };
        let request = clip(request, QUOTED_BYTES);
        Some(format!(
            "You have not run it, so you do not know the result. Call {RUN_COMMAND} now. If nothing is to be run, {way_out}.\n\n{request}"
        ))
    }

    fn objection_on_files(&mut self, request: &str, answer: &str) -> Option<String> {
        if self.recovery.has_objected {
            return None;
        }
        let fault = self.fault(request, answer)?;
        self.recovery.has_objected = true;
        let request = clip(request, QUOTED_BYTES);
        let uses = Kit::of(self.setup).map(|kit| kit.uses()).unwrap_or_default();
        Some(match fault {
            // A model that says that it has made a change knows which. Left to choose, it would only say so again.
            Fault::NoChange if self.setup.is_embedded() && intent::claims_change(answer) => {
                self.recovery.next_choice = ToolChoice::Required;
                format!("{NO_CHANGE}{uses}\n- If it cannot be done, call {DECLINE} with the reason.\n\n{request}")
            }
            Fault::NoChange => {
                format!("{NO_CHANGE}{uses}\nIf I asked for no change, or it cannot be made, just answer.\n\n{request}")
            }
            Fault::EmptyReport => format!("That is not an answer. Answer in a sentence.\n\n{request}"),
            Fault::IgnoredLead => {
                "A file of that name exists in another folder, as the result shows. Use it if it is the one that I meant.".into()
            }
            Fault::DidNotLook => {
                "You have not looked yet. If my files could hold this, use a tool to find it. Otherwise answer again.".into()
            }
        })
    }

    fn has_called(&self) -> bool {
        self.conversation.entries[self.conversation.turn_start()..]
            .iter()
            .any(|entry| matches!(entry, Entry::Result { .. }))
    }

    fn fault(&self, request: &str, answer: &str) -> Option<Fault> {
        let servers = Files::all(self.setup);
        let may_edit = servers.iter().any(|files| files.tool("edit_file").is_some());
        let is_small_question = self.setup.is_embedded() && intent::only_asks(request);
        let declines = intent::declines(answer);
        if servers.is_empty() {
            None
        } else if may_edit && self.is_idle() && self.only_talks(request, answer) {
            Some(Fault::NoChange)
        } else if is_small_question && self.is_idle() && intent::only_reports(answer) {
            Some(Fault::EmptyReport)
        } else if self.recovery.has_lead && declines {
            Some(Fault::IgnoredLead)
        } else if is_small_question && declines && !self.has_called() && !self.recovery.knows_of_absence {
            Some(Fault::DidNotLook)
        } else {
            None
        }
    }

    /// Whether a change to files was meant, and the answer passes for it.
    fn only_talks(&self, request: &str, answer: &str) -> bool {
        let is_embedded = self.setup.is_embedded();
        let claims = intent::claims_change(answer);
        // Where the words of a request are unclear, a model that reports a change to a file has taken it to ask for one.
        let is_taken_so = is_embedded && claims && intent::names_a_file(answer) && !intent::only_asks(request);
        // A small model often says what the file is to hold, and takes that for the deed.
        let describes =
            is_embedded && intent::names_a_file(request) && !intent::declines(answer) && !answer.contains(['?', '？']);
        let is_about_files = self.recovery.has_passages
            || self.has_called()
            || intent::names_a_file(request)
            || intent::names_a_file(answer);
        (intent::asks_for_change(request) || is_taken_so) && ((claims && is_about_files) || describes)
    }
}
