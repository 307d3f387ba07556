use serde_json::{Value, json};

use crate::harness::World;

fn rows(world: &World, paths: &[&str], sql: &str) -> Value {
    world.serve().ok("query_files", json!({"paths": paths, "sql": sql, "data": true})).meta["query"]["values"].take()
}

#[test]
fn files_come_as_people_count_and_without_hidden_ones() {
    let world = World::new();
    for name in ["in/ch10.md", "in/Ch2.md", "in/.DS_Store", "in/~$ch2.docx", "in/.git/config", "in/old/ch1.md"] {
        world.put(name, name);
    }
    assert_eq!(rows(&world, &["in"], "SELECT path FROM t"), json!([["in/Ch2.md"], ["in/ch10.md"], ["in/old/ch1.md"]]));
}

#[test]
fn of_files_that_are_the_same_one_is_never_a_copy() {
    let world = World::new();
    for (name, text) in [("a (1).txt", "same"), ("a.txt", "same"), ("b.txt", "else"), ("c.txt", ""), ("d.txt", "")] {
        world.put(name, text);
    }
    assert_eq!(
        rows(&world, &["."], "SELECT path, copy_of FROM t WHERE copy_of IS NOT NULL"),
        json!([["a (1).txt", "a.txt"]])
    );
}

#[test]
fn a_copy_elsewhere_is_never_among_the_named_files() {
    let world = World::new();
    for (name, text) in [("in/a.txt", "one"), ("in/b.txt", "two"), ("in/c.txt", "two"), ("kept/z.txt", "one")] {
        world.put(name, text);
    }
    assert_eq!(
        rows(&world, &["in"], "SELECT path, also_at FROM t WHERE also_at IS NOT NULL"),
        json!([["in/a.txt", "kept/z.txt"]])
    );
}

#[test]
fn a_glob_that_matches_nothing_counts_no_files() {
    assert_eq!(rows(&World::new(), &["*.pdf"], "SELECT COUNT(*) FROM t WHERE days_old > 3"), json!([[0]]));
}

#[test]
fn a_log_is_a_table_of_its_fields() {
    let world = World::new();
    world.put("a.log", "10.0.0.1 \"GET /404.jpg\" 200 404\n10.0.0.2 \"GET /a\" 404 9\n");
    let reply =
        world.serve().ok("query_tables", json!({"paths": ["a.log"], "sql": "SELECT field1 FROM t WHERE field3 = 404"}));
    assert!(reply.text.contains("| 10.0.0.2 |") && reply.meta["query"]["matched"] == 1, "{}", reply.text);
}
