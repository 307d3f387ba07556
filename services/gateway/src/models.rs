//! The model proxy. Tokens are reserved before a request goes out, and settled when it ends in any way.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::{StreamExt, stream};
use http::StatusCode;
use mcp_core::rmcp::model::JsonObject;
use plumbing::text::abridged;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::caller::Caller;
use crate::counters::{Claim, Grant, UNLIMITED};
use crate::gate::MAX_MESSAGE_BYTES;
use crate::gate::{Gateway, Refusal, Rights};
use crate::policy::Upstream;
use crate::tokens::{self, estimate};

const DAY_MILLISECONDS: i64 = 86_400_000;
/// The reply's share of a reservation when the caller names none.
const DEFAULT_MAX_TOKENS: i64 = 4096;
/// Other ways to ask an upstream for more than `max_tokens`.
const DROPPED_FIELDS: [&str; 7] =
    ["max_completion_tokens", "n_predict", "best_of", "n_cmpl", "num_predict", "options", "min_tokens"];

/// The chunks of a streamed reply, or one whole reply. Dropping it aborts the request.
pub type Replies = mpsc::Receiver<Result<Value, Refusal>>;

pub fn permitted(rights: &Rights) -> impl Iterator<Item = &String> {
    rights.policy.models.keys().filter(|name| rights.tier().allows_model(name))
}

/// The counter of a user's tokens today, in UTC, and how long the day lasts.
pub fn today(user: &str) -> (String, i64) {
    let now = store::now();
    (format!("tokens:{}:{user}", now / DAY_MILLISECONDS), DAY_MILLISECONDS - now % DAY_MILLISECONDS)
}

struct Meter {
    prompt: i64,
    /// The reply so far, by our count.
    streamed: i64,
    reported: Option<i64>,
    /// Whether the upstream may have done any work.
    reached: bool,
}

pub fn start(gateway: Arc<Gateway>, caller: Caller, request: JsonObject) -> Replies {
    let (sender, replies) = mpsc::channel(16);
    tokio::spawn(async move {
        if let Err(refusal) = exchange(&gateway, &caller, request, &sender).await {
            let _ = sender.send(Err(refusal)).await;
        }
    });
    replies
}

