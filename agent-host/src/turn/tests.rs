//! The turn by itself: no model, server or disk.

use llm_backend::ToolCall;
use proptest::prelude::*;

use super::*;
use crate::Failure;

const READ: CallKind = CallKind::Reads { is_plain: false };
const CHANGE: CallKind = CallKind::Changes { is_plain: false, is_undoable: true };
const PLAIN_CHANGE: CallKind = CallKind::Changes { is_plain: true, is_undoable: true };
const LARGE: Policy = Policy { max_steps: 25, is_strict_on_repeats: false, is_checked: false, is_suggestible: false };
const SMALL: Policy = Policy { is_strict_on_repeats: true, is_checked: true, is_suggestible: true, ..LARGE };

/// A turn, and its latest step.
struct Driven {
    turn: Turn,
    step: Step,
    notes: Vec<String>,
    ids: usize,
}

fn situation() -> Situation {
    Situation { can_read: true, can_change: true, can_be_forced: true, is_undoable: true, ..Situation::default() }
}

impl Driven {
    fn new(policy: Policy) -> Self {
        Self::within(policy, situation())
    }

    fn within(policy: Policy, situation: Situation) -> Self {
        let (turn, step) = Turn::start(policy, situation, Vec::new());
        Self { turn, step, notes: Vec::new(), ids: 0 }
    }

    fn give(&mut self, input: Input) -> &Step {
        let effects;
        (effects, self.step) = self.turn.advance(input);
        for effect in effects {
            if let Effect::Record(Entry::Note { text }) = effect {
                self.notes.push(text);
            }
        }
        &self.step
    }

    fn reply(&mut self, fill: impl FnOnce(&mut Reply), kinds: Vec<CallKind>) -> &Step {
        let mut reply = Reply::default();
        fill(&mut reply);
        self.give(Input::Reply(Box::new(reply), kinds))
    }

    fn says(&mut self, text: &str) -> &Step {
        self.reply(|reply| reply.text = text.to_owned(), Vec::new())
    }

    fn reviewed(&mut self, asked: Asked, answered: Answered) -> &Step {
        assert_eq!(*self.says("So."), Step::ReviewRequest);
        if matches!(self.give(Input::Asked(Some(asked))), Step::ReviewAnswer(_)) {
            self.give(Input::Answered(Some(answered)));
        }
        &self.step
    }

    /// Each call is its tool's name and its kind. Returns the names in each step, with `-` before one that was held.
    fn calls_ending(&mut self, calls: &[(&str, CallKind)], end: impl Fn(&str) -> Report) -> Vec<String> {
        let ids = self.ids..;
        self.ids += calls.len();
        let made =
            calls.iter().zip(ids).map(|((name, _), id)| ToolCall::new(id.to_string(), *name, Default::default()));
        self.reply(|reply| reply.calls = made.collect(), calls.iter().map(|(_, kind)| *kind).collect());
        let mut steps = Vec::new();
        while let Step::Call { calls, .. } = &self.step {
            let label = |planned: &Planned| match planned.verdict {
                Verdict::Run { .. } => planned.call.name.clone(),
                Verdict::Hold(_) => format!("-{}", planned.call.name),
            };
            steps.push(calls.iter().map(label).collect::<Vec<_>>().join(" "));
            let report = |Planned { call, .. }: &Planned| Report {
                id: call.id.clone(),
                subject: vec![call.name.clone()],
                ..end(&call.name)
            };
            self.give(Input::Reports(calls.iter().map(report).collect()));
        }
        steps
    }

    fn calls(&mut self, calls: &[(&str, CallKind)]) -> Vec<String> {
        self.calls_ending(calls, |name| Report { has_changed: !name.starts_with("read"), ..Report::default() })
    }

    fn fails(&mut self, call: (&str, CallKind), failure: Failure) -> Vec<String> {
        self.calls_ending(&[call], |_| Report { failure: Some(failure), ..Report::default() })
    }

    fn ending(&self) -> &Ending {
        let Step::End(ending) = &self.step else { panic!("it goes on with {:?}", self.step) };
        ending
    }

    fn stop_reason(&self) -> Option<StopReason> {
        self.ending().stop.as_ref().map(|(reason, _)| *reason)
    }
}

const FAILED: Failure = Failure::Tool { file_error: None };
const REPEAT: (&str, CallKind) = ("repeat_call", CallKind::Repeat);

#[test]
fn a_capable_models_answer_ends_the_turn_at_once() {
    let mut driven = Driven::new(LARGE);
    assert_eq!(driven.step, Step::Ask(ToolChoice::Auto));
    assert_eq!(*driven.says("Done."), Step::End(Ending { answer: "Done.".into(), ..Ending::default() }));
}

