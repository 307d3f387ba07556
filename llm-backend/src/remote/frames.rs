//! From the bytes of a response to JSON values: server-sent events, and what servers send instead.

use serde_json::{Value, json};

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
}

impl Frames {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut values = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() + self.data.len() + self.unframed.len() > MAX_EVENT_BYTES {
                *self = Self::default();
                values.push(json!({"error": format!("an event is larger than {} MiB", MAX_EVENT_BYTES >> 20)}));
            } else if piece.ends_with(b"\n") {
                values.extend(self.end_line());
            }
        }
        values
    }

    pub fn finish(mut self) -> Vec<Value> {
        let mut values = self.push(b"\n\n");
        let rest = self.unframed.trim();
        if !rest.is_empty() {
            values.push(serde_json::from_str(rest).unwrap_or_else(|_| unreadable(rest)));
        }
        values
    }

    fn end_line(&mut self) -> Option<Value> {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim_end();
        match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
            Some(("data", "[DONE]")) => Some(json!({"done": true})),
            Some(("data", value)) => {
                // Some servers leave out the blank line between events, so a whole value counts at once.
                let whole = self.data.is_empty().then(|| serde_json::from_str(value).ok()).flatten();
                if whole.is_none() && !value.is_empty() {
                    self.data.extend([value, "\n"]);
                }
                whole.map(|value| self.labelled(value))
            }
            Some(("error", value)) => {
                Some(json!({"error": serde_json::from_str(value).unwrap_or_else(|_| Value::from(value))}))
            }
            Some(("event", name)) => {
                self.is_error = name == "error";
                None
            }
            Some(("" | "id" | "retry", _)) => None,
            _ if line.is_empty() => {
                let data = std::mem::take(&mut self.data);
                let value = (!data.is_empty()).then(|| {
                    serde_json::from_str(&data).map_or_else(|_| unreadable(&data), |value| self.labelled(value))
                });
                self.is_error = false;
                value
            }
            _ => {
                self.unframed.extend([line, "\n"]);
                None
            }
        }
    }

    fn labelled(&self, value: Value) -> Value {
        if self.is_error && value["error"].is_null() { json!({"error": value}) } else { value }
    }
}

fn unreadable(text: &str) -> Value {
    json!({"error": format!("the reply is not OpenAI's format: {}", text[..text.floor_char_boundary(300)].trim())})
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
            let values: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
            let body: String = values.iter().map(|value| format!("data: {value}{end}{gap}")).collect();
            let mut frames = Frames::default();
            let mut read: Vec<_> = body.trim_end().as_bytes().chunks(size).flat_map(|chunk| frames.push(chunk)).collect();
            read.extend(frames.finish());
            prop_assert_eq!(read, values);
        }
    }
}
