//! From the bytes of a response to the texts of its JSON values: server-sent events, and what servers send instead.
//!
//! The texts are passed on as they came. async-openai is the one that parses them.

use serde_json::json;

const MAX_EVENT_BYTES: usize = 32 << 20;

/// Besides chunks it gives `{"done": true}` for the end marker, and `{"error": …}` for any kind of error.
#[derive(Default)]
pub(super) struct Frames {
    line: Vec<u8>,
    /// Data lines that do not make a value yet.
    data: String,
    /// Lines that belong to no event, such as a plain JSON body.
    unframed: String,
    is_error: bool,
    /// Each line is a value.
    are_lines: bool,
}

/// Whether `text` opens a JSON object or list, and closes it at its end.
fn is_whole(text: &str) -> bool {
    let mut depth = 0_i64;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if in_string => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    depth == 0 && !in_string && text.starts_with(['{', '[']) && text.ends_with(['}', ']'])
}

impl Frames {
    pub fn of_lines() -> Self {
        Self { are_lines: true, ..Self::default() }
    }

    /// Each text is on one line.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut values = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() + self.data.len() + self.unframed.len() > MAX_EVENT_BYTES {
                *self = Self::default();
                values.push(error(&format!("an event is larger than {} MiB", MAX_EVENT_BYTES >> 20)));
            } else if piece.ends_with(b"\n") {
                values.extend(self.end_line());
            }
        }
        values
    }

    pub fn finish(mut self) -> Vec<String> {
        let mut values = self.push(b"\n\n");
        if !self.unframed.is_empty() {
            values.push(self.value(&self.unframed));
        }
        values
    }

    fn end_line(&mut self) -> Option<String> {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line).replace('\r', " ");
        let line = line.trim_start_matches('\u{feff}').trim_end();
        if self.are_lines {
            return (!line.is_empty()).then(|| line.to_owned());
        }
        match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
            Some(("data", "[DONE]")) => Some(json!({"done": true}).to_string()),
            // Some servers leave out the blank line between events, so a whole value counts at once.
            Some(("data", value)) if self.data.is_empty() && is_whole(value) => Some(self.value(value)),
            Some(("data", "") | ("" | "id" | "retry", _)) => None,
            Some(("data", value)) => {
                self.data.extend([value, " "]);
                None
            }
            Some(("error", value)) => Some(error(value)),
            Some(("event", name)) => {
                self.is_error = name == "error";
                None
            }
            _ if line.is_empty() => {
                let data = std::mem::take(&mut self.data);
                let value = (!data.is_empty()).then(|| self.value(&data));
                self.is_error = false;
                value
            }
            _ => {
                self.unframed.extend([line, " "]);
                None
            }
        }
    }

    fn value(&self, text: &str) -> String {
        if self.is_error { error(text.trim()) } else { text.trim().to_owned() }
    }
}

fn error(cause: &str) -> String {
    if is_whole(cause) { format!("{{\"error\": {cause}}}") } else { json!({"error": cause}).to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn events_survive_any_framing_and_chunking(
            texts in prop::collection::vec(any::<String>(), 0..6),
            end in "(\n|\r\n)",
            gap in "(|: ping\n|\n|id: 4\n\n)",
            size in 1..20usize,
        ) {
            let values: Vec<_> = texts.iter().map(|text| json!({"text": text}).to_string()).collect();
            let body: String = values.iter().map(|value| format!("data: {value}{end}{gap}")).collect();
            let mut frames = Frames::default();
            let mut read: Vec<_> = body.trim_end().as_bytes().chunks(size).flat_map(|chunk| frames.push(chunk)).collect();
            read.extend(frames.finish());
            prop_assert_eq!(read, values);
        }
    }
}
