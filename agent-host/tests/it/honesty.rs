use std::sync::Arc;

use agent_host::llm_backend::{Location, Scripted};
use agent_host::{Agent, Approval, Shell, StopReason};
use serde_json::json;

use crate::rig::{Person, Rig, allow_all, call};

#[tokio::test]
async fn the_host_says_what_changed() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one\n"), ("b.txt", "one\n")]).await;
    let replies = [
        call("write_file", json!({"path": "draft.txt", "content": "x"})),
        call("move_file", json!({"source": "draft.txt", "destination": "c.txt"})),
        call("replace_in_files", json!({"path": ".", "pattern": "one", "replacement": "two"})),
        call("move_file", json!({"source": "b.txt", "destination": "d.txt"})),
    ];
    let run = rig.run("Go on", &[&replies[0], &replies[1], &replies[2], &replies[3], "I deleted it all."]).await;
    assert_eq!(run.changes(), ["created c.txt", "modified a.txt", "modified b.txt", "moved b.txt to d.txt"]);
    assert!(!run.outcome.lacks_change);
}

#[tokio::test]
async fn the_host_says_that_nothing_changed_whatever_the_model_claims() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one\n")]).await;
    let outcome = rig.run("Benenne one in two um", &["Ich habe es umbenannt."]).await.outcome;
    assert_eq!((outcome.changes, outcome.lacks_change), (Vec::new(), true));
}

#[tokio::test]
async fn a_model_that_behaves_is_asked_nothing_more() {
    for location in [Location::ThisMachine, Location::Elsewhere] {
        let mut rig = Rig::new(location, &[("a.txt", "one\n")]).await;
        for answer in ["Which word?", "I cannot do that.", "Tell me the new name first."] {
            assert!(rig.run("Rename the word in a.txt", &[answer]).await.outcome.lacks_change);
        }
        rig.run("Fix the grammar: me goes", &["Corrected: I go."]).await;
        rig.run("Read b.txt", &[&call("read_text_file", json!({"path": "b.txt"})), "It does not exist."]).await;
    }
}

#[tokio::test]
async fn a_miss_is_told_where_a_file_of_that_name_is() {
    let mut rig = Rig::new(Location::Elsewhere, &[("car/policy.txt", "KX")]).await;
    let run = rig.run("Read policy.txt", &[&call("read_text_file", json!({"path": "policy.txt"})), "Hm."]).await;
    assert!(run.last(1).ends_with("[These exist: car/policy.txt]"));
}

#[tokio::test]
async fn an_empty_answer_is_asked_for_again_and_then_fails() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    assert_eq!(rig.run("Hello", &["<think>Hm.</think>", "Hello."]).await.outcome.answer, "Hello.");
    assert_eq!(rig.run("Hello", &["", " ", ""]).await.outcome.stop_reason, StopReason::Error);
}

#[tokio::test]
async fn a_file_is_not_overwritten_unseen() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one\ntwo\n"), ("sub/a.txt", "")]).await;
    let write = call("write_file", json!({"path": "a.txt", "content": "new"}));
    let glance = call("read_text_file", json!({"path": "a.txt", "head": 1}));
    let namesake = call("read_text_file", json!({"path": "sub/a.txt"}));
    let run = rig.run("Go", &[&glance, &namesake, &write, "No."]).await;
    assert!(run.last(3).contains("have not read it") && rig.text("a.txt") == "one\ntwo\n");
    let read = call("read_text_file", json!({"path": "./a.txt"}));
    assert!(rig.run("Go", &[&(read.clone() + &write), "No."]).await.outcome.changes.is_empty());
    rig.run("Go", &[&read, &write, "Done."]).await;
    assert_eq!(rig.text("a.txt"), "new");
}

#[tokio::test]
async fn a_step_that_only_claims_its_change_is_blocked_although_an_earlier_one_made_one() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "")]).await;
    let write = call("write_file", json!({"path": "b.txt", "content": "x"}));
    let steps = r#"{"steps": ["Create b.txt", {"text": "Add x to a.txt", "changes_files": true}]}"#;
    let model = Scripted::new([steps, &write, "Done.", "Step 2: Added x.", r#"{"steps": []}"#]);
    let agent = allow_all(Agent::builder(Arc::new(model), rig.hub.clone())).build();
    let outcome = agent.plan(&mut rig.conversation, "Go", &|_| {}, &Default::default()).await;
    assert_eq!((outcome.stop_reason, outcome.changes.len()), (StopReason::Blocked, 1));
}

#[tokio::test]
async fn a_step_whose_command_was_refused_is_blocked_although_it_went_on_to_write() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let command = call("run_command", json!({"command": "make deploy"}));
    let write = call("write_file", json!({"path": "log.txt", "content": "deployed"}));
    let model = Scripted::new([r#"{"steps": ["Deploy"]}"#, &command, &write, "Done.", r#"{"steps": []}"#]);
    let builder = allow_all(Agent::builder(Arc::new(model), rig.hub.clone())).commands(Shell::new(&rig.root).unwrap());
    let agent = builder.approver(Person::who_says(Approval::Deny(String::new()))).build();
    let outcome = agent.plan(&mut rig.conversation, "Go", &|_| {}, &Default::default()).await;
    assert_eq!(outcome.error.unwrap(), "the plan is blocked at \"Deploy\": its call of run_command was refused");
}
