//! A few exchanges before the conversation, which show a small model how short and direct to be.
//!
//! The calls come from the servers, with their tools. They are part of the cached prefix, so they are read once.

use std::collections::HashSet;

use llm_backend::{AssistantTurn, Message, ToolCall};
use mcp_core::extension::{Example, Passage};
use mcp_core::rmcp::model::JsonObject;

use crate::context::overview::{FILES, PASSAGES};
use crate::context::tags::{inert, passage};
use crate::tools::catalog::Catalog;
use crate::tools::own::RUN_COMMAND;

/// About 1,500 tokens.
const MAX_SERVER_BYTES: usize = 6000;

/// A request as the model would be sent it.
fn request(names: &[String], passages: &[Passage], words: &str) -> Message {
    let mut text = String::new();
    if !names.is_empty() {
        text = format!("{FILES}{}\n", names.iter().map(|name| inert(name)).collect::<Vec<_>>().join(", "));
    }
    if !passages.is_empty() {
        text += PASSAGES;
        text.extend(passages.iter().map(|shown| passage(shown, "")));
    }
    Message::user(if text.is_empty() { words.to_owned() } else { format!("{text}\n{words}") })
}

fn exchange(messages: &mut Vec<Message>, tool: &str, arguments: JsonObject, result: &str, answer: &str) {
    // Mistral's templates insist on nine letters and digits.
    let id = format!("examp{:04}", messages.len());
    messages.push(Message::Assistant(AssistantTurn::new("", vec![ToolCall::new(&id, tool, arguments)])));
    messages.extend([Message::tool(id, result), Message::assistant(answer)]);
}

/// Requests that need no call.
fn answers() -> Vec<Message> {
    let names = ["glaze.md", "shed.txt", "web/index.html", "web/logo.png"].map(str::to_owned);
    let recipe = [Passage::new("glaze.md", "# Celadon\nfeldspar: 40 g\nsilica: 30 g\n")];
    vec![
        request(&names, &[], "What have I got here?"),
        Message::assistant("glaze.md, shed.txt, and the folder web."),
        request(&[], &recipe, "How much silica goes into the glaze?"),
        Message::assistant("It takes 30 g."),
        Message::user("Who wrote Hamlet?"),
        Message::assistant("Shakespeare."),
    ]
}

pub(crate) fn messages(catalog: &Catalog) -> Vec<Message> {
    let mut shown = HashSet::new();
    let mut room = MAX_SERVER_BYTES;
    let mut examples = Vec::new();
    for tool in catalog.preferred() {
        for example in &tool.hints.examples {
            // Two servers of one kind have the same examples.
            let json = serde_json::json!(example).to_string();
            if let Some(left) = room.checked_sub(json.len()).filter(|_| shown.insert(json)) {
                room = left;
                examples.push((tool, example));
            }
        }
    }
    if examples.is_empty() {
        return Vec::new();
    }
    let mut messages = answers();
    for (tool, Example { names, passages, request: words, arguments, result, answer, .. }) in examples {
        messages.push(request(names, passages, words));
        exchange(&mut messages, &tool.name, arguments.clone(), result, answer);
    }
    if catalog.has_commands() {
        let arguments = JsonObject::from_iter([("command".to_owned(), "ruby cone_test.rb".into())]);
        let result = "The command ended with status 0.\n2 runs, 0 failures";
        messages.push(Message::user("Check it with ruby cone_test.rb."));
        exchange(&mut messages, RUN_COMMAND, arguments, result, "The tests pass.");
    }
    messages.extend([
        Message::user("There is no file named tea.doc.\n\nOpen tea.doc."),
        Message::assistant("There is no file named tea.doc."),
        Message::user("Those were examples, with made-up files. My real folder follows."),
        Message::assistant("Understood."),
    ]);
    messages
}
