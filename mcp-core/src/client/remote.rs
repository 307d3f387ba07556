//! Opens the transports that rmcp lacks, legacy SSE and WebSocket, and configures its streamable one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::redirect::Policy;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::sync::CancellationToken;

use super::MAX_MESSAGE_BYTES;
use super::error::{Failure, chain};
use super::framed::Framed;
use crate::config::Remote;
use crate::frame::Frame;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Posts keep their order, unless the server holds one open until its call has ended.
const POST_ORDER_WAIT: Duration = Duration::from_millis(500);
const MAX_REDIRECTS: usize = 5;
const PARALLEL_REQUESTS: usize = 256;

pub(super) type Auth = AuthClient<reqwest::Client>;

pub(super) fn headers(remote: &Remote) -> Result<HeaderMap, Failure> {
    let header = |(name, value): &(String, String)| {
        let bad = || Failure::Other(format!("the header `{}` has a character that HTTP forbids", name.escape_debug()));
        let mut value = HeaderValue::from_str(value.trim()).map_err(|_| bad())?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| bad())?, value))
    };
    remote.headers.iter().map(header).collect()
}

pub(super) fn http_client(remote: &Remote) -> Result<reqwest::Client, Failure> {
    // Headers hold keys, so a redirect may not leave the server.
    let origin = remote.url.origin();
    let policy = Policy::custom(move |attempt| {
        let stays = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if stays { attempt.follow() } else { attempt.stop() }
    });
    let mut builder = reqwest::Client::builder().redirect(policy).connect_timeout(CONNECT_TIMEOUT);
    // Shorter than the five seconds after which Node and uvicorn close an idle connection: a call lost in that
    // race could not be repeated.
    builder = builder.pool_idle_timeout(Duration::from_secs(2));
    if remote.is_loopback() {
        builder = builder.no_proxy();
        if remote.url.scheme() == "http" {
            // Loading the system's certificates is the slowest part of a local start.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| Failure::Other(chain(&error)))
}

pub(super) fn streamable_config(remote: &Remote, headers: &HeaderMap) -> StreamableHttpClientTransportConfig {
    StreamableHttpClientTransportConfig::with_uri(remote.url.as_str())
        .custom_headers(headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
        .max_concurrent_requests(PARALLEL_REQUESTS)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES)
        .reinit_on_expired_session(true)
}

fn refused(status: StatusCode, headers: &HeaderMap) -> Failure {
    match status {
        StatusCode::UNAUTHORIZED => {
            let challenge = headers.get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            Failure::Challenge(challenge.unwrap_or_default().to_owned())
        }
        _ => Failure::Other(format!("it answered HTTP {status}")),
    }
}

async fn with_token(mut headers: HeaderMap, auth: Option<&Auth>) -> HeaderMap {
    if let Some(auth) = auth
        && let Ok(token) = auth.get_access_token().await
        && let Ok(mut value) = HeaderValue::from_str(&format!("Bearer {token}"))
    {
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    headers
}

pub(super) async fn sse(remote: &Remote, auth: Option<Auth>) -> Result<Framed, Failure> {
    let client = http_client(remote)?;
    let headers = headers(remote)?;
    let request = client.get(remote.url.clone()).headers(with_token(headers.clone(), auth.as_ref()).await);
    let response = request.header(ACCEPT, "text/event-stream").send().await;
    let response = response.map_err(|error| Failure::Other(chain(&error)))?;
    if !response.status().is_success() {
        return Err(refused(response.status(), response.headers()));
    }
    let unfinished = Arc::new(AtomicUsize::new(0));
    let counted = unfinished.clone();
    let chunks = response.bytes_stream().take_while(move |chunk| {
        let length = chunk.as_ref().map_or(0, bytes::Bytes::len);
        std::future::ready(counted.fetch_add(length, Ordering::Relaxed) <= MAX_MESSAGE_BYTES)
    });
    let mut events = sse_stream::SseStream::from_bytes_stream(chunks)
        .take_while(|event| std::future::ready(event.is_ok()))
        .filter_map(move |event| {
            unfinished.store(0, Ordering::Relaxed);
            std::future::ready(event.ok().and_then(|event| Some((event.event, event.data?))))
        })
        .boxed();
    let mut greetings = events.by_ref().filter(|(kind, _)| std::future::ready(kind.as_deref() == Some("endpoint")));
    let greeting = tokio::time::timeout(CONNECT_TIMEOUT, greetings.next()).await.ok().flatten();
    let target = greeting
        .and_then(|(_, target)| remote.url.join(target.trim()).ok())
        .and_then(|mut target| {
            // A server may call itself localhost where the config says 127.0.0.1.
            if remote.is_loopback() && Remote::parse(target.as_str()).is_ok_and(|named| named.is_loopback()) {
                target.set_host(remote.url.host_str()).ok()?;
            }
            Some(target)
        })
        .filter(|target| target.origin() == remote.url.origin())
        .ok_or_else(|| Failure::Other("its stream does not name an endpoint on the same server".to_owned()))?;

    let broken = CancellationToken::new();
    let frames = events
        .filter(|(kind, _)| std::future::ready(kind.as_deref().is_none_or(|kind| kind == "message")))
        .map(|(_, data)| Frame::Whole(data.into()));
    let (framed, mut to_send) = Framed::new(frames.take_until(broken.clone().cancelled_owned()).boxed());
    tokio::spawn(async move {
        let _broken = broken.clone().drop_guard();
        let mut posts = tokio::task::JoinSet::new();
        while let Some(body) = to_send.recv().await {
            let request = client.post(target.clone()).headers(with_token(headers.clone(), auth.as_ref()).await);
            let sending = request.header(CONTENT_TYPE, "application/json").body(body).send();
            let broken = broken.clone();
            while posts.try_join_next().is_some() {}
            posts.spawn(async move {
                if let Err(error) = sending.await.and_then(reqwest::Response::error_for_status) {
                    tracing::warn!("posting to an SSE server failed: {}", chain(&error));
                    broken.cancel();
                }
            });
            let _ = tokio::time::timeout(POST_ORDER_WAIT, posts.join_next()).await;
        }
    });
    Ok(framed)
}

pub(super) async fn websocket(remote: &Remote, auth: Option<&Auth>) -> Result<Framed, Failure> {
    let headers = with_token(headers(remote)?, auth).await;
    let open = async |offer_subprotocol: bool| {
        let mut request = remote.url.as_str().into_client_request()?;
        request.headers_mut().extend(headers.clone());
        if offer_subprotocol {
            request.headers_mut().insert("sec-websocket-protocol", HeaderValue::from_static("mcp"));
        }
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        tokio_tungstenite::connect_async_with_config(request, Some(config), true).await
    };
    // A server that does not know the subprotocol leaves it out of its answer, which fails the handshake.
    let opened = match open(true).await {
        Err(tungstenite::Error::Protocol(_)) => open(false).await,
        opened => opened,
    };
    let (socket, _) = opened.map_err(|error| match error {
        tungstenite::Error::Http(response) => refused(response.status(), response.headers()),
        error => Failure::Other(format!("cannot reach {}: {}", remote.origin(), chain(&error))),
    })?;
    let (mut sink, messages) = socket.split();
    let frames = messages.take_while(|message| std::future::ready(message.is_ok())).filter_map(|message| {
        let data = message.ok().filter(|message| message.is_text() || message.is_binary());
        std::future::ready(data.map(|message| Frame::Whole(message.into_data())))
    });
    let (framed, mut to_send) = Framed::new(frames.boxed());
    tokio::spawn(async move {
        while let Some(text) = to_send.recv().await {
            sink.send(Message::text(text)).await?;
        }
        sink.close().await
    });
    Ok(framed)
}
