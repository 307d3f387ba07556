//! `/mcp`: rmcp's streamable HTTP service, behind the same message checks as the other transports.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, header};
use rmcp::ServerHandler;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::value::RawValue;

use super::access::{json_response, refusal};
use super::decode::{self, Decoded, Input};
use super::guard::Guarded;
use super::replays::Replays;
use super::site::{Site, too_many_sessions};
use crate::frame::Frame;

struct Endpoint<H> {
    site: Arc<Site<H>>,
    service: StreamableHttpService<Guarded<H>, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// Held while a session is counted and made, so that parallel handshakes cannot pass the limit together.
    admitting: tokio::sync::Mutex<()>,
    replays: Arc<Replays>,
}

pub(super) fn route<H: ServerHandler>(site: Arc<Site<H>>, with_sessions: bool) -> MethodRouter {
    let limits = &site.handlers.shared.limits;
    let mut config = StreamableHttpServerConfig::default();
    config.legacy_session_mode = with_sessions;
    // rmcp still streams the reply to a request that sends progress.
    config.json_response = true;
    config.cancellation_token = site.lifecycle.closing.clone();
    // Size, Host and Origin are checked before a request gets here.
    config.max_request_body_bytes = usize::MAX;
    config.allowed_hosts.clear();
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(limits.session_idle);
    let sessions = Arc::new(sessions);
    let maker = site.clone();
    let service = StreamableHttpService::new(move || Ok(maker.handlers.make()), sessions.clone(), config);
    any(handle::<H>).with_state(Arc::new(Endpoint {
        site,
        service,
        replays: Arc::new(Replays::new(sessions.clone())),
        sessions,
        admitting: Default::default(),
    }))
}

async fn handle<H: ServerHandler>(State(endpoint): State<Arc<Endpoint<H>>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if parts.method != Method::POST {
        return endpoint.forward(parts, Bytes::new()).await;
    }
    let limits = &endpoint.site.handlers.shared.limits;
    let bytes = match endpoint.site.read_body(body).await {
        Ok(Frame::Whole(bytes)) => bytes,
        Ok(Frame::Oversized(outline)) => {
            return match decode::oversized(outline, limits.message_bytes) {
                Decoded::Refused(error) => json_response(StatusCode::PAYLOAD_TOO_LARGE, error),
                _ => refusal(StatusCode::PAYLOAD_TOO_LARGE, "the reply is over the size limit"),
            };
        }
        Err(response) => return *response,
    };
    // A request without the header is taken for 2025-03-26, as the specification says.
    let batches_allowed = parts.headers.get("mcp-protocol-version").is_none_or(|version| version == "2025-03-26");
    let message = match decode::input(&bytes, batches_allowed) {
        Input::Batch(items) => return endpoint.batch(parts, items).await,
        Input::Single(decoded) => match *decoded {
            Decoded::Message(message) => message,
            Decoded::Refused(error) => {
                return removed_method(&parts, &bytes).unwrap_or_else(|| json_response(StatusCode::BAD_REQUEST, error));
            }
            Decoded::Ignored => return refusal(StatusCode::BAD_REQUEST, "the body holds no usable JSON-RPC message"),
        },
    };
    let opens_session = endpoint.service.config.legacy_session_mode
        && matches!(&message, JsonRpcMessage::Request(r) if matches!(r.request, ClientRequest::InitializeRequest(_)));
    let _admitting = if opens_session { Some(endpoint.admitting.lock().await) } else { None };
    if opens_session && endpoint.sessions.sessions.read().await.len() >= limits.sessions {
        return too_many_sessions();
    }
    endpoint.post(parts, message).await
}

