//! Leading a small model on a server that is not ours.

use agent_host::llm_backend::Location;
use agent_host::{AgentBuilder, Approval, CallOutcome};

use crate::club::Club;
use crate::rig::{Person, Rig, Run, allow_all};

/// Each tool is judged, and the one that seems to read is judged again.
const JUDGEMENTS: [&str; 3] = ["get", "It lists.\nget", "set"];
const PAY: &str = r#"{"wanted": "mark the fee of Ruth Hale as paid", "tools": ["mark_paid"]}"#;
const LIST: &str = r#"{"wanted": "list the members", "tools": ["list_members"]}"#;

fn pay(member: u32) -> String {
    format!(r#"{{"facts": "", "calls": [{{"member_id": {member}}}]}}"#)
}

async fn small(club: &Club) -> Rig {
    let mut rig = club.rig(Location::InProcess).await;
    rig.parameters = Some(3_000_000_000);
    rig
}

async fn run(club: &Club, request: &str, wish: &str, replies: &[&str]) -> Run {
    small(club).await.run_with(allow_all, request, &[&[wish], &JUDGEMENTS[..], replies].concat()).await
}

#[tokio::test]
async fn the_call_is_written_in_sight_of_the_matching_record_and_without_optional_arguments() {
    let run = run(&Club::default(), "Ruth Hale has paid", "set", &[PAY, &pay(17), "done", "It is marked."]).await;
    let question = run.last(5);
    assert!(question.contains(r#"{"id":17,"name":"Ruth Hale"}"#), "{question}");
    assert!(!question.contains("deadline") && !question.contains("Tina"), "{question}");
    assert_eq!((run.outcome.answer.as_str(), run.outcome.calls.len()), ("It is marked.", 1));
}

#[tokio::test]
async fn a_request_that_only_asks_is_offered_no_tool_that_may_write() {
    let club = Club::default();
    let run = run(&club, "Who is in the club?", "get", &[PAY, LIST, "Ruth Hale and Tina Brighton."]).await;
    let schema = run.requests[5].response_schema.as_ref().unwrap();
    assert_eq!(schema["properties"]["tools"]["items"]["enum"], serde_json::json!(["list_members"]));
    assert_eq!(run.outcome.sources[0].to_string(), "club: list_members");
    assert!(!club.has_had("mark_paid"));
}

#[tokio::test]
async fn a_tool_that_the_model_makes_up_is_reported_and_no_other_takes_its_place() {
    let (club, plan) = (Club::default(), PAY.replace(r#""mark_paid""#, r#""send_mail""#));
    let run = run(&club, "Email the members", "set", &[&plan, PAY]).await;
    assert!(run.outcome.answer.ends_with("I have no tool for that."), "{}", run.outcome.answer);
    assert!(!club.has_had("mark_paid"));
}

#[tokio::test]
async fn a_job_is_not_called_done_if_no_tool_does_its_last_part() {
    let plan = PAY.replace(r#""mark_paid""#, r#""mark_paid", "send_mail""#);
    let run = run(&Club::default(), "Ruth Hale has paid, thank her", "set", &[&plan, PAY, &pay(17), "done"]).await;
    assert!(run.outcome.answer.ends_with("I have no tool like send_mail."), "{}", run.outcome.answer);
    assert_eq!((run.outcome.calls.len(), run.outcome.not_done.len()), (1, 1));
}

#[tokio::test]
async fn anothers_record_is_not_changed_for_someone_who_is_not_there() {
    let (club, plan) = (Club::default(), PAY.replace("Ruth Hale", "Tom Bright"));
    let run = run(&club, "Tom Bright has paid", "set", &[&plan, &pay(21)]).await;
    assert!(run.outcome.answer.ends_with("I could not find Tom Bright."), "{}", run.outcome.answer);
    assert!(!club.has_had("mark_paid"));
}

#[tokio::test]
async fn a_change_of_no_rows_is_not_done_whatever_the_model_would_say() {
    let plan = PAY.replace("Ruth Hale", "member 5");
    let run =
        run(&Club::default(), "Member 5 has paid", "set", &[&plan, &pay(5), "nothing", &pay(5), &pay(5), &plan]).await;
    assert_eq!(run.outcome.calls.iter().map(|call| call.outcome).collect::<Vec<_>>(), [CallOutcome::NoEffect]);
    assert_eq!(run.outcome.not_done.len(), 1);
}

#[tokio::test]
async fn a_tool_that_the_request_does_not_ask_for_is_not_called() {
    let club = Club::default();
    let run = run(
        &club,
        "Email the members",
        "set",
        &[&PAY.replace("mark the fee of Ruth Hale as paid", "email the members"), "no", "no"],
    )
    .await;
    assert!(run.outcome.answer.ends_with("I have no tool for that."), "{}", run.outcome.answer);
    assert!(!club.has_had("mark_paid"));
}

#[tokio::test]
async fn without_leave_the_host_does_not_look_round() {
    let (club, person) = (Club::default(), Person::who_says(Approval::Deny(String::new())));
    let set_up = |builder: AgentBuilder| builder.approver(person.clone());
    small(&club).await.run_with(set_up, "Who is in the club?", &[&["get"], &JUDGEMENTS[..], &[LIST]].concat()).await;
    let asked: Vec<_> = person.asked.lock().iter().map(|question| question.name.clone()).collect();
    assert_eq!(asked, ["look_round", "list_members"]);
    assert_eq!(*club.called.lock(), [""; 0]);
}

#[tokio::test]
async fn talk_is_answered_with_no_tools_and_no_look() {
    let club = Club::default();
    let run = small(&club).await.run("Hello", &["chat", "Hello."]).await;
    assert_eq!((run.outcome.answer.as_str(), club.called.lock().len()), ("Hello.", 0));
}
