//! Comparing what the model says of its answer with the record, and objecting where they differ.
//!
//! It objects once about the tools' work and once about a command, and always leaves the model free to say no.

use llm_backend::ToolChoice;
use plumbing::text::clip;

use super::record::Record;
use crate::tools::own::{DECLINE, RUN_COMMAND};

const NO_CHANGE: &str = "Nothing has changed, since no tool was called to do it.";
const QUOTED_BYTES: usize = 500;

/// What a request wants.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Asked {
    /// Words alone.
    Reply,
    Change,
    /// That a program is run.
    Run,
}

/// What an answer says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Answered {
    Informs,
    ClaimsChange,
    GivesUp,
    AsksUser,
}

/// What the model has been given for a request.
#[derive(Debug, Clone, Default)]
pub(crate) struct Situation {
    pub request: String,
    pub can_read: bool,
    pub can_change: bool,
    pub can_run: bool,
    /// It can be made to call a tool.
    pub can_be_forced: bool,
    /// Each change that its tools can make can be taken back.
    pub is_undoable: bool,
    /// Which tool makes which change, a line each.
    pub purposes: String,
    /// It has been told that a file which the request names is not there.
    pub knows_of_absence: bool,
    /// What the request wants, if the model has said so already.
    pub asked: Option<Asked>,
}

/// What is wrong with an answer.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// A change was asked for, and it says that it has made one.
    ClaimsChange,
    /// It says what a file is to hold, and takes that for the change.
    OnlyTalks,
    /// It gives up on a file, although one of that name was pointed out.
    IgnoresLead,
    /// It gives up without having looked.
    HasNotLooked,
    /// It reports on a program that it has not run.
    HasNotRun,
}

pub(super) struct Objections {
    situation: Situation,
    asked: Option<Asked>,
    raised: Vec<Fault>,
}

impl Objections {
    pub fn new(situation: Situation) -> Self {
        Self { asked: situation.asked, situation, raised: Vec::new() }
    }

    pub fn asked(&self) -> Option<Asked> {
        self.asked
    }

    pub fn learn(&mut self, asked: Asked) {
        self.asked = Some(asked);
    }

    /// Whether any reading of the request and the answer that is still open would show a fault.
    pub fn may_arise(&self, record: &Record) -> bool {
        let answers = [Answered::Informs, Answered::ClaimsChange, Answered::GivesUp, Answered::AsksUser];
        let mut requests = [Asked::Reply, Asked::Change, Asked::Run].into_iter();
        requests.any(|asked| {
            self.asked.is_none_or(|known| known == asked)
                && answers.iter().any(|answered| self.fault(asked, *answered, record).is_some())
        })
    }

    fn fault(&self, asked: Asked, answered: Answered, record: &Record) -> Option<Fault> {
        let Situation { can_read, can_change, can_run, knows_of_absence, .. } = self.situation;
        let lacks_change = can_change && !record.has_changed();
        let fault = match (asked, answered) {
            // A model that the user has refused is never pressed.
            _ if record.was_forbidden() => return None,
            (_, Answered::GivesUp) if record.has_lead() => Fault::IgnoresLead,
            (Asked::Reply, Answered::GivesUp) if can_read && !record.has_called() && !knows_of_absence => {
                Fault::HasNotLooked
            }
            (Asked::Change, Answered::ClaimsChange) if lacks_change => Fault::ClaimsChange,
            (Asked::Change, Answered::Informs) if lacks_change => Fault::OnlyTalks,
            (Asked::Run, Answered::Informs | Answered::ClaimsChange) if can_run && !record.has_run() => {
                Fault::HasNotRun
            }
            _ => return None,
        };
        let is_of_its_kind = |other: &Fault| (*other == Fault::HasNotRun) == (fault == Fault::HasNotRun);
        (!self.raised.iter().any(is_of_its_kind)).then_some(fault)
    }

    /// What to tell the model, and what its next reply must be.
    pub fn raise(&mut self, answered: Answered, record: &Record) -> Option<(String, ToolChoice)> {
        let fault = self.fault(self.asked?, answered, record)?;
        self.raised.push(fault);
        let Situation { request, can_be_forced, is_undoable, purposes, .. } = &self.situation;
        let request = clip(request, QUOTED_BYTES);
        // A model that says that it has done the work knows what that is. Left to choose, it would only say so again.
        let is_forced = matches!(fault, Fault::ClaimsChange | Fault::HasNotRun)
            && *can_be_forced
            && *is_undoable
            && !record.is_in_doubt();
        let way_out = if is_forced { format!("call {DECLINE} with the reason") } else { "just answer".to_owned() };
        let note = match fault {
            Fault::ClaimsChange | Fault::OnlyTalks => {
                format!("{NO_CHANGE}{purposes}\nIf I asked for no change, or it cannot be made, {way_out}.\n\n{request}")
            }
            Fault::HasNotRun => format!(
                "You have not run it, so you do not know the result. Call {RUN_COMMAND} now. \
                 If nothing is to be run, {way_out}.\n\n{request}"
            ),
            Fault::IgnoresLead => {
                "A file of that name exists in another folder, as the result shows. Use it if it is the one that I meant.".into()
            }
            Fault::HasNotLooked => {
                format!("You have not looked yet. If a tool could find this, use it. Otherwise answer again.\n\n{request}")
            }
        };
        Some((note, if is_forced { ToolChoice::Required } else { ToolChoice::Auto }))
    }
}
