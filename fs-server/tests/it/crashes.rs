use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

#[cfg(unix)]
use crate::harness::Client;
use crate::harness::{World, snapshot, transfer};

/// A file size limit stops a write at an exact byte: with a signal it is a kill, without it a full disk.
#[cfg(unix)]
#[test]
fn a_write_that_stops_half_way_leaves_the_old_content() {
    for kill in [false, true] {
        // The first file is appended to in place, the second is replaced, and the last is new.
        for (name, size, added) in [("large", 20 << 20, 2 << 20), ("small", 10, 24 << 20), ("new/file", 0, 24 << 20)] {
            let world = World::new();
            if size > 0 {
                world.put(name, "x".repeat(size));
            }
            let before = snapshot(&world.root);
            // POSIX counts this limit in blocks of 512 bytes.
            let setup = format!("ulimit -c 0; ulimit -f {}; {}", 21 << 11, if kill { "" } else { "trap '' XFSZ" });
            let mut client = Client::start(world.command_after(&setup, &["root"]), json!({}));
            client.begin_call(
                "write_file",
                json!({"path": name, "content": "y".repeat(added), "append": name != "small"}),
            );
            if kill {
                assert!(client.receive().is_null());
                assert!(snapshot(&world.root) != before, "the kill came too early to test the repair");
                drop((client, world.serve()));
            } else {
                assert!(client.reply().text.contains("too large"));
            }
            assert!(snapshot(&world.root) == before, "{name}, kill: {kill}");
        }
    }
}

#[cfg(unix)]
#[test]
fn repair_keeps_what_the_user_wrote_after_the_kill() {
    let world = World::new();
    world.put("log", "x".repeat(20 << 20));
    let mut client =
        Client::start(world.command_after(&format!("ulimit -c 0; ulimit -f {}", 21 << 11), &["root"]), json!({}));
    client.begin_call("write_file", json!({"path": "log", "content": "y".repeat(2 << 20), "append": true}));
    assert!(client.receive().is_null());
    world.put("log", "mine");
    drop((client, world.serve()));
    assert_eq!(world.text("log"), "mine");
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_state_or_the_new() {
    let far = crate::harness::far_folder();
    let far_path = far.path().to_str().unwrap();
    // Each folder's files go round in a circle. Some have the same content.
    let name = |index: usize| format!("tree/{}/{}", index % 4, index % 40);
    let circles: Vec<_> = (0..40).map(|index| transfer(&name(index), &name(index + 4))).collect();
    for (tool, arguments) in [
        ("write_file", json!({"path": "plain", "content": "n".repeat(300_000)})),
        ("write_file", json!({"path": "linked", "content": "n".repeat(300_000)})),
        ("copy_file", transfer("tree", "to/copy")),
        ("move_file", transfer("tree", &format!("{far_path}/tree"))),
        ("delete_path", json!({"path": "tree", "recursive": true})),
        ("move_files", json!({"moves": circles})),
    ] {
        let world = World::new();
        world.put("plain", "o".repeat(4 << 20));
        fs::hard_link(world.put("linked", "o".repeat(4 << 20)), world.root.join("twin")).unwrap();
        (0..40).for_each(|index| drop(world.put(&format!("tree/{}/{index}", index % 4), (index % 3).to_string())));
        let state = || (snapshot(&world.root), snapshot(far.path()));
        let serve = || world.serve_with(&["root", far_path]);
        let old = state();
        let mut client = serve();
        let start = Instant::now();
        client.ok(tool, arguments.clone());
        let span = start.elapsed();
        let new = state();
        client.ok("undo_change", json!({}));
        for step in 1..=16 {
            client.begin_call(tool, arguments.clone());
            std::thread::sleep(span.min(Duration::from_secs(1)) * step / 14);
            drop(client);
            client = serve();
            if state() != old {
                assert!(state() == new, "{tool} left a mixed state at step {step}");
                client.ok("undo_change", json!({}));
                assert!(state() == old, "{tool} was not undone at step {step}");
            }
        }
    }
}
