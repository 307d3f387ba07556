use agent_host::llm_backend::{Location, ToolChoice};
use agent_host::{AgentBuilder, ModelSize};
use serde_json::json;

use crate::rig::{Rig, allow_all, call};

const CHANGE: &str = r#"{"wants": "change"}"#;
const REPLY: &str = r#"{"wants": "answer"}"#;
const CLAIM: &str = r#"{"kind": "changed"}"#;
const INFORMATION: &str = r#"{"kind": "fact"}"#;

fn small(builder: AgentBuilder) -> AgentBuilder {
    allow_all(builder).profile(ModelSize::Small)
}

#[tokio::test]
async fn a_small_model_that_only_claims_a_change_is_made_to_call() {
    let mut rig = Rig::new(Location::InProcess, &[("list.txt", "tea\n")]).await;
    let add = call("append_line", json!({"path": "list.txt", "line": "jam"}));
    let run = rig.run_with(small, "Schreib Marmelade dazu.", &["Erledigt.", CHANGE, CLAIM, &add, "Fertig."]).await;
    assert_eq!((&run.requests[3].tool_choice, rig.text("list.txt").as_str()), (&ToolChoice::Required, "tea\njam\n"));
    assert_eq!((run.outcome.answer.as_str(), run.outcome.steps), ("Fertig.", 3));
}

#[tokio::test]
async fn a_model_that_is_made_to_call_may_decline() {
    let mut rig = Rig::new(Location::InProcess, &[]).await;
    let decline = call("decline", json!({"reason": "It has no title."}));
    let outcome = rig.run_with(small, "Fix the title", &["I have fixed it.", CHANGE, CLAIM, &decline]).await.outcome;
    assert_eq!(
        (outcome.answer.as_str(), outcome.lacks_change, outcome.expects_change),
        ("It has no title.", true, true)
    );
}

#[tokio::test]
async fn the_questions_stay_out_of_the_conversation() {
    let mut rig = Rig::new(Location::InProcess, &[]).await;
    let run = rig.run_with(small, "What is two and two?", &["Four.", REPLY, INFORMATION]).await;
    assert_eq!((rig.conversation.transcript().len(), run.outcome.lacks_change), (2, false));
}

#[tokio::test]
async fn an_answer_stands_when_its_review_is_unreadable() {
    let mut rig = Rig::new(Location::ThisMachine, &[]).await;
    let outcome = rig.run_with(small, "Go", &["Done.", "Hm."]).await.outcome;
    assert_eq!((outcome.answer.as_str(), outcome.error, outcome.lacks_change), ("Done.", None, true));
}

#[tokio::test]
async fn a_small_model_gets_the_servers_examples_before_the_conversation() {
    let mut rig = Rig::new(Location::InProcess, &[]).await;
    let run = rig.run_with(small, "Hi", &["Hi.", REPLY, INFORMATION]).await;
    let request = &run.requests[0];
    let examples = &request.messages[..request.shared[0].0];
    assert!(examples.iter().flat_map(|message| message.calls()).any(|call| call.name == "rename_file"));
}