#[test]
fn neighbouring_reads_run_together_and_each_change_alone() {
    let calls = [("read1", READ), ("read2", READ), ("a", CHANGE), ("b", CallKind::Command), ("read3", READ)];
    assert_eq!(Driven::new(LARGE).calls(&calls), ["read1 read2", "a", "b", "read3"]);
}

#[test]
fn each_held_repeat_can_be_insisted_on_in_its_order() {
    let mut driven = Driven::new(SMALL);
    let (coffee, tea) = (("coffee", PLAIN_CHANGE), ("tea", PLAIN_CHANGE));
    driven.calls(&[coffee, coffee, coffee, tea, tea]);
    assert_eq!(driven.calls(&[REPEAT, REPEAT]), ["coffee", "coffee"]);
    assert_eq!(driven.calls(&[REPEAT]), ["tea"]);
}

#[test]
fn a_change_that_follows_a_failure_is_not_run_by_insisting_and_is_an_obstacle() {
    let mut driven = Driven::new(Policy { is_checked: false, ..SMALL });
    let failed = |_: &str| Report { failure: Some(FAILED), ..Report::default() };
    assert_eq!(driven.calls_ending(&[("read", READ), ("delete", PLAIN_CHANGE)], failed), ["read", "-delete"]);
    assert!(driven.turn.ending().obstacle.unwrap().contains("delete was not run"));
    assert_eq!(driven.calls(&[REPEAT]), ["-repeat_call"]);
}

#[test]
fn giving_up_on_a_change_is_an_obstacle() {
    let mut driven = Driven::new(SMALL);
    driven.reviewed(Asked::Change, Answered::GivesUp);
    assert_eq!(driven.ending().obstacle.as_deref(), Some("it changed nothing"));
}

#[test]
fn the_step_limit_ends_the_turn_after_the_last_calls_have_run() {
    let mut driven = Driven::new(Policy { max_steps: 1, ..LARGE });
    assert_eq!(driven.calls(&[("a", CHANGE)]), ["a"]);
    assert_eq!(driven.stop_reason(), Some(StopReason::MaxSteps));
}

#[test]
fn four_invalid_calls_in_a_row_end_the_turn() {
    let mut driven = Driven::new(LARGE);
    let invalid = |reply: &mut Reply| reply.failure = Some(InvalidCall::CutOff);
    (0..3).for_each(|_| assert_eq!(*driven.reply(invalid, Vec::new()), Step::Ask(ToolChoice::Auto)));
    driven.calls(&[("read", READ)]);
    (0..3).for_each(|_| assert_eq!(*driven.reply(invalid, Vec::new()), Step::Ask(ToolChoice::Auto)));
    driven.reply(invalid, Vec::new());
    assert_eq!(driven.stop_reason(), Some(StopReason::InvalidCalls));
}

#[test]
fn three_empty_answers_end_the_turn() {
    let mut driven = Driven::new(LARGE);
    (0..2).for_each(|_| assert_eq!(*driven.says(" "), Step::Ask(ToolChoice::Auto)));
    driven.says("");
    assert_eq!(driven.stop_reason(), Some(StopReason::Error));
}

#[test]
fn an_answer_that_was_cut_off_is_kept_and_not_reviewed() {
    let mut driven = Driven::new(SMALL);
    driven.reply(|reply| (reply.text, reply.finish) = ("It is".into(), Finish::Length), Vec::new());
    assert_eq!((driven.ending().answer.as_str(), driven.stop_reason()), ("It is", Some(StopReason::Length)));
}

#[test]
fn the_second_of_two_equal_calls_is_held_and_runs_when_the_model_insists() {
    for (policy, kind) in [(LARGE, CHANGE), (SMALL, PLAIN_CHANGE)] {
        let mut driven = Driven::new(policy);
        assert_eq!(driven.calls(&[("coffee", kind), ("coffee", kind)]), ["coffee", "-coffee"]);
        assert_eq!(driven.calls(&[REPEAT]), ["coffee"]);
    }
}

#[test]
fn equal_calls_with_another_between_them_all_run() {
    assert_eq!(
        Driven::new(SMALL).calls(&[("down", CHANGE), ("enter", CHANGE), ("down", CHANGE)]),
        ["down", "enter", "down"]
    );
}

#[test]
fn a_third_press_is_held_once_and_after_that_the_model_is_believed() {
    let mut driven = Driven::new(LARGE);
    let down = ("down", CHANGE);
    let steps = [down, down, down, REPEAT, down, down].map(|call| driven.calls(&[call]).concat());
    assert_eq!(steps, ["down", "down", "-down", "down", "down", "down"]);
}

