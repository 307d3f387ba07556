//! The loop for one request, as a state machine: a state and an input give the next step.
//!
//! It does no I/O. `agent/run.rs` carries out each [`Step`], and brings back the [`Input`] that came of it.

mod calls;
mod objection;
mod record;
mod repeats;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use calls::Hold;
pub(crate) use calls::{Call, CallKind, Planned, Policy, Report, Verdict};
use llm_backend::{Finish, InvalidCall, Reply, ToolChoice};
use objection::Objections;
pub(crate) use objection::{Answered, Asked, Situation};
use record::Record;
use repeats::Repeats;

use crate::conversation::entry::Entry;
use crate::{Event, StopReason};

/// How often in a row a call that cannot run is sent back to the model.
const MAX_INVALID_RETRIES: usize = 3;
/// How often in a row an empty answer is asked for again.
const MAX_EMPTY_RETRIES: usize = 2;

/// What has come of the last step.
pub(crate) enum Input {
    /// The model's reply, and what each of its calls would do.
    Reply(Box<Reply>, Vec<CallKind>),
    /// How each call of the step ended.
    Reports(Vec<Report>),
    /// The model's reading of the request, if it gave one.
    Asked(Option<Asked>),
    /// Its reading of its own answer.
    Answered(Option<Answered>),
}

/// What is to be done next.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    /// Ask the model for a reply.
    Ask(ToolChoice),
    /// Run these at once. `of` is how many calls their reply has.
    Call {
        calls: Vec<Planned>,
        of: usize,
    },
    /// Ask the model what the request wants.
    ReviewRequest,
    /// Ask it what this answer says.
    ReviewAnswer(String),
    End(Ending),
}

/// What goes with a step, in this order and before it.
#[derive(Debug)]
pub(crate) enum Effect {
    Record(Entry),
    Emit(Event),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Ending {
    pub answer: String,
    /// Why it ended without a whole answer.
    pub stop: Option<(StopReason, String)>,
    /// Whether a change was tried, asked for or claimed. `None` if nobody knows.
    pub expects_change: Option<bool>,
    pub has_changed: bool,
    /// Why the work is not done, whatever the answer says.
    pub obstacle: Option<String>,
}

pub(crate) struct Turn {
    policy: Policy,
    replies: usize,
    /// These two count the replies in a row.
    invalid_replies: usize,
    empty_replies: usize,
    /// The calls of the last reply that have not been handed out, and how many it had.
    waiting: VecDeque<Call>,
    calls_in_reply: usize,
    running: Vec<Planned>,
    /// The answer that is being reviewed.
    answer: String,
    repeats: Repeats,
    record: Record,
    objections: Objections,
    effects: Vec<Effect>,
}

impl Turn {
    /// A turn and its first step. `waiting` are the calls that an interrupt left.
    pub fn start(policy: Policy, situation: Situation, waiting: Vec<Call>) -> (Self, Step) {
        let mut turn = Self {
            policy,
            replies: 0,
            invalid_replies: 0,
            empty_replies: 0,
            waiting: VecDeque::new(),
            calls_in_reply: 0,
            running: Vec::new(),
            answer: String::new(),
            repeats: Repeats::new(policy),
            record: Record::default(),
            objections: Objections::new(situation),
            effects: Vec::new(),
        };
        let step = turn.begin_calls(waiting);
        (turn, step)
    }

    pub fn advance(&mut self, input: Input) -> (Vec<Effect>, Step) {
        let step = match input {
            Input::Reply(reply, kinds) => self.on_reply(*reply, kinds),
            Input::Reports(reports) => self.on_reports(&reports),
            Input::Asked(Some(asked)) => {
                self.objections.learn(asked);
                self.review()
            }
            Input::Answered(Some(answered)) => self.object(answered),
            Input::Asked(None) | Input::Answered(None) => Step::End(self.ending()),
        };
        (std::mem::take(&mut self.effects), step)
    }

    fn on_reply(&mut self, reply: Reply, kinds: Vec<CallKind>) -> Step {
        let Reply { text, reasoning, calls, failure, finish, opaque, .. } = reply;
        self.replies += 1;
        if let Some(cause) = failure {
            return self.send_back(text, cause);
        }
        self.invalid_replies = 0;
        if calls.is_empty() && text.trim().is_empty() {
            return self.ask_again(Entry::Assistant { text: String::new(), reasoning, calls, opaque });
        }
        self.empty_replies = 0;
        self.write(Entry::Assistant { text: text.clone(), reasoning, calls: calls.clone(), opaque });
        if !calls.is_empty() {
            return self.begin_calls(calls.into_iter().zip(kinds).map(|(call, kind)| Call { call, kind }).collect());
        }
        self.answer = text;
        if finish == Finish::Length {
            self.write(Entry::cut_off());
            self.stop(StopReason::Length, "the answer was cut off at the token limit".to_owned())
        } else if self.policy.is_checked && self.has_steps_left() {
            self.review()
        } else {
            Step::End(self.ending())
        }
    }

