//! Putting a reply together from an endpoint's chunks.

use serde_json::Value;

use super::arguments::Arguments;
use super::complaint::message_of;
use super::opaque::Collector;
use crate::parse::{NativeCall, Parser};
use crate::{Event, Finish, Reply, Usage};

const MAX_REPLY_BYTES: usize = 8 << 20;
/// Each chunk counts for this much besides its text, so that a stream of empty ones ends too.
const CHUNK_BYTES: usize = 16;
const MAX_CALLS: usize = 1024;

/// A call of which more may come.
struct Growing {
    /// The index that the endpoint gave it.
    index: Option<u64>,
    id: String,
    name: String,
    arguments: Arguments,
    opaque: Collector,
}

/// What one chunk has of a call.
struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Growing {
    fn has_id_of(&self, piece: &Piece) -> bool {
        piece.id.is_empty() || self.id.is_empty() || self.id == piece.id
    }

    /// Whether `piece` is more of this call. Some servers give every call one index or id, and some every chunk a new id.
    fn goes_on_with(&self, piece: &Piece) -> bool {
        if piece.name.is_empty() {
            return true;
        } else if !self.has_id_of(piece) {
            return piece.index.is_some() && piece.name == self.name && !self.arguments.is_whole();
        }
        let fills_placeholder = !piece.id.is_empty() && piece.name == self.name && self.arguments.is_placeholder();
        fills_placeholder || !piece.arguments.starts_with('{') || !self.arguments.is_whole()
    }
}

pub(super) struct Assembly {
    parser: Parser,
    calls: Vec<Growing>,
    opaque: Collector,
    finish: Option<Finish>,
    usage: Usage,
    bytes: usize,
    /// What the model wrote in the last chunk: reasoning, text and arguments.
    pub latest: String,
    pub ended: bool,
    /// Whether the model has written anything at all.
    pub has_content: bool,
    pub reasoning_field: Option<&'static str>,
}

impl Assembly {
    pub fn new(parser: Parser) -> Self {
        Self {
            parser,
            calls: Vec::new(),
            opaque: Collector::default(),
            finish: None,
            usage: Usage::default(),
            bytes: 0,
            latest: String::new(),
            ended: false,
            has_content: false,
            reasoning_field: None,
        }
    }

    pub fn push(&mut self, chunk: &Value) -> Result<Vec<Event>, String> {
        self.latest.clear();
        if let Some(why) = chunk["broken"].as_str() {
            // Only the usage can be missing once the reply has finished.
            self.ended = true;
            return if self.finish.is_some() { Ok(Vec::new()) } else { Err(why.to_owned()) };
        } else if !chunk["error"].is_null()
            || chunk["object"] == "error"
            || (chunk["choices"].is_null() && !chunk["detail"].is_null())
        {
            return Err(message_of(chunk));
        }
        self.ended |= chunk["done"] == true;
        if let usage @ Value::Object(_) = &chunk["usage"] {
            let count = |value: &Value| value.as_u64().unwrap_or(0);
            self.usage = Usage {
                prompt_tokens: count(&usage["prompt_tokens"]),
                cached_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"])
                    .max(count(&chunk["timings"]["cache_n"])),
                completion_tokens: count(&usage["completion_tokens"]),
            };
        }
        let choice = &chunk["choices"][0];
        // A server that ignores `stream` sends one whole message.
        let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        let mut events = Vec::new();
        if let Some((field, reasoning)) = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|key| Some((key, delta[key].as_str().filter(|text| !text.is_empty())?)))
        {
            self.reasoning_field = Some(field);
            self.latest.push_str(reasoning);
            events = self.parser.push_reasoning(reasoning);
        }
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in [&delta["content"], &delta["refusal"]].into_iter().chain(parts).filter_map(Value::as_str) {
            self.latest.push_str(text);
            events.extend(self.parser.push(text));
        }
        for entry in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(entry, &entry["function"]);
        }
        self.add_to_call(&Value::Null, &delta["function_call"]);
        self.bytes += self.opaque.add_from_turn(delta);
        self.finish = match choice["finish_reason"].as_str() {
            None | Some("") => self.finish,
            Some("length" | "max_tokens" | "model_length" | "model_context_window_exceeded") => Some(Finish::Length),
            Some(reason @ ("content_filter" | "error" | "abort")) => {
                return Err(format!("the endpoint stopped the reply: {reason}"));
            }
            Some(_) => self.finish.or(Some(Finish::Stop)),
        };
        self.bytes += self.latest.len() + CHUNK_BYTES;
        self.has_content |= !self.latest.is_empty() || !self.calls.is_empty();
        if self.bytes > MAX_REPLY_BYTES || self.calls.len() > MAX_CALLS {
            return Err(format!("the reply is larger than {} MiB or {MAX_CALLS} calls", MAX_REPLY_BYTES >> 20));
        }
        Ok(events)
    }

    fn add_to_call(&mut self, entry: &Value, function: &Value) {
        let arguments = match &function["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            whole => whole.to_string(),
        };
        let piece = Piece {
            index: entry["index"].as_u64(),
            id: entry["id"].as_str().unwrap_or(""),
            name: function["name"].as_str().unwrap_or(""),
            arguments: &arguments,
        };
        let has_index = |call: &Growing| piece.index.is_none() || piece.index == call.index;
        let by_id = self.calls.iter().rposition(|call| has_index(call) && call.has_id_of(&piece));
        let latest = by_id.or_else(|| self.calls.iter().rposition(has_index));
        let position = match latest.filter(|position| self.calls[*position].goes_on_with(&piece)) {
            Some(position) => position,
            None if piece.name.is_empty() && arguments.is_empty() => return,
            None => {
                self.calls.push(Growing {
                    index: piece.index,
                    id: piece.id.to_owned(),
                    name: String::new(),
                    arguments: Arguments::default(),
                    opaque: Collector::default(),
                });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[position];
        self.bytes += piece.name.len() + call.opaque.add_from_call(entry);
        // Most servers send the name once; some repeat it, and some send it in pieces.
        if call.name != piece.name {
            call.name.push_str(piece.name);
        }
        self.latest.push_str(call.arguments.push(&arguments));
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// `host` is where the reply came from.
    pub fn finish(self, host: &str) -> Result<(Vec<Event>, Reply), String> {
        let finish = self
            .finish
            .or(self.ended.then_some(Finish::Stop))
            .ok_or("the stream ended before the reply was finished")?;
        let calls = self.calls.into_iter().map(|Growing { id, name, arguments, opaque, .. }| NativeCall {
            id,
            name,
            arguments: arguments.finish(),
            opaque: opaque.finish(host),
        });
        let (events, reply) = self.parser.finish(finish, calls.collect());
        Ok((events, Reply { usage: self.usage, opaque: self.opaque.finish(host), ..reply }))
    }
}
