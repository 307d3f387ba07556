//! rmcp's streamable HTTP client, without two ways in which a call would wait for a reply that never comes.
//!
//! Old-era servers may send a call's elicitation or sampling request on the session's GET stream, and drop it if
//! nobody listens. rmcp opens that stream in the background, so the first call is held until it is open.
//!
//! Servers also refuse a POST with an error that has no id, which rmcp matches to no request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::Sse;
use tokio::sync::watch;

use super::MAX_MESSAGE_BYTES;

/// Some servers and proxies send the stream's headers only with its first event.
const STREAM_WAIT: Duration = Duration::from_millis(500);

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T, C> = Result<T, StreamableHttpError<<C as StreamableHttpClient>::Error>>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct Listening<C> {
    inner: C,
    /// The latest session whose calls need wait no longer.
    ready: watch::Sender<Option<Arc<str>>>,
}

impl<C> Listening<C> {
    pub fn new(inner: C) -> Self {
        Self { inner, ready: watch::Sender::new(None) }
    }
}

impl<C: StreamableHttpClient + Sync> StreamableHttpClient for Listening<C> {
    type Error = C::Error;

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Outcome<StreamableHttpPostResponse, C> {
        let is_call = matches!(&message, JsonRpcMessage::Request(sent) if matches!(sent.request, ClientRequest::CallToolRequest(_)));
        if is_call && session.is_some() {
            let mut ready = self.ready.subscribe();
            if tokio::time::timeout(STREAM_WAIT, ready.wait_for(|ready| *ready == session)).await.is_err() {
                self.ready.send_replace(session.clone());
            }
        }
        let id = if let JsonRpcMessage::Request(sent) = &message { Some(sent.id.clone()) } else { None };
        let had_session = session.is_some();
        let mut response =
            self.inner.post_message_with_response_limits(uri, message, session, auth, headers, limits).await?;
        if let StreamableHttpPostResponse::Json(JsonRpcMessage::Error(refusal), _) = &mut response
            && refusal.id.is_none()
        {
            // A restarted server built on the TypeScript SDK says this with 400, where the specification has 404.
            if had_session && refusal.error.message.to_lowercase().contains("session") {
                return Err(StreamableHttpError::SessionExpired);
            }
            refusal.id = id;
        }
        Ok(response)
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
        limit: usize,
    ) -> Outcome<Events, C> {
        let opening =
            self.inner.get_stream_with_max_sse_event_size(uri, session.clone(), last_event, auth, headers, limit);
        let outcome = opening.await;
        self.ready.send_replace(session);
        outcome
    }

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse, C> {
        self.post_message_with_response_limits(uri, message, session, auth, headers, Default::default()).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<Events, C> {
        self.get_stream_with_max_sse_event_size(uri, session, last_event, auth, headers, MAX_MESSAGE_BYTES).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<(), C> {
        self.inner.delete_session(uri, session, auth, headers).await
    }
}
