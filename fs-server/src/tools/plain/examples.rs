//! Calls that a host can show a small model before the conversation. Their files are made up.

use mcp_core::extension::{Example, Passage};
use serde_json::{Value, json};

fn example(request: &str, arguments: Value, result: &str) -> Example {
    let mut example = Example::default();
    example.request = request.to_owned();
    example.arguments = arguments.as_object().cloned().unwrap_or_default();
    example.result = result.to_owned();
    example.answer = "Done.".to_owned();
    example
}

fn showing((path, text): (&str, &str), mut example: Example) -> Example {
    example.passages = vec![Passage::new(path, text)];
    example
}

fn among(names: &[&str], mut example: Example) -> Example {
    example.names = names.iter().map(|name| (*name).to_owned()).collect();
    example
}

pub(super) fn list_directory() -> Example {
    let mut example = example("List the folder web.", json!({"path": "web"}), "[FILE] index.html\n[FILE] logo.png");
    example.answer = "It holds index.html and logo.png.".to_owned();
    example
}

pub(super) fn search_text() -> Example {
    let found = "web/index.html\n9:Our clay comes from Pit Lane.";
    let mut example = example("Where do I buy clay?", json!({"query": "clay"}), found);
    example.answer = "From Pit Lane.".to_owned();
    example
}

pub(super) fn replace_text() -> Example {
    let arguments = json!({"path": "cone.rb", "old": "MAX_HEAT = 1300", "new": "MAX_HEAT = 1280"});
    let example = example("The highest heat should be 1280.", arguments, "Done: modified cone.rb.");
    showing(("cone.rb", "MAX_HEAT = 1300\nputs MAX_HEAT / 2\n"), example)
}

pub(super) fn replace_text_under_a_heading() -> Example {
    let arguments = json!({"path": "kiln.ini", "heading": "glaze", "old": "hold = 20", "new": "hold = 25"});
    let example = example("Hold the glaze firing for 25.", arguments, "Done: modified kiln.ini.");
    showing(("kiln.ini", "[bisque]\nheat = 950\nhold = 20\n[glaze]\nheat = 1220\nhold = 20\n"), example)
}

pub(super) fn replace_in_all_files() -> Example {
    let result = "Done: modified kiln.ini, modified web/index.html.";
    example("Call bisque biscuit in every file.", json!({"old": "bisque", "new": "biscuit"}), result)
}

pub(super) fn append_line() -> Example {
    let arguments = json!({"path": "birds.md", "line": "- barn owl"});
    let example = example("Add barn owl to my bird list.", arguments, "Done: modified birds.md.");
    showing(("birds.md", "- wren\n- grey heron\n"), example)
}

pub(super) fn remove_line() -> Example {
    let arguments = json!({"path": "birds.md", "line": "- grey heron"});
    example("That was no heron, so drop it from the list.", arguments, "Done: modified birds.md.")
}

pub(super) fn create_file() -> Example {
    let arguments = json!({"path": "source.txt", "content": "Pit Lane\n"});
    example("Note where I buy clay in source.txt.", arguments, "Done: created source.txt.")
}

pub(super) fn move_into_folder() -> Example {
    let result = "Done: moved new/a.wav to sounds/a.wav, moved new/b.wav to sounds/b.wav.";
    let arguments = json!({"path": "new/*.wav", "folder": "sounds"});
    let example = example("Put the new recordings with the other sounds.", arguments, result);
    among(&["x.swp", "new/a.wav", "new/b.wav", "new/c.log", "sounds/z.wav", "web/y.swp"], example)
}

pub(super) fn rename_file() -> Example {
    let arguments = json!({"path": "sounds/z.wav", "newName": "owl.wav"});
    example("z.wav should be called owl.", arguments, "Done: moved sounds/z.wav to sounds/owl.wav.")
}

pub(super) fn delete_file() -> Example {
    example("Clear out the swap files.", json!({"path": "**/*.swp"}), "Done: deleted web/y.swp, deleted x.swp.")
}
