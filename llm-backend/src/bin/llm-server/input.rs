//! From OpenAI's chat request to ours.

use llm_backend::{AssistantTurn, Content, Message, Part, Picture, Request, Thinking, Tool, ToolCall, ToolChoice};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::failure::Failure;

#[derive(Deserialize)]
pub struct ChatRequest {
    messages: Value,
    pub stream: Option<bool>,
    #[serde(default)]
    pub stream_options: Value,
    pub parallel_tool_calls: Option<bool>,
    tools: Option<Vec<Value>>,
    #[serde(default)]
    tool_choice: Value,
    #[serde(default)]
    response_format: Value,
    #[serde(default)]
    stop: Value,
    max_tokens: Option<i64>,
    max_completion_tokens: Option<i64>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<i64>,
    min_p: Option<f64>,
    repeat_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    frequency_penalty: Option<f64>,
    seed: Option<i64>,
    n: Option<u64>,
    logprobs: Option<bool>,
    reasoning_effort: Option<String>,
    thinking_budget_tokens: Option<u32>,
    #[serde(default)]
    chat_template_kwargs: Value,
}

fn invalid<T>(message: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::invalid(message))
}

fn part(part: &Value) -> Result<Part, Failure> {
    if let Some(text) = part["text"].as_str() {
        return Ok(Part::Text(text.to_owned()));
    }
    let Some(url) = part["image_url"]["url"].as_str().or(part["image_url"].as_str()) else {
        return invalid("a content part must be text or image_url");
    };
    // Fetching any other URL would let a caller reach this machine's network and files.
    match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((_, data)) => Ok(Part::Picture(Picture::from_base64("in image_url", data)?)),
        None => invalid("image_url must be a data URL in base64; no other URL is fetched"),
    }
}

fn content(content: &Value) -> Result<Content, Failure> {
    match content {
        Value::Null => Ok("".into()),
        Value::String(text) => Ok(text.into()),
        Value::Array(parts) => parts.iter().map(part).collect(),
        _ => invalid("a message's content must be a string or a list of parts"),
    }
}

fn call(call: &Value) -> Result<ToolCall, Failure> {
    let arguments = match &call["function"]["arguments"] {
        Value::String(text) if !text.trim().is_empty() => serde_json::from_str(text).ok(),
        Value::Object(arguments) => Some(arguments.clone()),
        _ => Some(Map::new()),
    };
    match (call["function"]["name"].as_str(), arguments) {
        (Some(name), Some(arguments)) => Ok(ToolCall::new(call["id"].as_str().unwrap_or_default(), name, arguments)),
        _ => invalid("each of tool_calls needs a function with a name, and a JSON object as its arguments"),
    }
}

fn message(value: &Value) -> Result<Message, Failure> {
    let content = content(&value["content"])?;
    match value["role"].as_str() {
        Some("user") => Ok(Message::user(content)),
        Some("tool") => Ok(Message::tool(value["tool_call_id"].as_str().unwrap_or_default(), content)),
        _ if content.pictures().next().is_some() => invalid("only a user's or a tool's message can have a picture"),
        Some("system" | "developer") => Ok(Message::system(content.text())),
        Some("assistant") => {
            let calls = value["tool_calls"].as_array().into_iter().flatten().map(call).collect::<Result<_, _>>()?;
            let mut turn = AssistantTurn::new(content.text(), calls);
            turn.reasoning = value["reasoning_content"].as_str().unwrap_or_default().to_owned();
            Ok(Message::Assistant(turn))
        }
        _ => invalid("a message's role must be system, developer, user, assistant or tool"),
    }
}

fn tool(tool: &Value) -> Result<Tool, Failure> {
    let function = &tool["function"];
    let Some(name) = function["name"].as_str().filter(|name| !name.is_empty()) else {
        return invalid("each tool needs a function with a name");
    };
    let schema = function["parameters"]
        .as_object()
        .cloned()
        .unwrap_or_else(|| Map::from_iter([("properties".into(), json!({}))]));
    Ok(Tool::new(name, function["description"].as_str().unwrap_or_default(), schema))
}

impl ChatRequest {
    /// How many of its parts are not text.
    pub fn picture_count(&self) -> usize {
        let parts = self.messages.as_array().into_iter().flatten().filter_map(|message| message["content"].as_array());
        parts.flatten().filter(|part| !part["image_url"].is_null()).count()
    }

    pub fn to_request(&self, thinking: Thinking) -> Result<Request, Failure> {
        if self.n.is_some_and(|choices| choices != 1) || self.logprobs == Some(true) {
            return invalid("n and logprobs are not supported");
        }
        let mut request = Request::new(match &self.messages {
            Value::String(text) => vec![Message::user(text)],
            Value::Array(messages) => messages.iter().map(message).collect::<Result<_, _>>()?,
            _ => return invalid("messages must be a list or a string"),
        });
        // Only the client can tell its model that a call was not run.
        request.keeps_repeats = true;
        request.tools = self.tools.iter().flatten().map(tool).collect::<Result<_, _>>()?;
        request.tool_choice = match (self.tool_choice.as_str(), self.tool_choice["function"]["name"].as_str()) {
            (Some("none"), _) => ToolChoice::None,
            (Some("required"), _) => ToolChoice::Required,
            (_, Some(name)) => ToolChoice::Named(name.to_owned()),
            (word, _) if word == Some("auto") || self.tool_choice.is_null() => ToolChoice::Auto,
            _ => return invalid("tool_choice must be auto, none, required or a function"),
        };
        let format = &self.response_format;
        request.response_schema = match format["type"].as_str() {
            Some("json_object") => Some(format.get("schema").cloned().unwrap_or(json!({"type": "object"}))),
            Some("json_schema") if format["json_schema"]["schema"].is_object() => {
                Some(format["json_schema"]["schema"].clone())
            }
            kind if kind == Some("text") || format.is_null() => None,
            _ => return invalid("response_format must be text, json_object, or json_schema with a schema"),
        };
        request.stop = match &self.stop {
            Value::String(stop) => vec![stop.clone()],
            stops => Option::deserialize(stops)
                .or_else(|_| invalid("stop must be a string or a list of strings"))?
                .unwrap_or_default(),
        };
        // Clients of llama-server send -1 for "no limit" and "any seed".
        request.max_tokens = self.max_completion_tokens.or(self.max_tokens).and_then(|most| most.try_into().ok());
        request.thinking = match (
            self.chat_template_kwargs["enable_thinking"].as_bool(),
            self.reasoning_effort.as_deref(),
            self.thinking_budget_tokens,
        ) {
            (Some(false), ..) | (_, Some("none"), _) | (.., Some(0)) => Thinking::Off,
            (.., Some(tokens)) => Thinking::Budget(tokens),
            (Some(true), ..) | (_, Some(_), _) => Thinking::On,
            _ => thinking,
        };
        let sampling = &mut request.sampling;
        sampling.temperature = self.temperature;
        sampling.top_p = self.top_p;
        sampling.min_p = self.min_p;
        sampling.repeat_penalty = self.repeat_penalty;
        sampling.presence_penalty = self.presence_penalty;
        sampling.frequency_penalty = self.frequency_penalty;
        sampling.top_k = self.top_k.map(|count| count.try_into().unwrap_or(0));
        sampling.seed = self.seed.filter(|seed| *seed != -1).map(i64::cast_unsigned);
        Ok(request)
    }
}
