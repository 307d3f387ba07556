//! Opens one connection, finding out the server's transport and era.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::time::Instant;

use super::MAX_MESSAGE_BYTES;
use super::child::Child;
use super::error::{Failure, chain};
use super::framed::Framed;
use super::handler::Handler;
use super::listening::Listening;
use super::remote::{self, Auth};
use super::session::{Era, Session};
use super::tap::{Signals, Tap};
use crate::config::{Endpoint, Remote, RemoteKind, ServerSpec};

/// Nearly every HTTP server answers a POST, so silence more likely means a cold start or a slow link than an older server.
const HTTP_PROBE_WAIT: Duration = Duration::from_secs(8);

pub(super) struct Connector<'a> {
    pub spec: &'a ServerSpec,
    pub handler: &'a Handler,
    pub auth: Option<Auth>,
    pub timeout: Duration,
    pub deadline: Instant,
}

impl Connector<'_> {
    pub async fn connect(&self, era: Era) -> Result<Session, Failure> {
        let remote = match &self.spec.endpoint {
            Endpoint::Remote(remote) if remote.kind != RemoteKind::WebSocket => remote,
            _ => return self.framed(era).await,
        };
        let attempt = async |sse: bool| if sse { self.framed(era).await } else { self.streamable(remote, era).await };
        let sse_first = remote.kind == RemoteKind::Sse;
        match attempt(sse_first).await {
            Err(first @ (Failure::Handshake(_) | Failure::Other(_))) if Instant::now() < self.deadline => {
                attempt(!sse_first).await.map_err(|second| match second {
                    Failure::Challenge(_) => second,
                    _ => first,
                })
            }
            outcome => outcome,
        }
    }

    async fn framed(&self, era: Era) -> Result<Session, Failure> {
        match self.framed_once(era).await {
            // Older servers exit on a request that they do not know.
            Err(Failure::Handshake(_)) if era == Era::Unknown => self.framed_once(Era::Legacy).await,
            Err(Failure::SlowModern) => self.framed_once(Era::Modern).await,
            outcome => outcome,
        }
    }

    async fn framed_once(&self, era: Era) -> Result<Session, Failure> {
        let (child, transport, label) = match &self.spec.endpoint {
            Endpoint::Broken(reason) => return Err(Failure::Other(reason.clone())),
            Endpoint::Program(program) => {
                let (child, transport) = Child::spawn(&self.spec.name, program).map_err(Failure::Other)?;
                (Some(child), transport, "stdio")
            }
            Endpoint::Embedded(start) => {
                let (reader, writer) = tokio::io::split(start());
                (None, Framed::over_lines(crate::frame::lines(reader, MAX_MESSAGE_BYTES), writer), "in-process")
            }
            Endpoint::Remote(remote) if remote.kind == RemoteKind::WebSocket => {
                (None, self.in_time(remote::websocket(remote, self.auth.as_ref())).await?, "websocket")
            }
            Endpoint::Remote(remote) => (None, self.in_time(remote::sse(remote, self.auth.clone())).await?, "sse"),
        };
        // Legacy SSE was retired before the modern era began, and its servers answer a probe in all sorts of ways.
        let era = if label == "sse" { Era::Legacy } else { era };
        match (self.handshake(transport, era, label).await, child) {
            (Ok(session), child) => Ok(session.with_child(child)),
            (Err(Failure::Handshake(reason)), Some(child)) => {
                Err(Failure::Handshake(format!("{reason}; {}", child.finish().await)))
            }
            (Err(Failure::Other(reason)), Some(child)) => {
                Err(Failure::Other(format!("{reason}; {}", child.finish().await)))
            }
            (Err(failure), _) => Err(failure),
        }
    }

    async fn streamable(&self, remote: &Remote, era: Era) -> Result<Session, Failure> {
        let client = remote::http_client(remote)?;
        let headers = remote::headers(remote)?;
        let attempt = async |era| {
            let config = remote::streamable_config(remote, &headers);
            match self.auth.clone() {
                Some(auth) => {
                    self.handshake(
                        StreamableHttpClientTransport::with_client(Listening::new(auth), config),
                        era,
                        "http",
                    )
                    .await
                }
                None => {
                    self.handshake(
                        StreamableHttpClientTransport::with_client(Listening::new(client.clone()), config),
                        era,
                        "http",
                    )
                    .await
                }
            }
        };
        if era != Era::Unknown {
            return attempt(era).await;
        }
        // A POST cannot be taken back, so a slow probe races a second connection in place of being cut short.
        let mut modern = Box::pin(attempt(Era::Modern));
        match tokio::time::timeout(HTTP_PROBE_WAIT, &mut modern).await {
            Ok(Err(Failure::Handshake(_))) => attempt(Era::Legacy).await,
            Ok(outcome) => outcome,
            Err(_) => futures::future::select_ok([modern, Box::pin(attempt(Era::Legacy))]).await.map(|(won, _)| won),
        }
    }

    async fn handshake<T>(&self, transport: T, era: Era, label: &'static str) -> Result<Session, Failure>
    where
        T: Transport<RoleClient> + 'static,
    {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let lifecycle = match era {
            Era::Unknown => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
            Era::Legacy => ClientLifecycleMode::Initialize,
            Era::Modern => ClientLifecycleMode::Discover { preferred_versions },
        };
        let signals = Arc::new(Signals::default());
        let tap = Tap::new(transport, signals.clone(), era == Era::Unknown);
        let opening = Box::pin(self.handler.clone().serve_with_lifecycle(tap, lifecycle));
        let service = self.in_time(async { opening.await.map_err(|error| classify(error, &signals)) }).await?;
        // A stale list served on an error would hide that the server is down.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Session::new(service, signals, label, self.auth.is_some()))
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::time::timeout_at(self.deadline, work).await.unwrap_or_else(|_| {
            let advice = "if it needs longer, set `startup_timeout_sec` in its entry";
            Err(Failure::Other(format!("no answer in {:?} ({advice})", self.timeout)))
        })
    }
}

fn classify(error: ClientInitializeError, signals: &Signals) -> Failure {
    if let Some(challenge) = error.auth_challenge() {
        return Failure::Challenge(challenge.to_owned());
    }
    if signals.answered_late.load(Ordering::SeqCst) {
        return Failure::SlowModern;
    }
    Failure::Handshake(match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => return classify(*fallback, signals),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        ClientInitializeError::TransportError { error, .. } => match chain(&*error.error) {
            text if text.contains("HTTP 401") => return Failure::Challenge(String::new()),
            text => text,
        },
        error => chain(&error),
    })
}
