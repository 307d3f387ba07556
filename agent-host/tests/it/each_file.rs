use std::sync::Arc;

use agent_host::llm_backend::{EventStream, Location, Model, Request, Scripted};
use agent_host::{Agent, AgentBuilder, Approval, Event, Failure, PlannedFile, Rules};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Person, Rig, Run, allow_all, call, png};

const BILLS: [(&str, &str); 2] =
    [("in/1.txt", "Gas\n4 May 2026\nDue 1.200,50\n"), ("in/2.txt", "Water\n2026-06-01\nDue 30.25\n")];
const GAS: &str = r#"{"who": "Gas", "day": "4 May 2026", "due": "1.200,50"}"#;
const WATER: &str = r#"{"who": "Water", "day": "2026-06-01", "due": "30.25"}"#;

fn each(more: Value) -> String {
    let question = |name, kind| json!({"name": name, "question": "What is it?", "type": kind});
    let mut arguments = json!({"paths": ["in"], "questions": [question("who", "text"), question("day", "date"), question("due", "number")]});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call("for_each_file", arguments)
}

/// A model that answers for each file by what it is shown, since the files come to it in any order.
struct Reader {
    main: Scripted,
    answers: Vec<(&'static str, String)>,
    asked: Mutex<Vec<Request>>,
}

impl Model for Reader {
    fn generate(&self, request: Request) -> EventStream {
        if request.response_schema.is_none() {
            return self.main.generate(request);
        }
        let shown = request.messages.last().unwrap().text().into_owned();
        self.asked.lock().push(request.clone());
        Scripted::new([&self.answers.iter().find(|(name, _)| shown.contains(name)).unwrap().1]).generate(request)
    }
}

/// Runs one call. `answers` are those for the first file and for any other. The requests for the files come first.
async fn run_each(
    rig: &mut Rig,
    set_up: impl FnOnce(AgentBuilder) -> AgentBuilder,
    more: Value,
    answers: [&str; 2],
) -> Run {
    let answers = vec![("1.txt", answers[0].to_owned()), ("", answers[1].to_owned())];
    let model = Arc::new(Reader { main: Scripted::new([&each(more), "Done."]), answers, asked: Mutex::default() });
    let agent = set_up(Agent::builder(model.clone(), rig.hub.clone())).build();
    let events = Mutex::new(Vec::new());
    let outcome = agent.run(&mut rig.conversation, "Go", &|event| events.lock().push(event), &Default::default()).await;
    let requests = [model.asked.lock().clone(), model.main.requests()].concat();
    Run { outcome, requests, events: events.into_inner() }
}

fn result(run: &Run) -> String {
    run.last(run.requests.len() - 1)
}

#[tokio::test]
async fn code_sums_the_amounts_that_the_model_copies() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let run = run_each(&mut rig, allow_all, json!({"sql": "SELECT SUM(due) FROM t"}), [GAS, WATER]).await;
    assert!(result(&run).contains("| 1230.75 |"), "{}", result(&run));
    assert_eq!(run.outcome.sources.iter().map(ToString::to_string).collect::<Vec<_>>(), ["in/1.txt", "in/2.txt"]);
}

#[tokio::test]
async fn each_file_goes_to_the_model_alone() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let run = run_each(&mut rig, allow_all, json!({}), [GAS, WATER]).await;
    assert_eq!([0, 1].map(|request| run.last(request).matches("<file ").count()), [1, 1]);
    assert_eq!(run.requests[0].messages.split_last().unwrap().1, run.requests[1].messages.split_last().unwrap().1);
}

#[tokio::test]
async fn an_amount_that_the_file_lacks_is_named_and_not_counted() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let run = run_each(
        &mut rig,
        allow_all,
        json!({"sql": "SELECT SUM(due) FROM t"}),
        [&GAS.replace("1.200,50", "999"), WATER],
    )
    .await;
    assert!(result(&run).contains("| 30.25 |") && result(&run).contains("was found in in/1.txt"), "{}", result(&run));
}

