//! `/v1/chat/completions`.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::response::sse::{self, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::StatusCode;
use llm_backend::{Error, Event, Finish, Model, Reply, Request};
use serde_json::{Value, json};

use crate::app::App;
use crate::failure::{Failure, parse};
use crate::input::ChatRequest;

/// What all the parts of one response have in common.
struct Envelope {
    fields: Value,
    most_calls: usize,
    streams_usage: bool,
}

impl Envelope {
    fn wrap(&self, object: &str, choices: Value) -> Value {
        let mut value = self.fields.clone();
        value["object"] = object.into();
        value["choices"] = choices;
        value
    }

    fn chunk(&self, delta: Value, finish: Option<&str>) -> Value {
        self.wrap("chat.completion.chunk", json!([{"index": 0, "delta": delta, "finish_reason": finish}]))
    }

    /// The reply's calls and its finish reason. A call that cannot run is never passed on.
    fn outcome(&self, reply: &Reply) -> Result<(Vec<Value>, &'static str), Failure> {
        let calls = reply.calls.iter().take(self.most_calls).map(|call| {
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json!(call.arguments).to_string()}})
        });
        match &reply.failure {
            _ if reply.finish == Finish::Length => Ok((Vec::new(), "length")),
            Some(why) => Err(Failure::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "invalid_tool_call",
                format!("the model made an invalid call: {why}"),
            )),
            None => Ok((calls.collect(), if reply.calls.is_empty() { "stop" } else { "tool_calls" })),
        }
    }

    fn whole(&self, reply: &Reply) -> Result<Value, Failure> {
        let (calls, finish) = self.outcome(reply)?;
        let mut message = json!({"role": "assistant", "content": (calls.is_empty() || !reply.text.is_empty()).then_some(&reply.text)});
        if !reply.reasoning.is_empty() {
            message["reasoning_content"] = json!(reply.reasoning);
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        let mut value =
            self.wrap("chat.completion", json!([{"index": 0, "message": message, "finish_reason": finish}]));
        value["usage"] = usage(reply);
        Ok(value)
    }

    fn chunks(&self, event: Result<Event, Error>) -> Result<Vec<Value>, Failure> {
        let reply = match event? {
            Event::Text(text) => return Ok(vec![self.chunk(json!({"content": text}), None)]),
            Event::Reasoning(text) => return Ok(vec![self.chunk(json!({"reasoning_content": text}), None)]),
            // The API cannot take text back, so the client gets the tag that the model wrote.
            Event::Retract => return Ok(vec![self.chunk(json!({"content": "\n</think>\n\n"}), None)]),
            Event::Done(reply) => reply,
            _ => return Ok(Vec::new()),
        };
        let (calls, finish) = self.outcome(&reply)?;
        let call = |(index, mut call): (usize, Value)| {
            call["index"] = index.into();
            self.chunk(json!({"tool_calls": [call]}), None)
        };
        let mut chunks: Vec<_> =
            calls.into_iter().enumerate().map(call).chain([self.chunk(json!({}), Some(finish))]).collect();
        if self.streams_usage {
            let mut last = self.wrap("chat.completion.chunk", json!([]));
            last["usage"] = usage(&reply);
            chunks.push(last);
        }
        Ok(chunks)
    }
}

fn usage(Reply { usage, .. }: &Reply) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    })
}

pub async fn complete(State(app): State<Arc<App>>, body: Result<Bytes, BytesRejection>) -> Result<Response, Failure> {
    let input: ChatRequest = parse(body)?;
    let (name, model) = app.chat.as_ref().ok_or_else(|| Failure::not_loaded("--model"))?;
    if input.picture_count() > 0 && !model.sees() {
        return Err(Failure::invalid("this model cannot see pictures: the server was started without --projector"));
    } else if input.picture_count() > Request::MAX_PICTURES {
        return Err(Failure::invalid(format!("a request takes at most {} pictures", Request::MAX_PICTURES)));
    }
    let envelope = Envelope {
        fields: json!({"id": format!("chatcmpl-{}", uuid::Uuid::new_v4().simple()), "created": crate::app::now(), "model": name}),
        most_calls: if input.parallel_tool_calls == Some(false) { 1 } else { usize::MAX },
        streams_usage: input.stream_options["include_usage"] == true,
    };
    let is_streamed = input.stream == Some(true);
    let thinking = app.thinking;
    // Decoding pictures takes long enough to hold other requests up.
    let request = tokio::task::spawn_blocking(move || input.to_request(thinking)).await;
    let request = request.map_err(|_| Failure::invalid("a picture could not be decoded"))??;
    let mut events = model.generate(request).inspect(|event| {
        if let Ok(Event::Warning(text)) = event {
            tracing::warn!("{text}");
        }
    });
    while !is_streamed && let Some(event) = events.next().await {
        if let Event::Done(reply) = event? {
            return Ok(Json(envelope.whole(&reply)?).into_response());
        }
    }
    // The status waits for the first event, so that a refused request gets a real one.
    let first = events.next().await.transpose()?;
    let role = envelope.chunk(json!({"role": "assistant", "content": ""}), None);
    let chunks = stream::iter(first.map(Ok)).chain(events);
    let chunks = chunks
        .flat_map(move |event| stream::iter(envelope.chunks(event).unwrap_or_else(|failure| vec![failure.body()])));
    let lines =
        stream::iter([role]).chain(chunks).map(|chunk| chunk.to_string()).chain(stream::iter(["[DONE]".to_owned()]));
    Ok(Sse::new(lines.map(|line| Ok::<_, Infallible>(sse::Event::default().data(line))))
        .keep_alive(KeepAlive::default())
        .into_response())
}
