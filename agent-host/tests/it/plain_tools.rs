use agent_host::llm_backend::Location;
use agent_host::{Approval, Failure, Permission, Rules};
use serde_json::json;

use crate::rig::{Person, Rig, call};

#[tokio::test]
async fn a_local_model_is_offered_the_servers_plain_tools_and_a_hosted_one_its_standard_ones() {
    for (location, offered) in [(Location::ThisMachine, [true, false]), (Location::Elsewhere, [false, true])] {
        let run = Rig::new(location, &[]).await.run("Hi", &["Hi."]).await;
        assert_eq!(["replace_text", "edit_file"].map(|name| run.offers(name)), offered);
    }
}

#[tokio::test]
async fn a_plain_tools_result_reaches_the_model_as_the_server_wrote_it() {
    let mut rig = Rig::new(Location::InProcess, &[("list.txt", "tea")]).await;
    let run = rig.run("Go", &[&call("append_line", json!({"path": "list.txt", "line": "jam"})), "Done."]).await;
    assert_eq!((rig.text("list.txt"), run.last(1)), ("tea\njam\n".into(), "Done: modified list.txt.".into()));
}

#[tokio::test]
async fn two_equal_calls_add_two_lines_once_the_model_insists() {
    let mut rig = Rig::new(Location::InProcess, &[("tab.txt", "")]).await;
    let add = call("append_line", json!({"path": "tab.txt", "line": "coffee"}));
    let run = rig.run("Add two coffees", &[&add.repeat(2), &call("repeat_call", json!({})), "Done."]).await;
    assert_eq!(run.failures(), [None, Some(Failure::Barred), None]);
    assert_eq!(rig.text("tab.txt"), "coffee\ncoffee\n");
}

#[tokio::test]
async fn a_like_name_is_suggested_for_a_read_and_never_for_a_change() {
    let mut rig = Rig::new(Location::InProcess, &[("report2.txt", "mine")]).await;
    let miss = |tool| call(tool, json!({"path": "report.txt"}));
    let run = rig.run("Go", &[&miss("delete_file"), &miss("read_file"), "There is no such file."]).await;
    assert_eq!([1, 2].map(|request| run.last(request).contains("report2.txt")), [false, true]);
}

#[tokio::test]
async fn a_cut_read_is_not_a_whole_one() {
    let long = "line\n".repeat(4000);
    let mut rig = Rig::new(Location::ThisMachine, &[("long", &long)]).await;
    let read = call("read_file", json!({"path": "long"}));
    let run = rig.run("Go", &[&read, &call("write_file", json!({"path": "long", "content": ""})), "No."]).await;
    assert_eq!(run.failures(), [None, Some(Failure::Unseen)]);
}

#[tokio::test]
async fn the_user_sees_the_call_as_it_was_written_and_its_whole_effect() {
    let mut rig = Rig::new(Location::ThisMachine, &[("cache/1", ""), ("cache/2/3", "")]).await;
    let person = Person::who_says(Approval::Once);
    let arguments = json!({"path": "cache", "recursive": true});
    let replies = [&*call("delete_file", arguments.clone()), "Done."];
    rig.run_with(|builder| builder.approver(person.clone()), "Go", &replies).await;
    let asked = &person.asked.lock()[0];
    assert_eq!((&*asked.name, &*asked.called_as, json!(asked.arguments)), ("delete_path", "delete_file", arguments));
    assert_eq!(asked.diff.as_deref(), Some("delete cache/, with the 2 files in it\n"));
    assert_eq!(asked.grants, [Permission::Tool { server: "files".into(), name: "delete_path".into() }]);
}

#[tokio::test]
async fn a_rule_for_a_standard_tool_holds_for_those_that_narrow_it() {
    let mut rig = Rig::new(Location::ThisMachine, &[("a.txt", "one")]).await;
    let rules = Rules::default().deny("move_file").unwrap().allow("files__edit_file").unwrap();
    let edit = call("replace_text", json!({"path": "a.txt", "old": "one", "new": "two"}));
    let run = rig.run_with(|builder| builder.rules(rules), "Go", &[&edit, "Done."]).await;
    assert_eq!(["rename_file", "move_into_folder", "delete_file"].map(|name| run.offers(name)), [false, false, true]);
    assert_eq!(rig.text("a.txt"), "two");
}

#[tokio::test]
async fn the_offer_never_changes_and_the_rest_is_a_search_away() {
    let mut rig = Rig::new(Location::ThisMachine, &[("a.txt", "word")]).await;
    let search = call("search_tools", json!({"query": "size and permissions"}));
    let info = call("use_tool", json!({"name": "get_file_info", "arguments": r#"{"path": "a.txt"}"#}));
    let run = rig.run("Look", &[&search, &info, "Short."]).await;
    assert!(run.last(1).contains("get_file_info"));
    assert!(run.last(2).contains("size: 4"));
    assert!(run.requests.iter().all(|request| request.tools == run.requests[0].tools));
}

#[tokio::test]
async fn two_file_servers_each_give_their_plain_tools_and_their_context() {
    let mut rig = Rig::new(Location::ThisMachine, &[("boat.txt", "The berth is 14.\n")]).await;
    let other = Rig::new(Location::ThisMachine, &[("list.txt", "tea\n")]).await;
    rig.connect([rig.spec("work"), other.spec("home")]).await;
    let add = call("home__append_line", json!({"path": "list.txt", "line": "jam"}));
    let run = rig.run("Which berth? Add jam to list.txt.", &[&add, "14."]).await;
    assert_eq!(other.text("list.txt"), "tea\njam\n");
    assert!(run.last(0).contains("<file boat.txt (for the tools work__*)>"), "{}", run.last(0));
    assert!(!run.last(0).contains("There is no file named"), "{}", run.last(0));
}
