use agent_host::llm_backend::{InvalidCall, Location, Message, Picture};
use agent_host::{Event, Failure, Prompt, StopReason};
use serde_json::json;

use crate::rig::{Rig, allow_all, call, png};

fn showing(side: u32) -> Prompt {
    Prompt::from("Look").attach(Picture::decode("p.png", &png(side)).unwrap())
}

#[tokio::test]
async fn the_step_limit_ends_a_run() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let list = call("list_directory", json!({"path": "."}));
    let run = rig.run_with(|builder| allow_all(builder).max_steps(2), "Go", &[&list, &list]).await;
    assert_eq!((run.outcome.stop_reason, run.outcome.steps), (StopReason::MaxSteps, 2));
}

#[tokio::test]
async fn an_invalid_call_is_sent_back_three_times_with_its_cause() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let unknown = call("teleport", json!({}));
    let incomplete = call("read_text_file", json!({}));
    let run = rig.run("Go", &[&unknown, &incomplete, &unknown[..30], "<tool_call>\nread it"]).await;
    let cause = |event: &Event| {
        if let Event::InvalidCall { cause, .. } = event { Some(InvalidCall::kind(cause)) } else { None }
    };
    assert_eq!(
        run.events.iter().filter_map(cause).collect::<Vec<_>>(),
        ["unknown_tool", "arguments", "cut_off", "malformed"]
    );
    assert!(run.outcome.stop_reason == StopReason::InvalidCalls && run.last(1).contains("no tool called `teleport`"));
    assert!(run.requests[3].messages.iter().all(|message| message.calls().is_empty()));
}

#[tokio::test]
async fn a_repeated_write_does_not_run_a_third_time() {
    let mut rig = Rig::new(Location::Elsewhere, &[("log", "")]).await;
    let add = call("write_file", json!({"path": "log", "content": "x", "append": true}));
    let run = rig.run("Go", &[&add, &add, &add, "Done."]).await;
    assert_eq!((rig.text("log").as_str(), run.failures()), ("xx", vec![None, None, Some(Failure::Barred)]));
}

#[tokio::test]
async fn a_long_result_is_cut_and_kept_whole() {
    let mut rig = Rig::new(Location::Elsewhere, &[("long", &"word ".repeat(8000))]).await;
    let run = rig.run("Go", &[&call("read_text_file", json!({"path": "long"})), "Long."]).await;
    let Some(Message::Tool { call_id, content }) = run.requests[1].messages.last() else { panic!() };
    assert!(content.text().len() < 25_000 && content.text().contains("read_result"));
    let run =
        rig.run("And the end?", &[&call("read_result", json!({"id": call_id, "offset": 39_990})), "Words."]).await;
    assert_eq!(run.last(1), "word word ");
}

#[tokio::test]
async fn a_full_context_is_summarised_and_the_requests_stay() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.context_size = 8000;
    rig.run("Tell me of tides", &[&"The tide turns. ".repeat(700)]).await;
    let run =
        rig.run(Prompt::from("And of wind?").attach("Gale. ".repeat(1200)), &["We spoke of tides.", "It blows."]).await;
    let sent: String = run.requests[1].messages.iter().map(|message| message.text()).collect();
    assert!(["Tell me of tides", "We spoke of tides.", "And of wind?"].iter().all(|text| sent.contains(text)));
    assert!(!sent.contains("The tide turns") && run.outcome.answer == "It blows.");
}

#[tokio::test]
async fn a_prompt_that_can_never_fit_stays_out_of_the_history() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.context_size = 400;
    for prompt in ["word ".repeat(1000).into(), showing(1280)] {
        assert_eq!(rig.run(prompt, &[]).await.outcome.stop_reason, StopReason::Error);
    }
    assert!(rig.conversation.transcript().is_empty());
}

#[tokio::test]
async fn pictures_fill_the_context_and_only_the_latest_twenty_are_shown() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    let count = |messages: &[Message]| messages.iter().flat_map(Message::pictures).count();
    for shown in 1..=21 {
        assert_eq!(count(&rig.run(showing(8), &["Seen."]).await.requests[0].messages), shown.min(20));
    }
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.context_size = 7000;
    rig.run(showing(1280), &["Seen."]).await;
    let run = rig.run(showing(1280), &["We saw a picture.", "Seen."]).await;
    assert!(run.last(0).contains("shows the picture p.png") && count(&run.requests[1].messages) == 1);
}
