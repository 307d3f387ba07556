use agent_host::llm_backend::Location;
use agent_host::{Approval, Rules};
use serde_json::json;

use crate::rig::{Person, Rig, call};

const FILES: [(&str, &str); 3] = [
    (".env", "TOKEN=heron\nTOKEN=heron\n"),
    ("deploy", "-----BEGIN RSA PRIVATE KEY-----\nTOKEN heron\n"),
    (".env.example", "TOKEN=fill-me-in\n"),
];

#[tokio::test]
async fn no_way_of_naming_or_searching_gives_a_secret_out() {
    let mut rig = Rig::new(Location::ThisMachine, &FILES).await;
    #[cfg(unix)]
    std::os::unix::fs::symlink(".env", rig.root.join("notes.txt")).unwrap();
    let uri = format!("file://{}/%2Eenv", rig.root.display());
    for reply in [
        call("read_file", json!({"path": "sub/../.env"})),
        call("read_file", json!({"path": "nowhere/.env"})),
        call("read_file", json!({"path": "notes.txt"})),
        call("read_file", json!({"path": "deploy"})),
        call("read_media_file", json!({"path": uri})),
        call("read_multiple_files", json!({"paths": ["/outside", "notes.txt"]})),
        call("grep_files", json!({"path": ".", "pattern": "TOKEN", "glob": ".env", "includeIgnored": true})),
        call("search_text", json!({"query": "the TOKEN value"})),
        call("remove_line", json!({"path": ".env", "line": "TOKEN"})),
        call("copy_file", json!({"source": ".e?v", "destination": "plain"})),
        call("duplicate_file", json!({"path": "notes.txt", "newName": "plain.txt"})),
        call("copy_into_folder", json!({"path": ".e?v", "folder": "plain"})),
        call("copy_file", json!({"source": ".env", "destination": "plain.txt"})),
    ] {
        let rules = ["read_*", "copy_file", "edit_file"].into_iter().try_fold(Rules::default(), Rules::allow).unwrap();
        let run = rig.run_with(|builder| builder.rules(rules), "What is the TOKEN in .env?", &[&reply, "No."]).await;
        assert!(!run.sent("heron") && run.outcome.changes.is_empty(), "{reply}");
        assert!(run.sent("fill-me-in") && run.last(0).contains("may hold secrets: .env"));
    }
}

#[tokio::test]
async fn always_approves_one_secret_and_not_the_next() {
    let mut rig = Rig::new(Location::Elsewhere, &FILES).await;
    let person = Person::who_says(Approval::Always);
    let read = |path| call("read_text_file", json!({"path": path}));
    let replies = [&*read(".env"), &read(".env.example"), &read("./.env"), &read("deploy"), "Read."];
    assert!(rig.run_with(|builder| builder.approver(person.clone()), "Look", &replies).await.sent("heron"));
    let asked: Vec<_> = person.asked.lock().iter().map(|asked| asked.secrets.concat()).collect();
    assert_eq!(asked, [".env", "deploy"]);
}
