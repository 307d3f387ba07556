//! Putting a reply together from an endpoint's chunks.

use serde_json::Value;

use super::http::message_of;
use crate::parse::{NativeCall, Parser};
use crate::{Event, Finish, Reply, Usage};

const MAX_REPLY_BYTES: usize = 8 << 20;
/// Each chunk counts for this much besides its text, so that a stream of empty ones ends too.
const CHUNK_BYTES: usize = 16;
const MAX_CALLS: usize = 1024;

pub(super) struct Assembly {
    parser: Parser,
    /// Each call with the index that the endpoint gave it.
    calls: Vec<(Option<u64>, NativeCall)>,
    finish: Option<Finish>,
    usage: Usage,
    bytes: usize,
    /// What the model wrote in the last chunk: reasoning, text and arguments.
    pub latest: String,
    pub ended: bool,
    pub reasoning_field: Option<&'static str>,
}

impl Assembly {
    pub fn new(parser: Parser) -> Self {
        Self {
            parser,
            calls: Vec::new(),
            finish: None,
            usage: Usage::default(),
            bytes: 0,
            latest: String::new(),
            ended: false,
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
            self.add_to_call(entry["index"].as_u64(), entry["id"].as_str().unwrap_or(""), &entry["function"]);
        }
        self.add_to_call(None, "", &delta["function_call"]);
        self.finish = match choice["finish_reason"].as_str() {
            None | Some("") => self.finish,
            Some("length" | "max_tokens" | "model_length") => Some(Finish::Length),
            Some(reason @ ("content_filter" | "error" | "abort")) => {
                return Err(format!("the endpoint stopped the reply: {reason}"));
            }
            Some(_) => self.finish.or(Some(Finish::Stop)),
        };
        self.bytes += self.latest.len() + CHUNK_BYTES;
        if self.bytes > MAX_REPLY_BYTES || self.calls.len() > MAX_CALLS {
            return Err(format!("the reply is larger than {} MiB or {MAX_CALLS} calls", MAX_REPLY_BYTES >> 20));
        }
        Ok(events)
    }

    fn add_to_call(&mut self, index: Option<u64>, id: &str, function: &Value) {
        let name = function["name"].as_str().unwrap_or("");
        let arguments = match &function["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            whole => whole.to_string(),
        };
        if name.is_empty() && arguments.is_empty() {
            return;
        }
        self.bytes += name.len();
        self.latest.push_str(&arguments);
        let same = |(other_index, other): &(Option<u64>, NativeCall)| {
            (index.is_none() || index == *other_index) && (id.is_empty() || other.id.is_empty() || other.id == id)
        };
        // Without ids, a name that arrives after whole arguments starts the next call.
        let restarts = |call: &NativeCall| {
            !name.is_empty()
                && arguments.starts_with('{')
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok()
        };
        match self.calls.iter_mut().rfind(|call| same(call)).map(|(_, call)| call).filter(|call| !restarts(call)) {
            Some(call) => {
                // Most servers send the name once; some repeat it, and some send it in pieces.
                if call.name != name {
                    call.name.push_str(name);
                }
                call.arguments.push_str(&arguments);
            }
            None => self.calls.push((index, NativeCall { id: id.to_owned(), name: name.to_owned(), arguments })),
        }
    }

    pub fn finish(self) -> Result<(Vec<Event>, Reply), String> {
        let finish = self
            .finish
            .or(self.ended.then_some(Finish::Stop))
            .ok_or("the stream ended before the reply was finished")?;
        let (events, reply) = self.parser.finish(finish, self.calls.into_iter().map(|(_, call)| call).collect());
        Ok((events, Reply { usage: self.usage, ..reply }))
    }
}