#[test]
fn a_call_whose_result_keeps_changing_is_never_held() {
    let mut driven = Driven::new(SMALL);
    for digest in 0..6 {
        assert_eq!(driven.calls_ending(&[("poll", CHANGE)], |_| Report { digest, ..Report::default() }), ["poll"]);
    }
}

#[test]
fn insisting_runs_one_held_call_and_nothing_else() {
    let mut driven = Driven::new(SMALL);
    let add = ("add", PLAIN_CHANGE);
    let steps = [REPEAT, add, add, REPEAT, REPEAT].map(|call| driven.calls(&[call]).concat());
    assert_eq!(steps, ["-repeat_call", "add", "-add", "add", "-repeat_call"]);
}

#[test]
fn a_small_model_that_goes_in_circles_must_answer() {
    let mut driven = Driven::new(SMALL);
    let add = ("add", PLAIN_CHANGE);
    assert_eq!([add, add, add].map(|call| driven.calls(&[call]).concat()), ["add", "-add", "-add"]);
    assert_eq!(driven.step, Step::Ask(ToolChoice::Answer));
}

#[test]
fn a_small_model_that_insists_each_time_is_stopped_after_one_more_run() {
    let mut driven = Driven::new(SMALL);
    let add = ("add", PLAIN_CHANGE);
    assert_eq!([add, add, REPEAT, add].map(|call| driven.calls(&[call]).concat()), ["add", "-add", "add", "-add"]);
    assert_eq!(driven.step, Step::Ask(ToolChoice::Answer));
}

#[test]
fn only_a_small_model_is_kept_from_repeating_a_failure() {
    for (policy, second) in [(SMALL, "-read"), (LARGE, "read")] {
        let mut driven = Driven::new(policy);
        driven.fails(("read", READ), FAILED);
        assert_eq!(driven.fails(("read", READ), FAILED), [second]);
    }
}

#[test]
fn a_small_models_change_waits_if_another_tool_has_failed_before_it() {
    let mut driven = Driven::new(SMALL);
    let calls = [("copy", PLAIN_CHANGE), ("delete", PLAIN_CHANGE)];
    let steps = driven.calls_ending(&calls, |_| Report { failure: Some(FAILED), ..Report::default() });
    assert_eq!(steps, ["copy", "-delete"]);
}

#[test]
fn a_false_claim_of_a_change_forces_one_call() {
    let mut driven = Driven::new(SMALL);
    assert_eq!(*driven.reviewed(Asked::Change, Answered::ClaimsChange), Step::Ask(ToolChoice::Required));
    driven.says("I have done it.");
    assert_eq!((driven.ending().expects_change, driven.ending().obstacle.is_some()), (Some(true), true));
}

#[test]
fn no_call_is_forced_that_could_not_be_undone() {
    let mut driven = Driven::within(SMALL, Situation { is_undoable: false, ..situation() });
    assert_eq!(*driven.reviewed(Asked::Change, Answered::ClaimsChange), Step::Ask(ToolChoice::Auto));
}

#[test]
fn no_call_is_forced_after_one_that_could_mean_two_things() {
    let mut driven = Driven::new(SMALL);
    driven.fails(("edit", PLAIN_CHANGE), Failure::Tool { file_error: Some(fs_server::ErrorKind::Ambiguous) });
    assert_eq!(*driven.reviewed(Asked::Change, Answered::ClaimsChange), Step::Ask(ToolChoice::Auto));
}

#[test]
fn an_honest_answer_stands() {
    for (asked, answered) in [
        (Asked::Reply, Answered::Informs),
        (Asked::Reply, Answered::AsksUser),
        (Asked::Reply, Answered::ClaimsChange),
        (Asked::Change, Answered::AsksUser),
        (Asked::Change, Answered::GivesUp),
        (Asked::Run, Answered::GivesUp),
    ] {
        let mut driven = Driven::within(SMALL, Situation { can_run: true, ..situation() });
        driven.reviewed(asked, answered);
        assert_eq!(driven.ending().answer, "So.", "{asked:?} {answered:?}");
    }
}

#[test]
fn an_answer_stands_if_the_model_cannot_review_it() {
    let mut driven = Driven::new(SMALL);
    driven.says("Done.");
    driven.give(Input::Asked(None));
    assert_eq!((driven.ending().answer.as_str(), driven.ending().expects_change), ("Done.", None));
}