#[tokio::test]
async fn renaming_is_one_plan_with_one_approval_and_one_undo() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let person = Person::who_says(Approval::Once);
    let asking = |builder: AgentBuilder| builder.approver(person.clone());
    let run = run_each(&mut rig, asking, json!({"renameTo": "{day:%Y-%m} {who}"}), [GAS, WATER]).await;
    assert_eq!(run.changes(), ["moved in/1.txt to in/2026-05 Gas.txt", "moved in/2.txt to in/2026-06 Water.txt"]);
    assert_eq!(person.asked.lock().len(), 1);
    assert!(run.events.iter().any(|event| matches!(event, Event::FilePlan { plan, .. } if plan.files.len() == 2)));

    let agent = Agent::builder(Arc::new(Scripted::new([""; 0])), rig.hub.clone()).build();
    assert_eq!(agent.undo(&mut rig.conversation, &Default::default()).await.unwrap().len(), 1);
    assert_eq!(rig.text("in/1.txt"), BILLS[0].1);
}

#[tokio::test]
async fn the_user_can_correct_a_plan() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let person = Person::who_says(Approval::Corrected(vec![PlannedFile::new("in/2.txt", Some("water.txt".into()))]));
    let moving = call("for_each_file", json!({"paths": ["in"], "moveTo": "out"}));
    let run = rig.run_with(|builder| builder.approver(person), "Move", &[&moving, "Done."]).await;
    assert_eq!(run.changes(), ["moved in/2.txt to water.txt"]);
}

#[tokio::test]
async fn a_correction_cannot_bring_in_another_file() {
    let mut rig = Rig::new(Location::Elsewhere, &[BILLS[0], ("other.txt", "")]).await;
    let person = Person::who_says(Approval::Corrected(vec![PlannedFile::new("other.txt", None)]));
    let deleting = call("for_each_file", json!({"paths": ["in"], "delete": true}));
    let run = rig.run_with(|builder| builder.approver(person), "Delete", &[&deleting, "No."]).await;
    assert_eq!((run.failures(), run.changes().len()), (vec![Some(Failure::Forbidden)], 0));
}

#[tokio::test]
async fn two_files_that_would_get_one_name_are_numbered() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let run = run_each(&mut rig, allow_all, json!({"renameTo": "{who}"}), [GAS, &WATER.replace("Water", "gas")]).await;
    assert_eq!(run.changes(), ["moved in/1.txt to in/Gas.txt", "moved in/2.txt to in/gas (2).txt"]);
}

#[tokio::test]
async fn every_extension_is_kept() {
    let mut rig = Rig::new(Location::Elsewhere, &[("in/a.numbers", ""), ("in/b.tar.gz", "")]).await;
    let renaming = call("for_each_file", json!({"paths": ["in"], "renameTo": "{stem} [n] Shop.de"}));
    let expected =
        ["moved in/a.numbers to in/a [n] Shop.de.numbers", "moved in/b.tar.gz to in/b.tar [n] Shop.de.tar.gz"];
    assert_eq!(rig.run("Go", &[&renaming, "Done."]).await.changes(), expected);
}

#[tokio::test]
async fn a_glob_does_not_empty_the_folder() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "1"), ("b.txt", "2")]).await;
    let run = rig.run("Go", &[&call("for_each_file", json!({"paths": ["*"], "delete": true})), "No."]).await;
    assert_eq!(run.changes(), [""; 0]);
}

#[tokio::test]
async fn a_file_that_was_read_in_part_is_not_deleted() {
    let long = "Nothing of note on this line.\n".repeat(2000);
    let mut rig = Rig::new(Location::Elsewhere, &[("in/1.txt", &long), BILLS[1], ("other.txt", "")]).await;
    let run = run_each(&mut rig, allow_all, json!({"delete": true}), [GAS, WATER]).await;
    assert_eq!(run.changes(), ["deleted in/2.txt"]);
    assert_eq!(run.outcome.not_done, ["in/1.txt was kept, since only parts of it were read."]);
}

