use std::sync::Arc;

use agent_host::llm_backend::{Location, Scripted};
use agent_host::{Agent, Approval, CancellationToken, Event, Failure, Rules, StopReason};
use serde_json::json;

use crate::rig::{Person, Rig, allow_all, call};

fn write(path: &str) -> String {
    call("write_file", json!({"path": path, "content": "x"}))
}

#[tokio::test]
async fn with_nobody_to_ask_only_reading_runs() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one")]).await;
    let both = call("read_text_file", json!({"path": "a.txt"})) + &write("b.txt");
    let run = rig.run_with(|builder| builder, "Go", &[&both, "I may not."]).await;
    assert_eq!(run.failures(), [None, Some(Failure::Forbidden)]);
    assert!(run.last(1).contains("nobody can be asked") && !rig.root.join("b.txt").exists());
}

#[tokio::test]
async fn a_deny_rule_beats_an_allow_rule_and_the_user() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let person = Person::who_says(Approval::Once);
    let rules = Rules::default().allow("*").unwrap().deny("files__write_*").unwrap();
    let run = rig.run_with(|builder| builder.rules(rules).approver(person.clone()), "Go", &[&write("a"), "No."]).await;
    assert!(run.requests[0].tools.iter().all(|tool| tool.name != "write_file"));
    assert!(person.asked.lock().is_empty() && !rig.root.join("a").exists());
}

#[tokio::test]
async fn once_asks_again_always_does_not_and_a_reason_reaches_the_model() {
    for (answer, questions, files) in
        [(Approval::Once, 2, 2), (Approval::Always, 1, 2), (Approval::Deny("Later".into()), 2, 0)]
    {
        let mut rig = Rig::new(Location::Elsewhere, &[]).await;
        let person = Person::who_says(answer);
        let run =
            rig.run_with(|builder| builder.approver(person.clone()), "Go", &[&write("a"), &write("b"), "Hm."]).await;
        assert_eq!((person.asked.lock().len(), run.changes().len()), (questions, files));
        assert_eq!(run.sent("and said: Later"), files == 0);
    }
}

#[tokio::test]
async fn an_interrupt_closes_each_call_and_a_resume_runs_none_of_them() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let model = Arc::new(Scripted::new([write("a") + &write("b"), "Stopped.".into()]));
    let agent = allow_all(Agent::builder(model.clone(), rig.hub.clone())).build();
    let cancel = CancellationToken::new();
    let stop_after_one = |event| {
        if matches!(event, Event::ToolResult { .. }) {
            cancel.cancel();
        }
    };
    let outcome = agent.run(&mut rig.conversation, "Go", &stop_after_one, &cancel).await;
    assert_eq!((outcome.stop_reason, outcome.changes.len()), (StopReason::Interrupted, 1));
    let outcome = agent.resume(&mut rig.conversation, &|_| {}, &Default::default()).await;
    assert!(outcome.answer == "Stopped." && !rig.root.join("b").exists());
    assert!(model.requests()[1].messages.last().unwrap().text().contains("was not run"));
}