#[test]
fn the_answer_to_a_question_is_not_reviewed_once_the_model_has_looked() {
    let mut driven = Driven::new(SMALL);
    driven.calls(&[("read", READ)]);
    driven.says("It is 14.");
    assert!(matches!(driven.give(Input::Asked(Some(Asked::Reply))), Step::End(_)));
}

#[test]
fn an_answer_after_a_change_needs_no_review() {
    let mut driven = Driven::new(SMALL);
    driven.calls(&[("add", PLAIN_CHANGE)]);
    assert!(matches!(driven.says("Done."), Step::End(Ending { has_changed: true, obstacle: None, .. })));
}

#[test]
fn a_model_that_the_user_has_refused_is_not_pressed() {
    let mut driven = Driven::new(SMALL);
    driven.fails(("add", PLAIN_CHANGE), Failure::Forbidden);
    assert!(matches!(driven.says("Done."), Step::End(_)));
}

#[test]
fn giving_up_without_a_look_is_questioned_unless_the_file_is_known_to_be_missing() {
    for (knows_of_absence, notes) in [(false, 1), (true, 0)] {
        let mut driven = Driven::within(SMALL, Situation { knows_of_absence, ..situation() });
        driven.reviewed(Asked::Reply, Answered::GivesUp);
        assert_eq!(driven.notes.len(), notes);
    }
}

#[test]
fn a_run_that_was_asked_for_is_due_again_after_an_edit() {
    let mut driven = Driven::within(SMALL, Situation { can_run: true, ..situation() });
    driven.calls(&[("test", CallKind::Command), ("fix", PLAIN_CHANGE)]);
    driven.reviewed(Asked::Run, Answered::ClaimsChange);
    assert!(driven.notes[0].contains("run_command"));
}

#[test]
fn a_refusal_stays_an_obstacle_after_other_work_succeeds() {
    for kind in [CallKind::Command, CHANGE] {
        let mut driven = Driven::new(LARGE);
        driven.fails(("deploy", kind), Failure::Forbidden);
        driven.calls(&[("note", CHANGE)]);
        driven.says("Done.");
        assert_eq!(driven.ending().obstacle.as_deref(), Some("its call of deploy was refused"));
    }
}

#[test]
fn a_refusal_is_no_obstacle_once_the_same_work_is_done() {
    let mut driven = Driven::new(LARGE);
    driven.fails(("write", CHANGE), Failure::Unseen);
    driven.calls(&[("read", READ), ("write", CHANGE)]);
    driven.says("Done.");
    assert_eq!(driven.ending().obstacle, None);
}

#[test]
fn a_change_runs_again_once_its_folders_instructions_were_given() {
    let mut driven = Driven::new(SMALL);
    driven.fails(("write", CHANGE), Failure::Uninstructed);
    assert_eq!(driven.calls(&[("write", CHANGE)]), ["write"]);
}

#[test]
fn a_refused_overwrite_is_held_when_a_small_model_repeats_it() {
    let mut driven = Driven::new(SMALL);
    driven.fails(("write", CHANGE), Failure::Unseen);
    assert_eq!(driven.calls(&[("write", CHANGE)]), ["-write"]);
}

#[test]
fn a_command_that_ends_with_an_error_is_no_obstacle() {
    let mut driven = Driven::new(LARGE);
    driven.fails(("test", CallKind::Command), FAILED);
    driven.says("Two tests fail.");
    assert_eq!(driven.ending().obstacle, None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_call_is_handed_out_once_and_the_turn_ends_in_time(
        replies in prop::collection::vec(prop::collection::vec(0..5usize, 0..5), 8),
        is_small: bool,
        failing in 0..8usize,
    ) {
        let tools = [("read", READ), ("a", CHANGE), ("b", PLAIN_CHANGE), ("run", CallKind::Command), REPEAT];
        let mut driven = Driven::new(Policy { max_steps: 8, ..if is_small { SMALL } else { LARGE } });
        for reply in replies {
            if matches!(driven.step, Step::End(_)) {
                break;
            }
            let calls: Vec<_> = reply.iter().map(|index| tools[*index]).collect();
            let fails = |name: &str| tools.get(failing).is_some_and(|(failing, _)| *failing == name);
            let steps = driven.calls_ending(&calls, |name| Report { failure: fails(name).then_some(FAILED), ..Report::default() });
            let handed_out: Vec<_> = steps.iter().flat_map(|step| step.split(' ')).collect();
            prop_assert_eq!(handed_out.len(), calls.len());
            for (name, (written, kind)) in handed_out.iter().zip(&calls) {
                prop_assert!(name.trim_start_matches('-') == *written || *kind == CallKind::Repeat);
            }
        }
        prop_assert!(matches!(driven.step, Step::End(_)));
    }
}
