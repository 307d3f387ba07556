use agent_host::llm_backend::{Location, ToolChoice};
use agent_host::{Approval, Rules};
use serde_json::json;

use crate::rig::{Person, Rig, call};

const CONFIG: &str = "cache:\r\n  ttl: 60\r\nqueue:\r\n  ttl: 60\r\n";

#[tokio::test]
async fn lines_are_added_removed_and_picked_and_the_other_bytes_stay() {
    let mut rig =
        Rig::new(Location::InProcess, &[("list.txt", "oat milk\r\nmilk\r\ntea"), ("etc/app.yaml", CONFIG)]).await;
    let add = call("append_line", json!({"path": "list.txt", "line": "jam"}));
    let remove = call("remove_line", json!({"path": "list.txt", "line": "Milk"}));
    let run = rig.run("Swap milk for jam", &[&add, &remove, "Done."]).await;
    assert_eq!(
        (rig.text("list.txt").as_str(), run.last(2).as_str()),
        ("oat milk\r\ntea\r\njam\r\n", "Done: modified list.txt.")
    );

    let mut change = json!({"path": "etc/app.yaml", "old": "ttl: 60", "new": "ttl: 5"});
    let vague = call("replace_text", change.clone());
    change["section"] = "queue".into();
    let run = rig.run("Set the queue's ttl to 5 in app.yaml", &[&vague, &call("replace_text", change), "Done."]).await;
    assert_eq!(run.requests[1].tool_choice, ToolChoice::Required);
    assert_eq!(rig.text("etc/app.yaml"), "cache:\r\n  ttl: 60\r\nqueue:\r\n  ttl: 5\r\n");
}

#[tokio::test]
async fn nothing_presses_the_model_into_a_guess() {
    let mut rig = Rig::new(Location::InProcess, &[("app.yaml", CONFIG), ("report2.txt", "mine"), ("old/a", "")]).await;
    let vague = call("replace_text", json!({"path": "app.yaml", "old": "ttl: 60", "new": "ttl: 5"}));
    let run = rig.run("Set the ttl to 5 in app.yaml", &[&vague, "Tell me which one."]).await;
    assert!(run.requests[1].tool_choice == ToolChoice::Auto && run.outcome.lacks_change);

    let miss = |tool| call(tool, json!({"path": "report.txt"}));
    let run = rig.run("Delete report.txt", &[&miss("delete_file"), &miss("read_file"), "There is no such file."]).await;
    assert!(!run.last(1).contains("report2") && run.last(2).contains("report2.txt"));

    let clobber = call("create_file", json!({"path": "report2.txt", "content": "x"}));
    let unnamed_folder = call("delete_file", json!({"path": "old"}));
    let elsewhere = call("delete_file", json!({"path": "new/a"}));
    let run = rig.run("Clear this folder of a in old", &[&clobber, &unnamed_folder, &elsewhere, "I cannot."]).await;
    assert!(run.outcome.changes.is_empty() && rig.text("report2.txt") == "mine");

    let decline = call("decline", json!({"reason": "It has no title."}));
    let run = rig.run("Fix the title in report2.txt", &["I have fixed it.", &decline]).await;
    assert_eq!(
        (&run.requests[1].tool_choice, run.outcome.answer.as_str()),
        (&ToolChoice::Required, "It has no title.")
    );
    rig.run("Add up the numbers in app.yaml", &["120."]).await;
    rig.run("Convert 5 miles to km", &["About 8 km."]).await;
}

#[tokio::test]
async fn a_failed_or_finished_call_is_not_run_again() {
    let mut rig = Rig::new(Location::InProcess, &[("list.txt", "tea\n")]).await;
    let add = call("append_line", json!({"path": "list.txt", "line": "jam"}));
    let run = rig.run("Add jam", &[&add, &add, &add, "Done."]).await;
    assert_eq!((rig.text("list.txt").as_str(), &run.requests[3].tool_choice), ("tea\njam\n", &ToolChoice::Answer));
    let miss = call("read_file", json!({"path": "absent"}));
    assert!(rig.run("Read it", &[&miss, &miss, "It is absent."]).await.last(2).contains("not run again"));
}

