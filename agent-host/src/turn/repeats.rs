//! Which calls are held back: repeats, and changes that may rest on a call that failed.
//!
//! Each gets a result that says so, and how the model can insist.

use std::collections::VecDeque;

use llm_backend::ToolCall;

use super::calls::{Call, CallKind, Hold, Planned, Policy, Report, Verdict};
use crate::Failure;

/// One call, and what came of it in the replies in a row that made the very same calls.
struct Streak {
    call: ToolCall,
    /// The digest of its last result, and whether that was a failure.
    last: Option<(u64, bool)>,
    /// It has given the same result twice in a row.
    is_stalled: bool,
    is_insisted_on: bool,
}

pub(super) struct Repeats {
    policy: Policy,
    /// How many replies in a row have brought nothing new, and whether this one has been counted.
    idle_replies: usize,
    is_counted: bool,
    streaks: Vec<Streak>,
    /// The calls of this reply so far, and the tools of those that failed.
    made: Vec<ToolCall>,
    failed_tools: Vec<String>,
    /// The repeats that were held back in this reply, and those from before it that the model may still insist on.
    held: Vec<Call>,
    held_before: VecDeque<Call>,
    /// Whether the last reply did nothing else.
    only_insisted: bool,
}

fn is_same(a: &ToolCall, b: &ToolCall) -> bool {
    a.name == b.name && a.arguments == b.arguments
}

impl Repeats {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            idle_replies: 0,
            is_counted: false,
            streaks: Vec::new(),
            made: Vec::new(),
            failed_tools: Vec::new(),
            held: Vec::new(),
            held_before: VecDeque::new(),
            only_insisted: false,
        }
    }

    /// Any other call in between may have changed what a call does, so only the very same calls go on with a streak.
    pub fn begin_reply(&mut self, calls: &[Call]) {
        self.is_counted = false;
        self.made.clear();
        self.failed_tools.clear();
        if !std::mem::replace(&mut self.only_insisted, calls.iter().all(|call| call.kind == CallKind::Repeat)) {
            self.held_before.clear();
        }
        self.held_before.extend(self.held.drain(..));
        let mut distinct = Vec::<&ToolCall>::new();
        for Call { call, .. } in calls.iter().filter(|call| call.kind != CallKind::Repeat) {
            if distinct.iter().all(|other| !is_same(other, call)) {
                distinct.push(call);
            }
        }
        let goes_on = distinct.len() == self.streaks.len()
            && distinct.iter().zip(&self.streaks).all(|(call, streak)| is_same(call, &streak.call));
        if !goes_on && !distinct.is_empty() {
            let new =
                |call: &ToolCall| Streak { call: call.clone(), last: None, is_stalled: false, is_insisted_on: false };
            self.idle_replies = 0;
            self.streaks = distinct.into_iter().map(new).collect();
        }
    }

    fn streak(&mut self, call: &ToolCall) -> Option<&mut Streak> {
        self.streaks.iter_mut().find(|streak| is_same(&streak.call, call))
    }

    pub fn plan(&mut self, Call { call, kind }: Call) -> Planned {
        if kind == CallKind::Repeat {
            return self.insist(call);
        }
        let verdict = self.verdict(&call, kind);
        self.made.push(call.clone());
        if let Verdict::Hold(why) = verdict {
            if why.is_open_to_insisting() {
                self.held.push(Call { call: call.clone(), kind });
            }
            self.count_as_idle();
        }
        Planned { call, kind, verdict }
    }

    /// The held call runs as it was written, under the id of the one that insists.
    fn insist(&mut self, insisting: ToolCall) -> Planned {
        let Some(Call { mut call, kind }) = self.held_before.pop_front() else {
            self.count_as_idle();
            return Planned { call: insisting, kind: CallKind::Repeat, verdict: Verdict::Hold(Hold::NothingHeld) };
        };
        if !self.policy.is_suggestible
            && let Some(streak) = self.streak(&call)
        {
            streak.is_insisted_on = true;
            self.idle_replies = 0;
        }
        call.id = insisting.id;
        Planned { call, kind, verdict: Verdict::Run { previous: None } }
    }

    fn verdict(&mut self, call: &ToolCall, kind: CallKind) -> Verdict {
        let is_strict = self.policy.is_strict_on_repeats;
        let runs_once = is_strict && kind.is_plain() && !kind.reads_only();
        let is_made = self.made.iter().any(|other| is_same(other, call));
        if self.made.last().is_some_and(|last| is_same(last, call)) || (runs_once && is_made) {
            return Verdict::Hold(Hold::Twin);
        } else if runs_once && self.failed_tools.iter().any(|tool| *tool != call.name) {
            // The same work on another file does not rest on the first.
            return Verdict::Hold(Hold::AfterAFailure);
        }
        let streak = self.streak(call).filter(|streak| !is_made && !streak.is_insisted_on);
        let Some((streak, (digest, has_failed))) = streak.and_then(|streak| streak.last.map(|last| (streak, last)))
        else {
            return Verdict::Run { previous: None };
        };
        let is_spent = runs_once || (streak.is_stalled && !kind.reads_only());
        if is_spent || (is_strict && has_failed) {
            return Verdict::Hold(if has_failed { Hold::Failed } else { Hold::Done });
        }
        Verdict::Run { previous: Some(digest) }
    }

    /// Takes in a call that has run.
    pub fn note(&mut self, planned: &Planned, report: &Report) {
        if report.failure.is_some() {
            self.failed_tools.push(planned.call.name.clone());
        }
        if let Some(streak) = self.streak(&planned.call) {
            streak.is_stalled = streak.last.is_some_and(|(digest, _)| digest == report.digest);
            let may_follow = report.failure == Some(Failure::Uninstructed);
            streak.last = (!may_follow).then_some((report.digest, report.failure.is_some()));
        }
        // Another server's tool may be asked again and again until its job ends.
        if planned.verdict == (Verdict::Run { previous: Some(report.digest) }) && planned.kind.is_plain() {
            self.count_as_idle();
        }
    }

    fn count_as_idle(&mut self) {
        self.idle_replies += usize::from(!std::mem::replace(&mut self.is_counted, true));
    }

    /// Whether the next reply must be an answer.
    pub fn is_going_in_circles(&self) -> bool {
        self.policy.is_strict_on_repeats && self.idle_replies > 1
    }
}
