use std::path::Path;
use std::sync::Arc;

use agent_host::llm_backend::{Scripted, Thinking};
use agent_host::{Error, Host, Options, Start};
use serde_json::json;

use crate::rig::call;

/// Options that read and write nothing outside `scratch`. The folder is read-only, so no journal is written either.
pub fn options(scratch: &Path, settings: &str) -> Options {
    std::fs::write(scratch.join("config.toml"), settings).unwrap();
    let mut options = Options::default();
    options.settings = Some(scratch.join("config.toml"));
    options.data_folder = Some(scratch.join("data"));
    options.dir = vec![".:ro".into()];
    options
}

#[tokio::test]
async fn one_host_has_conversations_in_two_folders_at_once() {
    let scratch = tempfile::tempdir().unwrap();
    let read = call("read_text_file", json!({"path": "name.txt"}));
    let model = Arc::new(Scripted::new([&read, "Read.", &read, "Read."]));
    let host = Host::builder(options(scratch.path(), "")).model(model.clone()).build().unwrap();
    let mut sessions = Vec::new();
    for name in ["north", "south"] {
        let folder = scratch.path().join(name);
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("name.txt"), name).unwrap();
        sessions.push(host.open(&folder, Start::New).await.unwrap());
    }
    for session in &mut sessions {
        session.agent.run(&mut session.conversation, "Which?", &|_| {}, &Default::default()).await;
    }
    let results = [1, 3].map(|index| model.requests()[index].messages.last().unwrap().text().into_owned());
    assert_eq!(results, ["north", "south"]);

    let north = scratch.path().join("north");
    assert!(matches!(host.open(&north, Start::Latest).await, Err(Error::Invalid(why)) if why.contains("is open")));
    drop(sessions);
    let resumed = host.open(&north, Start::Latest).await.unwrap().conversation;
    assert_eq!((resumed.transcript()[2].text(), resumed.folder()), ("north".into(), Some(&*north)));
    assert!(host.open(scratch.path(), Start::Latest).await.is_err());
}

#[tokio::test]
async fn an_option_beats_the_file_and_the_file_fills_the_rest() {
    let scratch = tempfile::tempdir().unwrap();
    let settings =
        "\u{feff}temperature = 0.9\r\ntop_k = 7\r\nthinking = 64\r\nsystem_prompt = 'Be brief.'\r\ndeny = ['grep_*']";
    let mut options = options(scratch.path(), settings);
    options.temperature = Some(0.1);
    let model = Arc::new(Scripted::new(["Hello."]));
    let host = Host::builder(options).model(model.clone()).build().unwrap();
    let mut session = host.open(scratch.path(), Start::New).await.unwrap();
    session.agent.run(&mut session.conversation, "Hi", &|_| {}, &Default::default()).await;
    let request = &model.requests()[0];
    assert_eq!(
        (request.sampling.temperature, request.sampling.top_k, request.thinking),
        (Some(0.1), Some(7), Thinking::Budget(64))
    );
    assert!(
        request.messages[0].text().starts_with("Be brief.")
            && request.tools.iter().all(|tool| tool.name != "grep_files")
    );
}

#[test]
fn a_fault_in_the_file_is_a_typed_error_that_names_it() {
    let scratch = tempfile::tempdir().unwrap();
    for (settings, cause) in [("\nmodle = 'x'", "line 2"), ("allow = ['[']", "`[`"), ("tool_mode = 'odd'", "`odd`")] {
        let error = Host::new(options(scratch.path(), settings)).err().unwrap();
        assert!(matches!(&error, Error::Settings { reason, .. } if reason.contains(cause)), "{error}");
    }
}