/// From 2026-07-28 on these methods do not exist, so their params are beside the point.
fn removed_method(parts: &Parts, body: &[u8]) -> Option<Response> {
    const REMOVED: [&str; 4] = ["initialize", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];
    parts.headers.get("mcp-protocol-version").filter(|version| **version >= "2026-07-28")?;
    let request: serde_json::Value = serde_json::from_slice(body).ok()?;
    let method = request["method"].as_str().filter(|method| REMOVED.contains(method))?;
    let error = rmcp::ErrorData::new(rmcp::model::ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None);
    Some(json_response(StatusCode::NOT_FOUND, decode::error_json(&request["id"], &error)))
}

impl<H: ServerHandler> Endpoint<H> {
    /// rmcp gets the message as it was understood here, without a BOM or a null member.
    async fn post(&self, mut parts: Parts, message: ClientJsonRpcMessage) -> Response {
        if parts.headers.get(header::ACCEPT).is_none_or(|accept| accept == "*/*") {
            parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        let body = serde_json::to_vec(&message).unwrap_or_default().into();
        let JsonRpcMessage::Request(request) = message else { return self.forward(parts, body).await };
        let refuse = |status, text: String| {
            json_response(status, decode::error_json(&request.id, &rmcp::ErrorData::invalid_request(text, None)))
        };
        let session = parts.headers.get("mcp-session-id").filter(|_| self.service.config.legacy_session_mode);
        let running = match session.map(|session| self.replays.begin(session.to_str().unwrap_or_default(), &request.id))
        {
            Some(None) => return refuse(StatusCode::BAD_REQUEST, "a request with this id is still running".into()),
            running => running.flatten(),
        };
        let response = self.forward(parts, body).await;
        if !response.status().is_success() && !has_type(&response, "application/json") {
            // rmcp refuses in plain text, and without the id.
            let status = response.status();
            let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
            return refuse(status, String::from_utf8_lossy(&text).into_owned());
        }
        match running {
            Some(running) if is_stream(&response) => response.map(|body| running.follow(body)),
            _ => response,
        }
    }

    async fn forward(&self, mut parts: Parts, body: Bytes) -> Response {
        parts.headers.remove(header::CONTENT_LENGTH);
        let mut response = self.service.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new);
        let backlog = self.site.handlers.shared.limits.backlog.clone();
        if !is_stream(&response) {
            let (head, body) = response.into_parts();
            let whole = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
            return Response::from_parts(head, backlog.counted(whole).into());
        }
        // Keeps nginx from holding progress back.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response.map(|body| Body::from_stream(body.into_data_stream().map_ok(move |chunk| backlog.counted(chunk))))
    }

    async fn batch(&self, parts: Parts, items: Vec<&RawValue>) -> Response {
        let pending = items.into_iter().filter_map(|item| match decode::batch_item(item) {
            Decoded::Ignored => None,
            Decoded::Refused(error) => Some(Err(error)),
            Decoded::Message(message) => Some(Ok(self.post(parts.clone(), message))),
        });
        let responses = futures::future::join_all(pending.map(async |item| match item {
            Ok(forwarded) => forwarded.await,
            Err(error) => json_response(StatusCode::OK, error),
        }));
        let mut replies = Vec::new();
        let mut streams = Vec::new();
        for response in responses.await {
            if is_stream(&response) {
                streams.push(response.into_body().into_data_stream());
            } else if has_type(&response, "application/json") {
                let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
                replies.push(String::from_utf8_lossy(&body).into_owned());
            } else if !response.status().is_success() {
                // A wrong header or an expired session fails every item alike.
                return response;
            }
        }
        if !streams.is_empty() {
            let ready = replies.into_iter().map(|reply| Ok(Bytes::from(format!("data: {reply}\n\n"))));
            let events = futures::stream::iter(ready).chain(futures::stream::select_all(streams));
            ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
        } else if replies.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            json_response(StatusCode::OK, format!("[{}]", replies.join(",")))
        }
    }
}

fn has_type(response: &Response, media_type: &str) -> bool {
    response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(media_type.as_bytes()))
}

fn is_stream(response: &Response) -> bool {
    has_type(response, "text/event-stream")
}