async fn exchange(
    gateway: &Gateway,
    caller: &Caller,
    mut request: JsonObject,
    sender: &mpsc::Sender<Result<Value, Refusal>>,
) -> Result<(), Refusal> {
    let asked = request.get("model").and_then(Value::as_str).unwrap_or_default().to_owned();
    let find = |rights: &Rights| {
        permitted(rights)
            .find(|name| asked.is_empty() || **name == asked)
            .map(|name| (name.clone(), rights.policy.models[name].clone()))
    };
    let ((name, upstream), rights, mut entry) = gateway.admit(caller, "model", &asked, find).await?;
    let outcome = async {
        let field = |key: &str| request.get(key).cloned().unwrap_or_default();
        if !field("n").is_null() && field("n") != 1 {
            return Err(Refusal::invalid("n must be 1"));
        }
        let tier = rights.tier();
        let whole = Value::from(request.clone());
        let prompt = estimate(&whole);
        let wanted = ["max_completion_tokens", "max_tokens"]
            .iter()
            .find_map(|key| field(key).as_f64().map(|tokens| tokens as i64))
            .filter(|tokens| *tokens > 0);
        let per_request = tier.tokens_per_request.map_or(UNLIMITED, i64::from);
        if prompt >= per_request {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                format!("the prompt has about {prompt} tokens, and your tier allows {per_request} for a request"),
            ));
        }
        let default = if tier.tokens_per_request.is_some() { per_request } else { DEFAULT_MAX_TOKENS };
        let wanted = wanted.unwrap_or(default);
        let (counter, milliseconds) = today(&rights.user);
        // Where there is room, the most that the prompt can possibly cost is held.
        let most = per_request.min(tokens::most(&whole).saturating_add(wanted));
        let claim = |least, most, limit| Claim { name: &counter, least, most, limit, milliseconds };
        let reserved = match tier.tokens_per_day {
            None => most,
            Some(limit) => match gateway.take(claim(prompt + 1, most, limit.min(UNLIMITED as u64) as i64)).await? {
                grant if grant.granted == 0 => {
                    // Requests in flight may soon give back much of what they hold.
                    let soon = Grant { milliseconds_left: grant.milliseconds_left.min(60_000), ..grant };
                    let why =
                        format!("your tier's quota of {limit} tokens a day is used up, or held by requests in flight");
                    return Err(Refusal::over_limit(why, &soon));
                }
                grant => grant.granted,
            },
        };
        let allowed = wanted.min(reserved - prompt);
        let streams = field("stream") == true;
        let wants_usage = field("stream_options")["include_usage"] == true;
        if tier.tokens_per_day.is_some() || tier.tokens_per_request.is_some() {
            request.retain(|key, _| !DROPPED_FIELDS.contains(&key.as_str()));
            // OpenAI's reasoning models refuse the older name, and some other servers pass over the newer.
            let name = if upstream.base_url.starts_with("https://api.openai.com/") {
                "max_completion_tokens"
            } else {
                "max_tokens"
            };
            request.remove("max_tokens");
            request.insert(name.into(), allowed.into());
        }
        request.insert("model".into(), upstream.model.clone().unwrap_or(name).into());
        request.insert("stream".into(), streams.into());
        request.extend(streams.then(|| ("stream_options".into(), json!({"include_usage": true}))));

        let mut meter = Meter { prompt, streamed: 0, reported: None, reached: false };
        let outcome = tokio::select! { () = sender.closed() => Ok(None), outcome = relay(gateway, &upstream, &request, wants_usage, &mut meter, sender) => outcome.map(Some) };
        // Of a whole reply that never came, the upstream may have written all that it was allowed.
        let unreported = if streams || meter.streamed > 0 { meter.prompt + meter.streamed } else { prompt + allowed };
        let spent = meter.reported.unwrap_or(if meter.reached { unreported.min(reserved) } else { 0 });
        entry.tokens = spent.unsigned_abs();
        if tier.tokens_per_day.is_some() {
            // If this fails, the whole reservation stays spent.
            let _ = gateway.take(claim(spent - reserved, spent - reserved, UNLIMITED)).await;
        }
        outcome
    };
    let outcome = outcome.await;
    entry.outcome = outcome
        .as_ref()
        .map_or_else(|refusal| refusal.names().0, |ended| if ended.is_some() { "ok" } else { "cancelled" });
    // A whole reply is held back until here, so that the caller's next request sees the settled quota.
    if let Some(Some(whole)) = outcome? {
        let _ = sender.send(Ok(whole)).await;
    }
    Ok(())
}