#[tokio::test]
async fn a_renaming_takes_whole_words_alone_and_a_cut_read_is_not_a_whole_one() {
    let long = "line\n".repeat(1000);
    let mut rig = Rig::new(Location::InProcess, &[("a.py", "load(download)\n"), ("long", &long)]).await;
    let rename = call("replace_in_all_files", json!({"old": "load", "new": "$read"}));
    let read = call("read_file", json!({"path": "long"}));
    let write = call("write_file", json!({"path": "long", "content": ""}));
    rig.run("Go", &[&rename, &read, &write, "No."]).await;
    assert_eq!((rig.text("a.py"), rig.text("long")), ("$read(download)\n".to_owned(), long));
}

#[tokio::test]
async fn a_change_after_a_failure_in_the_same_reply_waits() {
    let mut rig = Rig::new(Location::InProcess, &[("a.txt", "a"), ("b.txt", "b")]).await;
    let copy = call("copy_file", json!({"source": "work/a.txt", "destination": "b.txt"}));
    let run = rig.run("Go", &[&(copy + &call("delete_file", json!({"path": "a.txt"}))), "I cannot."]).await;
    assert!(run.sent("b.txt already exists") && run.last(1).contains("not run") && rig.text("a.txt") == "a");

    let delete = |path| call("delete_file", json!({"path": path}));
    let run = rig.run("Go", &[&(delete("absent.txt") + &delete("b.txt")), "Done."]).await;
    assert_eq!(run.changes().len(), 1, "the same work on another file goes ahead");
}

#[tokio::test]
async fn an_empty_report_and_a_pattern_for_a_file_are_sent_back() {
    let mut rig = Rig::new(Location::InProcess, &[("list.txt", "tea\n")]).await;
    let add = call("append_line", json!({"path": "list.txt", "line": "jam"}));
    rig.run("We ate the jam. Jot it down.", &["Done: added jam to list.txt.", &add, "Done."]).await;
    assert_eq!(rig.text("list.txt"), "tea\njam\n");

    assert_eq!(rig.run("What is on the list?", &["Done.", "Tea and jam."]).await.outcome.answer, "Tea and jam.");

    let loose = call("replace_text", json!({"path": "**/*.txt", "old": "tea", "new": "chai"}));
    assert!(rig.run("Go", &[&loose, "I cannot."]).await.last(1).contains("call replace_in_all_files"));
}

#[tokio::test]
async fn rules_and_the_user_see_the_real_call_and_its_whole_effect() {
    let files = [("a.tmp", ""), ("sub/b.tmp", ""), ("cache/1", ""), ("cache/2/3", ""), ("logo.png", "\0\x01")];
    let mut rig = Rig::new(Location::ThisMachine, &files).await;
    let person = Person::who_says(Approval::Once);
    let replies = [
        call("delete_file", json!({"path": "**/*.tmp"})),
        call("delete_file", json!({"path": "cache"})),
        call("write_file", json!({"path": "logo.png", "content": "x"})),
    ];
    let replies = [&*replies[0], &replies[1], &replies[2], "Done."];
    let run = rig.run_with(|builder| builder.approver(person.clone()), "Clear the cache", &replies).await;
    let asked: Vec<_> =
        person.asked.lock().iter().map(|asked| format!("{} {}", asked.name, asked.diff.as_ref().unwrap())).collect();
    assert_eq!(
        asked[..2],
        ["delete_path delete a.tmp\ndelete sub/b.tmp\n", "delete_path delete cache/, with the 2 files in it\n"]
    );
    assert!(asked[2].starts_with("write_file The file exists, with 2 bytes that are binary"));
    assert_eq!(run.changes(), ["deleted a.tmp", "deleted sub/b.tmp", "deleted cache", "modified logo.png"]);

    let run =
        rig.run_with(|builder| builder.rules(Rules::default().deny("delete_path").unwrap()), "Hi", &["Hi."]).await;
    assert!(run.requests[0].tools.iter().all(|tool| tool.name != "delete_file"));
}

#[tokio::test]
async fn the_offer_never_changes_and_the_rest_is_a_search_away() {
    let long = "word ".repeat(2000);
    let mut rig = Rig::new(Location::ThisMachine, &[("long.txt", &long)]).await;
    let search = call("search_tools", json!({"query": "size and permissions"}));
    let info = call("use_tool", json!({"name": "get_file_info", "arguments": r#"{"path": "long.txt"}"#}));
    let run = rig.run("Look", &[&search, &info, &call("read_file", json!({"path": "long.txt"})), "Long."]).await;
    assert!(
        run.last(1).contains("get_file_info")
            && run.last(2).contains("size: 10000")
            && run.last(3).contains("read_result")
    );
    assert!(run.requests.iter().all(|request| request.tools == run.requests[0].tools));
}
