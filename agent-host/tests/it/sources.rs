use agent_host::llm_backend::Location;
use agent_host::{Approval, ModelSize};
use serde_json::json;

use crate::rig::{Person, Rig, Run, allow_all, call};

fn statement() -> String {
    (0..420)
        .fold("Shop,Amount\n".to_owned(), |rows, row| rows + if row % 2 == 0 { "Paws,2.50\n" } else { "Deli,1.00\n" })
}

fn sources(run: &Run) -> Vec<String> {
    run.outcome.sources.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn a_query_is_a_source_with_its_count_of_rows() {
    let mut rig = Rig::new(Location::Elsewhere, &[("bank.csv", &statement())]).await;
    let sql = "SELECT SUM(Amount) FROM t WHERE Shop = 'Paws'";
    let run =
        rig.run("How much?", &[&call("query_tables", json!({"paths": ["bank.csv"], "sql": sql})), "It was 525."]).await;
    assert_eq!((sources(&run), run.outcome.not_found), (vec![format!("bank.csv: {sql} (210 rows)")], vec![]));
}

#[tokio::test]
async fn an_excerpt_says_which_part_it_is() {
    let mut rig = Rig::new(Location::ThisMachine, &[("bank.csv", &statement())]).await;
    let run = rig.run("Show the bank file", &["No."]).await;
    assert!(run.last(0).contains("(excerpt: rows 1 to ") && run.last(0).contains(" of 420)"), "{}", run.last(0));
}

#[tokio::test]
async fn a_sum_of_an_excerpt_is_marked_as_not_found() {
    let mut rig = Rig::new(Location::ThisMachine, &[("bank.csv", &statement())]).await;
    let run = rig.run("How much did I spend at Paws?", &["You spent 17.50 at Paws."]).await;
    assert_eq!((sources(&run), &run.outcome.not_found[..]), (vec!["bank.csv".to_owned()], &["17.50".to_owned()][..]));
}

#[tokio::test]
async fn general_knowledge_has_no_sources_and_is_not_marked() {
    let mut rig = Rig::new(Location::ThisMachine, &[("year.txt", "A good year for plums.\n")]).await;
    let run = rig.run("How many days has a leap year?", &["366."]).await;
    assert_eq!(run.outcome.closing_lines(), [""; 0]);
}

#[tokio::test]
async fn a_small_model_is_asked_once_about_a_number_from_nowhere() {
    let mut rig = Rig::new(Location::ThisMachine, &[("a.txt", "The rent is 900.\n")]).await;
    let replies = [
        &call("read_file", json!({"path": "a.txt"})),
        "It is 950.",
        r#"{"wants": "answer"}"#,
        "It is 960.",
        r#"{"kind": "fact"}"#,
    ];
    let run = rig.run_with(|builder| allow_all(builder).profile(ModelSize::Small), "And?", &replies).await;
    assert!(run.last(3).starts_with("Not found in the files: 950."), "{}", run.last(3));
    assert_eq!(run.outcome.not_found, ["960"]);
}

#[tokio::test]
async fn the_model_is_told_of_a_matching_file_that_cannot_be_read() {
    let mut rig = Rig::new(Location::ThisMachine, &[("plumber receipt.pdf", "%PDF-1.4\nnothing")]).await;
    let run = rig.run("What is on the plumber's receipt?", &["I cannot tell."]).await;
    assert!(run.sent("could not be read, or not all: plumber receipt.pdf"), "{}", run.last(0));
}

#[tokio::test]
async fn a_refused_change_is_a_part_not_done() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "")]).await;
    let person = Person::who_says(Approval::Deny(String::new()));
    let run = rig
        .run_with(
            |builder| builder.approver(person),
            "Delete a.txt",
            &[&call("delete_path", json!({"path": "a.txt"})), "Done."],
        )
        .await;
    assert_eq!(run.outcome.not_done, ["\"Delete a.txt\": its call of delete_path was refused"]);
}
