use std::sync::Arc;

use agent_host::llm_backend::{Location, Scripted};
use agent_host::{Agent, StopReason};
use serde_json::json;

use crate::rig::{Rig, allow_all, call};

#[tokio::test]
async fn the_host_says_what_changed() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one\n"), ("b.txt", "one\n")]).await;
    let run = rig.run("Rename one to two everywhere", &["I have renamed it in all files.", "I have renamed it."]).await;
    assert!(run.outcome.changes.is_empty() && run.outcome.lacks_change && run.last(1).contains("Nothing has changed"));

    let replies = [
        call("write_file", json!({"path": "draft.txt", "content": "x"})),
        call("move_file", json!({"source": "draft.txt", "destination": "c.txt"})),
        call("replace_in_files", json!({"path": ".", "pattern": "one", "replacement": "two"})),
        call("move_file", json!({"source": "b.txt", "destination": "d.txt"})),
    ];
    let run = rig.run("Go on", &[&replies[0], &replies[1], &replies[2], &replies[3], "I deleted it all."]).await;
    assert_eq!(run.changes(), ["created c.txt", "modified a.txt", "modified b.txt", "moved b.txt to d.txt"]);
    assert!(!run.outcome.lacks_change && !rig.run("What is in a.txt?", &["Two."]).await.outcome.lacks_change);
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
async fn a_first_miss_is_not_the_end_where_the_file_is_elsewhere() {
    let mut rig = Rig::new(Location::Elsewhere, &[("car/policy.txt", "KX")]).await;
    let read = |path| call("read_text_file", json!({"path": path}));
    let run = rig
        .run("Read policy.txt", &[&read("policy.txt"), "I could not find it.", &read("car/policy.txt"), "KX."])
        .await;
    assert!(run.last(1).contains("These exist: car/policy.txt") && run.outcome.answer == "KX.");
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
    let steps = r#"{"steps": ["Create b.txt", "Add x to a.txt"]}"#;
    let model = Scripted::new([steps, &write, "Done.", "Step 2: Added x.", "Added x.", r#"{"steps": []}"#]);
    let agent = allow_all(Agent::builder(Arc::new(model), rig.hub.clone())).build();
    let outcome = agent.plan(&mut rig.conversation, "Go", &|_| {}, &Default::default()).await;
    assert_eq!((outcome.stop_reason, outcome.changes.len()), (StopReason::Blocked, 1));
}
