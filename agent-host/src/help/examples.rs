//! A few exchanges before the conversation, which show an embedded model how short and direct to be.
//!
//! They are part of the cached prefix, so they are read once.

use llm_backend::{AssistantTurn, Message, ToolCall};
use serde_json::json;

use super::{Help, Kit};
use crate::own_tools::RUN_COMMAND;
use crate::setup::Setup;

/// The examples take a third of this.
const MIN_CONTEXT: usize = 4096;

type Arguments = &'static [(&'static str, &'static str)];

enum Reply {
    Answer(&'static str),
    /// A tool, its arguments, its result, and the answer after that.
    Call(&'static str, Arguments, &'static str, &'static str),
}

const EXAMPLES: [(&str, Reply); 12] = [
    (
        "Folder: example\nFiles: birds.md, kiln.ini, new/a.wav, new/b.wav, new/c.log, sounds/z.wav, x.swp, web/index.html, web/y.swp\n\n\
         What have I got here?",
        Reply::Answer("birds.md, kiln.ini, x.swp, and the folders new, sounds and web."),
    ),
    (
        "Data from the files:\n<file kiln.ini>\n[bisque]\nheat = 950\nhold = 20\n[glaze]\nheat = 1220\nhold = 20\n</file>\n\n\
         How hot is a glaze firing?",
        Reply::Answer("It is 1220 degrees."),
    ),
    (
        "Hold the glaze firing for 25.",
        Reply::Call(
            "replace_text",
            &[("path", "kiln.ini"), ("old", "hold = 20"), ("new", "hold = 25"), ("section", "glaze")],
            "Done: modified kiln.ini.",
            "Done.",
        ),
    ),
    (
        "Where do I buy clay?",
        Reply::Call(
            "search_text",
            &[("query", "clay")],
            "web/index.html\n9:Our clay comes from Pit Lane.",
            "From Pit Lane.",
        ),
    ),
    (
        "Note that in source.txt.",
        Reply::Call(
            "create_file",
            &[("path", "source.txt"), ("content", "Pit Lane\n")],
            "Done: created source.txt.",
            "Done.",
        ),
    ),
    ("Who wrote Hamlet?", Reply::Answer("Shakespeare.")),
    (
        "Data from the files:\n<file birds.md>\n- wren\n- grey heron\n</file>\n\nAdd barn owl to my bird list.",
        Reply::Call(
            "append_line",
            &[("path", "birds.md"), ("line", "- barn owl")],
            "Done: modified birds.md.",
            "Done.",
        ),
    ),
    (
        "That was no heron, so drop it from the list.",
        Reply::Call(
            "remove_line",
            &[("path", "birds.md"), ("line", "- grey heron")],
            "Done: modified birds.md.",
            "Done.",
        ),
    ),
    (
        "Put the new recordings with the other sounds.",
        Reply::Call(
            "move_file",
            &[("source", "new/*.wav"), ("destination", "sounds")],
            "Done: moved new/a.wav to sounds/a.wav, moved new/b.wav to sounds/b.wav.",
            "Done.",
        ),
    ),
    (
        "Clear out the swap files.",
        Reply::Call("delete_file", &[("path", "**/*.swp")], "Done: deleted web/y.swp, deleted x.swp.", "Done."),
    ),
    (
        "Call bisque biscuit in every file.",
        Reply::Call(
            "replace_in_all_files",
            &[("old", "bisque"), ("new", "biscuit")],
            "Done: modified kiln.ini, modified web/index.html.",
            "Done.",
        ),
    ),
    ("There is no file named tea.doc.\n\nOpen tea.doc.", Reply::Answer("There is no file named tea.doc.")),
];

const CHECKED_FIX: &str = "Data from the files:\n<file cone.rb>\ndef half(heat)\n  heat * 2\nend\n</file>\n\n\
    half gives too much. Fix it, and check with ruby cone_test.rb.";
const CHECKED_FIX_CALLS: [(&str, Arguments, &str); 2] = [
    ("replace_text", &[("path", "cone.rb"), ("old", "heat * 2"), ("new", "heat / 2")], "Done: modified cone.rb."),
    (RUN_COMMAND, &[("command", "ruby cone_test.rb")], "The command ended with status 0.\n2 runs, 0 failures"),
];

/// A call and its result.
fn exchange(id: String, name: &str, arguments: Arguments, result: &str) -> [Message; 2] {
    let arguments = arguments.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect();
    [Message::Assistant(AssistantTurn::new("", vec![ToolCall::new(&id, name, arguments)])), Message::tool(id, result)]
}

/// An endpoint gets none, since its cache and its context are not known.
pub(crate) fn examples(setup: &Setup) -> Vec<Message> {
    let suits = setup.is_embedded() && setup.gives(Help::Examples) && setup.context_size() >= MIN_CONTEXT;
    let Some(kit) = Kit::of(setup).filter(|_| suits) else { return Vec::new() };
    let mut messages = Vec::new();
    for (index, (request, reply)) in EXAMPLES.iter().enumerate() {
        match reply {
            Reply::Answer(answer) => messages.extend([Message::user(*request), Message::assistant(*answer)]),
            Reply::Call(name, arguments, result, answer) if kit.has(name) => {
                messages.push(Message::user(*request));
                messages.extend(exchange(format!("example0{index}"), name, arguments, result));
                messages.push(Message::assistant(*answer));
            }
            Reply::Call(..) => {}
        }
    }
    if setup.shell().is_some() && kit.has("replace_text") {
        messages.push(Message::user(CHECKED_FIX));
        for (index, (name, arguments, result)) in CHECKED_FIX_CALLS.iter().enumerate() {
            messages.extend(exchange(format!("example1{index}"), name, arguments, result));
        }
        messages.push(Message::assistant("Fixed, and the tests pass."));
    }
    messages.push(Message::user("Those were examples, with made-up files. My real folder follows."));
    messages.push(Message::assistant("Understood."));
    messages
}
