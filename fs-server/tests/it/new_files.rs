use serde_json::json;

use crate::harness::World;

const FEES: &str = "Name,Group,Owes\nAnn,A,12.5\nBo/b,B,3.25\nCy,A,7\n";

#[test]
fn the_files_of_a_glob_are_joined_as_people_count() {
    let world = World::new();
    world.put("ch10.md", "ten\n");
    world.put("ch2.md", "\u{feff}two");
    world.serve().ok("join_files", json!({"paths": ["ch*.md"], "destination": "all.md"}));
    assert_eq!(world.text("all.md"), "two\n\nten\n");
}

#[test]
fn joined_tables_have_one_header() {
    let world = World::new();
    for (name, text) in [("a.csv", "x,y\r\n1,2"), ("b.csv", "x,y\r\n3,4\r\n"), ("c.csv", "y,x\n5,6\n")] {
        world.put(name, text);
    }
    let mut client = world.serve();
    client.ok("join_files", json!({"paths": ["a.csv", "b.csv"], "destination": "all.csv"}));
    assert_eq!(world.text("all.csv"), "x,y\r\n1,2\r\n3,4\r\n");
    client.refused("join_files", json!({"paths": ["a.csv", "c.csv"], "destination": "bad.csv"}), "columns may differ");
}

#[test]
fn plain_text_becomes_a_document_as_it_is() {
    let world = World::new();
    world.put("a.txt", "2 * 3 * 4 is 24\n");
    let mut client = world.serve();
    client.ok("join_files", json!({"paths": ["a.txt"], "destination": "a.docx"}));
    assert!(client.ok("read_text_file", json!({"path": "a.docx"})).text.replace('\\', "").contains("2 * 3 * 4 is 24"));
}

#[test]
fn a_word_template_gives_a_file_for_each_row_in_one_change() {
    let world = World::new();
    world.put("fees.csv", FEES);
    let mut client = world.serve();
    client.ok("write_file", json!({"path": "form.docx", "content": "Dear {name},\n\nYou owe **{Owes}**."}));
    client
        .ok("fill_template", json!({"paths": ["fees.csv"], "template": "form.docx", "destination": "out/{Name}.docx"}));
    assert_eq!(
        client.ok("read_text_file", json!({"path": "out/Bo-b.docx"})).text.replace("**", ""),
        "Dear Bo/b,\n\nYou owe 3.25.\n"
    );
    client.ok("undo_change", json!({}));
    assert!(!world.root.join("out").exists());
}

#[test]
fn two_rows_that_would_share_a_name_make_no_file() {
    let world = World::new();
    world.put("fees.csv", FEES);
    world.serve().refused(
        "fill_template",
        json!({"paths": ["fees.csv"], "text": "{Name}", "destination": "{Group}.txt"}),
        "Two files",
    );
    assert!(!world.root.join("B.txt").exists());
}

#[test]
fn a_column_in_the_destination_splits_a_table() {
    let world = World::new();
    world.put("fees.csv", FEES);
    world.serve().ok("save_table", json!({"paths": ["fees.csv"], "destination": "{Group}.csv"}));
    assert_eq!(world.text("A.csv"), "Name,Group,Owes\nAnn,A,12.5\nCy,A,7\n");
}

#[test]
fn a_table_is_sorted_and_loses_a_column_in_place() {
    let world = World::new();
    world.put("fees.csv", FEES);
    let mut client = world.serve();
    for sql in [
        "ALTER TABLE t ORDER BY Owes",
        "ALTER TABLE t DROP COLUMN \"Group\"",
        "ALTER TABLE t RENAME COLUMN Owes TO Due",
    ] {
        client.ok("edit_table", json!({"path": "fees.csv", "sql": sql}));
    }
    assert_eq!(world.text("fees.csv"), "Name,Due\nBo/b,3.25\nCy,7\nAnn,12.5\n");
}

#[test]
fn rows_with_formulas_are_not_sorted() {
    let world = World::new();
    let mut client = world.serve();
    client.ok("write_file", json!({"path": "a.xlsx", "content": "a,b\n2,0\n1,0\n"}));
    client.ok("edit_table", json!({"path": "a.xlsx", "cells": {"B2": "=A2*2", "B3": "=A3*2"}}));
    client.refused("edit_table", json!({"path": "a.xlsx", "sql": "ALTER TABLE t ORDER BY a"}), "formulas");
}

#[test]
fn a_list_of_files_can_be_copied() {
    let world = World::new();
    world.put("a.txt", "a");
    world.serve().ok("move_files", json!({"moves": [{"source": "a.txt", "destination": "b/c.txt"}], "copy": true}));
    assert_eq!([world.text("a.txt"), world.text("b/c.txt")], ["a", "a"]);
}
