//! One short question to the model, apart from the conversation. It is how the host learns what words mean.

use llm_backend::{Message, Request, Thinking};
use serde_json::{Value, json};

use crate::agent::setup::RunContext;
use crate::error::Result;

const MAX_ANSWER_TOKENS: u32 = 400;

/// The JSON value in a reply, which an endpoint without structured output may have wrapped in words.
pub(crate) fn json_in(text: &str) -> Value {
    let start = text.find(['{', '[']).unwrap_or(0);
    serde_json::Deserializer::from_str(&text[start..]).into_iter().next().and_then(Result::ok).unwrap_or_default()
}

/// The schema of an object that has all of these properties, and no other.
pub(crate) fn object_of(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// An object with these properties, in answer to the last of `messages`. It is null if the model wrote none.
pub(crate) async fn ask(cx: &RunContext<'_>, messages: Vec<Message>, properties: Value) -> Result<Value> {
    let mut request = Request::new(messages);
    // All but the last message are the same each time.
    request.shared = vec![(request.messages.len().saturating_sub(1), 0)];
    request.response_schema = Some(object_of(properties));
    request.thinking = Thinking::Off;
    request.max_tokens = Some(MAX_ANSWER_TOKENS);
    // Some hosted models refuse a temperature.
    request.sampling.temperature = cx.profile.is_checked.then_some(0.0);
    let reply = cx.reporter.unless_cancelled(cx.setup.model.complete(request)).await??;
    cx.reporter.count(reply.usage);
    Ok(json_in(&reply.text))
}

/// A question with a few possible answers, which the model learns from worked examples.
pub(crate) struct MultipleChoice<T: 'static> {
    pub instructions: &'static str,
    /// The key of the answer.
    pub key: &'static str,
    /// Each answer, and the word that the model gives for it.
    pub choices: &'static [(&'static str, T)],
    /// Each a text, and the word of its answer.
    pub examples: &'static [(&'static str, &'static str)],
}

impl<T: Copy> MultipleChoice<T> {
    /// `None` if the model gave none of the words.
    pub async fn ask(&self, cx: &RunContext<'_>, text: &str) -> Result<Option<T>> {
        let mut messages = vec![Message::system(self.instructions)];
        for (example, word) in self.examples {
            messages.extend([Message::user(*example), Message::assistant(json!({self.key: word}).to_string())]);
        }
        messages.push(Message::user(text));
        let words: Vec<_> = self.choices.iter().map(|(word, _)| word).collect();
        let answer = ask(cx, messages, json!({self.key: {"type": "string", "enum": words}})).await?;
        Ok(self.choices.iter().find(|(word, _)| answer[self.key] == *word).map(|(_, choice)| *choice))
    }
}
