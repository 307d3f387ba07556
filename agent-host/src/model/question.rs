//! One short question to the model, apart from the conversation. It is how the host learns what words mean.

use futures::StreamExt;
use llm_backend::{Event, Message, Reply, Request, Thinking};
use serde_json::{Value, json};

use crate::agent::setup::RunContext;
use crate::error::{Error, Result};

/// What the model is asked to reply when a text has nothing for a question.
pub(crate) const NONE: &str = "NONE";
const MAX_ANSWER_TOKENS: u32 = 400;
/// Reading a shorter one is not worth a word to the user.
const LONG_PROMPT_TOKENS: usize = 2500;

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

/// A request that no other goes on from. All but its last message are the same each time.
pub(crate) fn aside(cx: &RunContext<'_>, messages: Vec<Message>) -> Request {
    let mut request = Request::new(messages);
    request.shared = vec![(request.messages.len().saturating_sub(1), 0)];
    (request.is_aside, request.states_date, request.stop_loops) = (true, true, true);
    request.thinking = Thinking::Off;
    // Some hosted models refuse a temperature, and some use up a short reply on reasoning.
    if cx.profile.size == crate::ModelSize::Small {
        request.max_tokens = Some(MAX_ANSWER_TOKENS);
        request.sampling.temperature = Some(0.0);
    }
    // These answers copy names and figures, which a model's usual penalties can only spoil.
    if cx.profile.has_grammar {
        (request.sampling.presence_penalty, request.sampling.repeat_penalty) = (Some(0.0), Some(1.0));
    }
    request
}

/// The whole reply, of which the user sees nothing. It is an error if the model could not be shown a picture.
pub(crate) async fn complete(cx: &RunContext<'_>, request: Request) -> Result<Reply> {
    let has_pictures = request.messages.iter().any(|message| message.pictures().next().is_some());
    let mut events = cx.setup.model.generate(request);
    while let Some(event) = cx.reporter.unless_cancelled(events.next()).await? {
        match event? {
            Event::Warning(why) if has_pictures => return Err(Error::Invalid(why)),
            Event::Warning(text) if cx.setup.model.device().is_some() => cx.reporter.notice(text),
            Event::Reading { done, total, .. } if total > LONG_PROMPT_TOKENS => {
                cx.reporter.detail(format!("reading the prompt, {done} of {total} tokens"))
            }
            Event::Done(reply) => {
                cx.reporter.count(reply.usage);
                return Ok(reply);
            }
            _ => {}
        }
    }
    Err(llm_backend::Error::Inference("it stopped without a reply".into()).into())
}

/// An object with these properties, in answer to the last of `messages`. It is null if the model wrote none.
pub(crate) async fn ask(cx: &RunContext<'_>, messages: Vec<Message>, properties: Value) -> Result<Value> {
    let mut request = aside(cx, messages);
    request.response_schema = Some(object_of(properties));
    request.max_tokens = Some(MAX_ANSWER_TOKENS);
    Ok(json_in(&complete(cx, request).await?.text))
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