    /// The call is not replayed: a model that sees one tends to write it again.
    fn send_back(&mut self, text: String, cause: InvalidCall) -> Step {
        self.invalid_replies += 1;
        self.effects.push(Effect::Emit(Event::InvalidCall { reason: cause.to_string(), cause: cause.clone() }));
        self.write(Entry::said(if text.is_empty() { "(I tried to call a tool.)" } else { &text }));
        self.write(Entry::note(format!("Your tool call was not run: {cause}. Correct it and call again.")));
        if self.invalid_replies > MAX_INVALID_RETRIES {
            let why = format!("the model made {} invalid calls in a row; the last: {cause}", self.invalid_replies);
            return self.stop(StopReason::InvalidCalls, why);
        }
        self.ask(ToolChoice::Auto)
    }

    fn ask_again(&mut self, empty: Entry) -> Step {
        self.empty_replies += 1;
        if self.empty_replies > MAX_EMPTY_RETRIES {
            return self
                .stop(StopReason::Error, format!("the model gave an empty answer {} times", self.empty_replies));
        }
        self.write(empty);
        self.write(Entry::note("Your reply was empty. Give your answer now."));
        self.ask(ToolChoice::Auto)
    }

    fn begin_calls(&mut self, calls: Vec<Call>) -> Step {
        self.repeats.begin_reply(&calls);
        self.calls_in_reply = calls.len();
        self.waiting = calls.into();
        self.next_calls()
    }

    /// Neighbouring calls that only read run together. Every other call runs alone, and in order.
    fn next_calls(&mut self) -> Step {
        if self.waiting.is_empty() {
            return self.ask(if self.repeats.is_going_in_circles() { ToolChoice::Answer } else { ToolChoice::Auto });
        }
        let together = self.waiting.iter().take_while(|call| call.kind.reads_only()).count().max(1);
        self.running = self.waiting.drain(..together).map(|call| self.repeats.plan(call)).collect();
        Step::Call { calls: self.running.clone(), of: self.calls_in_reply }
    }

    fn on_reports(&mut self, reports: &[Report]) -> Step {
        for planned in std::mem::take(&mut self.running) {
            let report = reports.iter().find(|report| report.id == planned.call.id);
            match (&planned.verdict, report) {
                (Verdict::Run { .. }, Some(report)) => {
                    self.repeats.note(&planned, report);
                    self.record.note(&planned, report);
                }
                (Verdict::Hold(Hold::AfterAFailure), _) => self.record.note_held_change(&planned),
                _ => {}
            }
        }
        self.next_calls()
    }

    /// A question costs a request, so none is asked whose answer would change nothing.
    fn review(&self) -> Step {
        match self.objections.asked() {
            _ if !self.objections.may_arise(&self.record) => Step::End(self.ending()),
            None => Step::ReviewRequest,
            Some(_) => Step::ReviewAnswer(self.answer.clone()),
        }
    }

    fn object(&mut self, answered: Answered) -> Step {
        let Some((note, choice)) = self.objections.raise(answered, &self.record) else {
            return Step::End(self.ending());
        };
        self.answer.clear();
        self.effects.push(Effect::Emit(Event::Retract));
        self.write(Entry::note(note));
        self.ask(choice)
    }

    fn has_steps_left(&self) -> bool {
        self.replies < self.policy.max_steps
    }

    fn ask(&mut self, choice: ToolChoice) -> Step {
        if self.has_steps_left() {
            return Step::Ask(choice);
        }
        self.stop(StopReason::MaxSteps, format!("there was no answer within {} steps", self.policy.max_steps))
    }

    fn write(&mut self, entry: Entry) {
        self.effects.push(Effect::Record(entry));
    }

    fn stop(&self, reason: StopReason, why: String) -> Step {
        Step::End(Ending { stop: Some((reason, why)), ..self.ending() })
    }

    /// How the turn stands. It is also how one ends that fails or is interrupted.
    pub fn ending(&self) -> Ending {
        let has_changed = self.record.has_changed();
        let lacks_change = self.objections.asked() == Some(Asked::Change) && !has_changed;
        Ending {
            answer: self.answer.clone(),
            stop: None,
            expects_change: if self.record.has_tried_a_change() {
                Some(true)
            } else {
                self.objections.asked().map(|asked| asked == Asked::Change)
            },
            has_changed,
            obstacle: self.record.obstacle().or_else(|| lacks_change.then(|| "it changed nothing".to_owned())),
        }
    }
}