/// Passes chunks on as they come. A reply that is not streamed is returned.
async fn relay(
    gateway: &Gateway,
    upstream: &Upstream,
    request: &JsonObject,
    wants_usage: bool,
    meter: &mut Meter,
    sender: &mpsc::Sender<Result<Value, Refusal>>,
) -> Result<Option<Value>, Refusal> {
    let down = |why: &dyn std::fmt::Display| {
        tracing::warn!("a model's upstream failed: {why}");
        Refusal::new(StatusCode::BAD_GATEWAY, "the model's upstream failed; the gateway's log has the cause")
    };
    let key = upstream
        .api_key_env
        .as_ref()
        .map(|name| {
            std::env::var(name).ok().filter(|key| !key.is_empty()).ok_or_else(|| down(&format!("{name} is not set")))
        })
        .transpose()?;
    // A stand-in such as `ollama` is no secret, and may well be a word of the reply.
    let is_secret = |key: &&String| key.len() > 8 || !key.bytes().all(|byte| byte.is_ascii_alphabetic());
    let without_key = |bytes: &[u8]| {
        key.iter()
            .filter(is_secret)
            .fold(String::from_utf8_lossy(bytes).into_owned(), |text, key| text.replace(key, "[key]"))
    };
    let post =
        gateway.client.post(format!("{}/chat/completions", upstream.base_url.trim_end_matches('/'))).json(request);
    meter.reached = true;
    let sent = key.iter().fold(post, |post, key| post.bearer_auth(key)).send().await;
    meter.reached = sent.as_ref().map_or_else(|error| !error.is_connect(), |response| response.status().is_success());
    let mut response = sent.map_err(|error| down(&error.without_url()))?;
    let status = response.status();
    let mut pending = Vec::new();
    let mut finished = false;
    let pause = response.headers().get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let streams = request["stream"] == true && status.is_success();
    let mut count = |value: &Value| {
        let tokens = |key: &str| value["usage"][key].as_u64().map(|tokens| tokens.min(1 << 32) as i64);
        meter.reported = tokens("prompt_tokens")
            .zip(tokens("completion_tokens"))
            .map(|(prompt, reply)| prompt + reply)
            .or(meter.reported);
        let delta = value["choices"][0].get("message").unwrap_or(&value["choices"][0]["delta"]);
        meter.streamed += ["content", "reasoning_content", "reasoning", "tool_calls"]
            .iter()
            .map(|key| estimate(&delta[key]))
            .sum::<i64>();
    };
    while let Some(bytes) = response.chunk().await.map_err(|error| down(&error.without_url()))? {
        pending.extend(bytes);
        if pending.len() > MAX_MESSAGE_BYTES {
            return Err(down(&"its reply is too large"));
        }
        while let Some(end) = streams.then(|| pending.iter().position(|byte| *byte == b'\n')).flatten() {
            let line = without_key(pending.drain(..=end).as_slice());
            let data = line.strip_prefix("data:").map(str::trim);
            let Some(chunk) = data.and_then(|data| serde_json::from_str::<Value>(data).ok()) else {
                finished |= data == Some("[DONE]");
                continue;
            };
            count(&chunk);
            finished |= chunk["choices"][0]["finish_reason"].is_string() || !chunk["error"].is_null();
            if wants_usage || chunk["usage"].is_null() || !chunk["choices"][0].is_null() {
                let _ = sender.send(Ok(chunk)).await;
            }
        }
    }
    let text = without_key(&pending);
    let whole: Value = serde_json::from_str(&text).unwrap_or_default();
    match status.as_u16() {
        _ if streams => {
            if finished {
                Ok(None)
            } else {
                Err(down(&"its stream broke off"))
            }
        }
        200..300 if whole.is_object() => {
            count(&whole);
            Ok(Some(whole))
        }
        // These are about the caller's request. The others are between the gateway and its upstream.
        400 | 413 | 422 | 429 => Err(Refusal {
            retry_after: (status == 429).then_some(pause.unwrap_or(1)),
            ..Refusal::new(status, abridged(whole["error"]["message"].as_str().unwrap_or(&text), 1000))
        }),
        _ => Err(down(&format!("HTTP {status}"))),
    }
}

pub async fn respond(gateway: Arc<Gateway>, caller: Caller, request: JsonObject) -> Result<Response, Refusal> {
    let streams = request.get("stream") == Some(&true.into());
    let mut replies = start(gateway, caller, request);
    let first = replies.recv().await.transpose()?;
    if !streams {
        return Ok(Json(first).into_response());
    }
    let chunks = stream::iter(first.map(Ok)).chain(stream::poll_fn(move |context| replies.poll_recv(context)));
    let lines = chunks.map(|chunk| {
        chunk
            .unwrap_or_else(|refusal| json!({"error": {"message": refusal.message, "type": refusal.names().0}}))
            .to_string()
    });
    let events =
        lines.chain(stream::iter(["[DONE]".to_owned()])).map(|line| Ok::<_, Infallible>(Event::default().data(line)));
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}
