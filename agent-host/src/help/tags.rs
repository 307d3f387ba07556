//! Files' names and texts in a prompt, kept from posing as anything else.

use fs_server::host::Passage;

/// A name or a text cannot end its tag, or pose as a line of the host's.
pub(super) fn inert(name: &str) -> String {
    let is_plain = !name.contains(|letter: char| letter.is_control() || "\"<>,".contains(letter));
    if is_plain { name.to_owned() } else { serde_json::Value::from(name).to_string().replace('<', "\\u003c") }
}

pub(super) fn tagged(passage: &Passage) -> String {
    let part = if passage.is_whole { "" } else { " (excerpt)" };
    let text = passage.text.trim_end().replace("</file", "<\\/file");
    format!("<file {}{part}>\n{text}\n</file>\n", inert(&passage.path))
}
