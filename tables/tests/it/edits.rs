//! Edits of CSV files.

use std::sync::Arc;

use documents::workbook::{Address, Input};
use proptest::prelude::*;
use tables::{Error, Splice};

use crate::catalog;

fn apply(text: &str, splices: Vec<Splice>) -> String {
    splices
        .into_iter()
        .rev()
        .fold(text.to_owned(), |text, (span, new)| [&text[..span.start], &new, &text[span.end..]].concat())
}

fn try_edit(text: &str, sql: &str) -> Result<String, Error> {
    Ok(apply(text, catalog(&[("a.csv", text)]).edit(sql, Arc::new(|| true))?.for_text(text)?))
}

fn edited(text: &str, sql: &str) -> String {
    try_edit(text, sql).unwrap()
}

#[test]
fn a_new_value_is_written_as_its_column_is() {
    let text = "Tag;Betrag\r\n\"31.03.2026\";1.234,56 €\r\n02.03.2026;10,00 €";
    assert_eq!(
        edited(
            text,
            "UPDATE t SET Tag = '2026-04-05', Betrag = Betrag * 2 WHERE Betrag > 100; INSERT INTO t VALUES ('1.5.2026', 3)"
        ),
        "Tag;Betrag\r\n\"05.04.2026\";2.469,12 €\r\n02.03.2026;10,00 €\r\n01.05.2026;3,00 €"
    );
}

#[test]
fn a_new_row_goes_above_the_total() {
    assert_eq!(edited("a,n\nx,1\ny,2\nTotal,3\n", "INSERT INTO a (a) VALUES ('=z')"), "a,n\nx,1\ny,2\n'=z,\nTotal,3\n");
}

#[test]
fn a_cell_that_is_no_number_outlasts_arithmetic() {
    assert_eq!(edited("a,n\nx,1\ny,about 4\nz,3\n", "UPDATE t SET n = n * 2"), "a,n\nx,2\ny,about 4\nz,6\n");
}

#[test]
fn a_column_is_added_and_filled_in_one_call() {
    let sql = "ALTER TABLE t ADD COLUMN \"net, due\" REAL; UPDATE t SET \"net, due\" = n / 2.0 WHERE n = 1";
    assert_eq!(edited("Title\n\na,n\nx,1\ny,2\n", sql), "Title\n\na,n,\"net, due\"\nx,1,0.5\ny,2,\n");
}

#[test]
fn a_row_that_replaces_the_last_is_new() {
    let edit = catalog(&[("a.csv", "a,n\nx,1\n")])
        .edit("DELETE FROM t; INSERT INTO t VALUES ('x', 1)", Arc::new(|| true))
        .unwrap();
    assert_eq!(edit.summary(), "1 row added, 1 row removed, of 1.");
}

#[test]
fn an_edit_of_no_row_is_refused_with_the_nearest_value() {
    let refusal = try_edit("a,n\nbowl,1\n", "DELETE FROM t WHERE a = 'bowls'").unwrap_err().to_string();
    assert!(refusal.ends_with("The nearest values are: 'bowl'."), "{refusal}");
}

#[test]
fn any_other_statement_is_refused() {
    for sql in [
        "SELECT 1",
        "DROP TABLE t",
        "UPDATE t SET n = 2; ALTER TABLE t DROP COLUMN n",
        "ALTER TABLE t RENAME TO u",
        "UPDATE t SET n = 2; ATTACH 'x' AS x",
    ] {
        let refusal = try_edit("a,n\nx,1\n", sql).unwrap_err().to_string();
        assert!(refusal.contains("only UPDATE"), "{sql}: {refusal}");
    }
}

#[test]
fn cells_are_set_by_address_also_beyond_the_end() {
    let cells = [("B1", 5.5), ("D2", 6.0), ("A4", 7.0)]
        .map(|(at, number)| (Address::parse(at).unwrap(), Input::Number(number)));
    assert_eq!(apply("a;b\nc;d", tables::set_in_text("a;b\nc;d", &cells).unwrap()), "a;5,5\nc;d;;6\n;\n7;");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_edit_changes_its_rows_and_no_other_byte(
        names in prop::collection::vec("[aé]([,;\"\n ]?[aé]){0,3}", 2..7),
        (delimiter, newline, ends_in_one, is_quoted) in ("[,;\t]", "\n|\r\n", any::<bool>(), any::<bool>()),
        (changed, removed, new) in (0..7usize, 0..7usize, "b([,;\"\n ]?b){0,3}"),
    ) {
        let quote = |text: &str| if is_quoted || text.contains([',', ';', '"', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() };
        let line = |id: usize, name: &str| format!("{id}{delimiter}{}", quote(name));
        let lines = [format!("id{delimiter}name")].into_iter().chain(names.iter().enumerate().map(|(id, name)| line(id, name)));
        let text = lines.collect::<Vec<_>>().join(&newline) + if ends_in_one { &newline } else { "" };
        let sql = format!("UPDATE t SET name = '{new}' WHERE id = {changed}; DELETE FROM t WHERE id = {removed}; INSERT INTO t VALUES (9, '{new}')");
        let after = edited(&text, &sql);

        let staying = names.iter().enumerate().filter(|(id, _)| *id != removed);
        let wanted: Vec<_> = staying.clone().map(|(id, name)| (id, if id == changed { &new } else { name }.clone())).chain([(9, new.clone())]).collect();
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter.as_bytes()[0]).from_reader(after.as_bytes());
        prop_assert_eq!(reader.deserialize().collect::<Result<Vec<(usize, String)>, _>>().unwrap(), wanted);
        for (id, name) in staying.filter(|(id, _)| *id != changed) {
            prop_assert!(after.contains(&format!("{newline}{}{newline}", line(id, name))), "{:?}", after);
        }
        prop_assert_eq!(after.ends_with(&newline), ends_in_one);
    }
}