#[tokio::test]
async fn a_date_that_could_be_two_days_is_pointed_out() {
    let mut rig = Rig::new(Location::Elsewhere, &[("in/1.txt", "03/04/2026"), ("in/2.txt", "04/13/2026")]).await;
    let answers = [r#"{"day": "03/04/2026"}"#, r#"{"day": "04/13/2026"}"#];
    let run = run_each(&mut rig, allow_all, json!({"renameTo": "{day}"}), answers).await;
    assert!(result(&run).contains("The date of in/1.txt could have"), "{}", result(&run));
}

#[tokio::test]
async fn a_plan_that_cannot_be_meant_is_refused_before_anyone_sees_it() {
    for (more, why) in [
        (json!({"renameTo": "bill"}), "the same name"),
        (json!({"moveTo": "in"}), "already"),
        (json!({"renameTo": "{shop}"}), "is no column"),
        (json!({"delete": true, "where": "bytes > 0"}), "every one"),
        (json!({"delete": true, "sql": "SELECT 'in' AS path"}), "None of the"),
    ] {
        let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
        let mut arguments = more;
        arguments["paths"] = json!(["in"]);
        let run = rig.run("Go", &[&call("for_each_file", arguments), "No."]).await;
        assert!(run.last(1).contains(why), "{}", run.last(1));
        assert_eq!(run.changes(), [""; 0]);
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_a_named_row_and_a_part_not_done() {
    let mut rig =
        Rig::new(Location::Elsewhere, &[BILLS[0], ("in/broken.pdf", "%PDF-1.4\nnothing"), ("in/id_rsa", "key")]).await;
    let run = run_each(&mut rig, allow_all, json!({}), [GAS, GAS]).await;
    assert!(
        result(&run).contains("| in/broken.pdf |") && result(&run).contains("in/id_rsa may hold secrets"),
        "{}",
        result(&run)
    );
    assert_eq!(run.outcome.not_done.len(), 2);
}

#[tokio::test]
async fn a_picture_goes_to_a_model_that_sees() {
    let mut rig = Rig::new(Location::Elsewhere, &[BILLS[0]]).await;
    std::fs::write(rig.root.join("in/scan.png"), png(32)).unwrap();
    let run = run_each(&mut rig, allow_all, json!({"sql": "SELECT SUM(due) FROM t"}), [GAS, WATER]).await;
    assert_eq!(run.requests[..2].iter().flat_map(|request| &request.messages).flat_map(|it| it.pictures()).count(), 1);
}

#[tokio::test]
async fn a_file_that_has_been_answered_is_not_asked_about_again() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    run_each(&mut rig, allow_all, json!({}), [GAS, WATER]).await;
    std::fs::write(rig.root.join("in/2.txt"), "Water\nDue 31\n").unwrap();
    let run = run_each(
        &mut rig,
        allow_all,
        json!({"sql": "SELECT SUM(due) FROM t"}),
        [r#"{"due": "31"}"#, r#"{"due": "31"}"#],
    )
    .await;
    assert!(result(&run).contains("| 1231.5 |"), "{}", result(&run));
    assert_eq!(run.requests.iter().filter(|request| request.is_aside).count(), 1);
}

#[tokio::test]
async fn the_host_reads_nothing_with_a_tool_that_is_denied() {
    let mut rig = Rig::new(Location::Elsewhere, &BILLS).await;
    let run =
        rig.run_with(|builder| builder.rules(Rules::default().deny("read_text_file").unwrap()), "Go", &["No."]).await;
    assert!(!run.offers("for_each_file") && !run.offers("find_passages"));
}

#[tokio::test]
async fn all_of_a_long_text_is_read_in_pieces() {
    let text: String = (0..4000).map(|line| format!("Line {line} of the diary.\n")).collect();
    let mut rig = Rig::new(Location::Elsewhere, &[("diary.txt", &text)]).await;
    let reading = call("read_in_pieces", json!({"paths": ["diary.txt"], "question": "What happened?"}));
    let run = rig.run("Sum up", &[&reading, "A flood.", "NONE", "NONE", "A grant.", "Done."]).await;
    assert_eq!(
        run.requests[1..5]
            .iter()
            .map(|request| request.messages.last().unwrap().text().matches("of the diary").count())
            .sum::<usize>(),
        4000
    );
    assert!(result(&run).contains("A flood.") && result(&run).contains("A grant."));
}
