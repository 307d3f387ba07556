//! What the host itself has seen of a turn's calls. The model's words are compared with this.

use fs_server::ErrorKind;

use super::calls::{CallKind, Planned, Report};
use crate::Failure;

#[derive(Default)]
pub(super) struct Record {
    has_called: bool,
    has_changed: bool,
    has_tried_a_change: bool,
    /// A command has run, and nothing has been edited since.
    has_run: bool,
    was_forbidden: bool,
    is_in_doubt: bool,
    has_lead: bool,
    /// The changes that were refused and have not been made since, each by its subject and its tool.
    refused: Vec<(Vec<String>, String)>,
    /// The last call that was refused or failed to change something, unless a change has succeeded since.
    last_failure: Option<String>,
}

impl Record {
    pub fn note(&mut self, Planned { call, kind, .. }: &Planned, report: &Report) {
        let file_error = if let Some(Failure::Tool { file_error }) = report.failure { file_error } else { None };
        let is_refused = matches!(report.failure, Some(Failure::Forbidden | Failure::Unseen | Failure::Uninstructed));
        self.has_called = true;
        self.has_changed |= report.has_changed;
        self.has_tried_a_change |= matches!(kind, CallKind::Changes { is_undoable: true, .. });
        self.was_forbidden |= report.failure == Some(Failure::Forbidden);
        self.is_in_doubt |= file_error == Some(ErrorKind::Ambiguous);
        self.has_lead = report.has_lead;
        self.has_run = (*kind == CallKind::Command && !is_refused) || (self.has_run && !report.has_changed);
        if is_refused {
            self.last_failure = Some(format!("its call of {} was refused", call.name));
        } else if matches!(kind, CallKind::Changes { .. }) {
            // A command that ends with an error has still run, and the step may have been to see just that.
            self.last_failure = report.failure.map(|_| format!("its call of {} failed: {}", call.name, report.text));
        }
        if kind.reads_only() {
            return;
        }
        if is_refused || file_error == Some(ErrorKind::Denied) {
            self.refused.push((report.subject.clone(), call.name.clone()));
        } else if report.failure.is_none() || *kind == CallKind::Command {
            self.refused.retain(|(subject, _)| *subject != report.subject);
        }
    }

    /// Takes in a change that was not run, since the call before it failed.
    pub fn note_held_change(&mut self, Planned { call, .. }: &Planned) {
        self.has_tried_a_change = true;
        self.last_failure.get_or_insert_with(|| format!("its call of {} was not run, since another failed", call.name));
    }

    pub fn has_called(&self) -> bool {
        self.has_called
    }

    /// Whether anything has been changed, or may have been.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }

    pub fn has_tried_a_change(&self) -> bool {
        self.has_tried_a_change
    }

    pub fn has_run(&self) -> bool {
        self.has_run
    }

    pub fn was_forbidden(&self) -> bool {
        self.was_forbidden
    }

    /// Whether a call could have meant several places, so that only the user may know which.
    pub fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    /// Whether the last call missed a file, and was told of one with that name.
    pub fn has_lead(&self) -> bool {
        self.has_lead
    }

    pub fn obstacle(&self) -> Option<String> {
        let refusal = self.refused.last().map(|(_, tool)| format!("its call of {tool} was refused"));
        refusal.or_else(|| self.last_failure.clone())
    }
}
