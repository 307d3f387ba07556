use std::sync::Arc;

use agent_host::llm_backend::{Location, Scripted};
use agent_host::{Agent, Error, Undo};
use serde_json::json;

use crate::rig::{Rig, call};

fn write(path: &str) -> String {
    call("write_file", json!({"path": path, "content": "x"}))
}

async fn undo(rig: &mut Rig) -> Result<Vec<Undo>, Error> {
    let agent = Agent::builder(Arc::new(Scripted::default()), rig.hub.clone()).build();
    agent.undo(&mut rig.conversation, &Default::default()).await
}

#[tokio::test]
async fn undo_takes_a_turn_back_and_counts_what_is_undone_already() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.run("First", &[&write("kept"), "Done."]).await;
    rig.run("Second", &[&write("a"), &write("b"), &write("c"), "Done."]).await;
    rig.hub.call("undo_change", Default::default()).await.unwrap();
    std::fs::write(rig.root.join("a"), "mine").unwrap();
    let reports = undo(&mut rig).await.unwrap();
    assert_eq!(reports.iter().map(|report| report.undone).collect::<Vec<_>>(), [true, true, false]);
    assert!(rig.text("a") == "mine" && rig.text("kept") == "x" && !rig.root.join("b").exists());
}

#[tokio::test]
async fn a_change_that_its_server_will_not_undo_is_reported_and_does_not_jam_the_next_undo() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.run("First", &[&write("a"), "Done."]).await;
    let read_only = fs_server::FsServer::builder().folder(&rig.root).read_only(true).build().unwrap();
    rig.connect([agent_host::mcp_core::ServerSpec::embedded("files", read_only)]).await;
    let report = undo(&mut rig).await.unwrap().remove(0);
    assert_eq!((report.undone, report.text.contains(&report.id)), (false, true));
    assert_eq!(undo(&mut rig).await.unwrap(), []);
}

#[tokio::test]
async fn a_change_whose_server_is_away_can_be_undone_once_that_is_back() {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.run("First", &[&write("a"), "Done."]).await;
    rig.connect([]).await;
    assert!(undo(&mut rig).await.unwrap_err().to_string().contains("`files`, which made the change, is not connected"));
    rig.connect([rig.spec("files")]).await;
    assert!(undo(&mut rig).await.unwrap()[0].undone);
}
