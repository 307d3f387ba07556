//! Making, listing and unpacking archives.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::harness::{World, snapshot};

fn zip_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A content that begins with `->` makes a link.
fn tar_gz_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_mode(0o4777);
        header.set_size(content.len() as u64);
        if let Some(target) = content.strip_prefix(b"->") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(target).unwrap();
        }
        header.set_cksum();
        builder.append(&header, *content).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

fn extraction(destination: &str) -> Value {
    json!({"path": "archive", "destination": destination})
}

#[test]
fn an_archive_is_listed_added_to_a_folder_and_undone() {
    for make in [zip_of, tar_gz_of] {
        let world = World::new();
        world.put("d/kept", "kept");
        world.put("archive", make(&[("./d/é.txt", b"one"), ("new\\deep\\b", b"two"), ("__MACOSX/._a", b"")]));
        let before = snapshot(&world.root);
        let mut client = world.serve();
        assert!(client.ok("list_directory", json!({"path": "archive"})).text.contains("d/é.txt (3 B)"));
        client.ok("extract_archive", extraction("."));
        assert_eq!(["d/kept", "d/é.txt", "new/deep/b"].map(|name| world.text(name)), ["kept", "one", "two"]);
        assert_eq!(snapshot(&world.root).len(), before.len() + 4);
        client.refused("extract_archive", extraction("."), "never overwritten");
        client.ok("undo_change", json!({}));
        assert_eq!(snapshot(&world.root), before);
    }
}

#[test]
fn a_bad_archive_leaves_nothing() {
    let zeros = vec![0; 40 << 20];
    for make in [zip_of, tar_gz_of] {
        let with = |name: &str, content: &[u8]| make(&[("fine", b"1"), (name, content)]);
        let mut damaged = with("b", &(0..2000u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        let middle = damaged.len() / 2;
        damaged[middle] ^= 0x10;
        for (archive, reason) in [
            (with("../out", b"2"), "outside the destination"),
            (with("/out", b"2"), "outside the destination"),
            (with("a\\..\\..\\out", b"2"), "outside the destination"),
            (with("fine/below", b"2"), "both as a file and as a folder"),
            (with("zeros", &zeros), "bomb"),
            (damaged, "archive"),
            (b"plain text".to_vec(), "no zip"),
        ] {
            let world = World::new();
            world.put("archive", archive);
            world.serve().refused("extract_archive", extraction("new/folder"), reason);
            assert_eq!(snapshot(&world.root).len(), 1, "{reason}");
        }
    }
}

#[test]
fn links_hooks_and_special_rights_are_left_out() {
    let world = World::new();
    world.put(
        "archive",
        tar_gz_of(&[("up", b"->.."), ("up/out", b"1"), (".git/hooks/pre-commit", b"x"), ("run", b"2")]),
    );
    let notes = world.serve().ok("extract_archive", extraction("d")).notes;
    assert!(notes.contains("links and special files: d/up]"), "{notes}");
    assert!(notes.contains("git would run: d/.git/hooks/pre-commit]"), "{notes}");
    assert_eq!(world.text("d/up/out"), "1");
    #[cfg(unix)]
    assert_eq!(snapshot(&world.root)[&world.root.join("d/run")].0 & 0o6022, 0);
}

#[test]
fn a_new_archive_has_neither_secrets_nor_hidden_files_unless_they_are_named() {
    let world = World::new();
    ["d/a.txt", "d/.env", "d/hidden/b", "e/c.txt", "e/id_rsa"].iter().for_each(|name| drop(world.put(name, name)));
    let mut client = world.serve_with(&["root", "--deny", "hidden"]);
    let reply = client.ok("create_archive", json!({"paths": ["d", "e/*.txt", "e/id_rsa"], "destination": "d/all.zip"}));
    assert!(reply.notes.contains("only by name: d/.env"));
    let archive = zip::ZipArchive::new(Cursor::new(world.get("d/all.zip"))).unwrap();
    assert_eq!(archive.file_names().collect::<Vec<_>>(), ["d/", "d/a.txt", "e/c.txt", "e/id_rsa"]);
    client.refused("create_archive", json!({"paths": ["e"], "destination": "d/all.zip"}), "never overwritten");
    client.refused("create_archive", json!({"paths": ["e"], "destination": "e.rar"}), "must end in .zip");
}
