//! Serves an rmcp handler on every transport.

mod access;
mod backlog;
mod connection;
mod decode;
mod error;
mod guard;
mod http;
mod legacy_sse;
mod limits;
#[cfg(feature = "oauth")]
pub mod oauth;
mod outbox;
mod replays;
mod site;
mod streamable;
mod websocket;

use std::sync::Arc;

use rmcp::ServerHandler;
use tokio::io::{AsyncRead, AsyncWrite};

use self::access::Admission;
pub use self::backlog::{Backlog, Unread};
pub use self::error::ServeError;
use self::guard::{Handlers, Shared};
pub use self::http::HttpServer;
pub use self::limits::Limits;
use crate::frame;

/// Serves an rmcp [`ServerHandler`] under every protocol revision.
///
/// Each request gets one reply, a deadline and cancellation. A panic becomes error -32603. Tool arguments are
/// checked against the tool's schema before the handler sees them.
///
/// ```no_run
/// # async fn serve(handler: impl mcp_core::rmcp::ServerHandler) -> Result<(), mcp_core::ServeError> {
/// mcp_core::Server::new(handler).serve_stdio().await
/// # }
/// ```
pub struct Server<H> {
    factory: Arc<dyn Fn() -> Arc<H> + Send + Sync>,
    limits: Limits,
    admission: Admission,
    sessions: bool,
    portable_schemas: bool,
}

impl<H: ServerHandler> Server<H> {
    /// Serves one handler to all clients.
    pub fn new(handler: H) -> Self {
        let handler = Arc::new(handler);
        Self::with_factory(Arc::new(move || handler.clone()))
    }

    /// Makes a handler for each connection or session. Stateless HTTP makes one for each request.
    pub fn per_connection(make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        Self::with_factory(Arc::new(move || Arc::new(make())))
    }

    fn with_factory(factory: Arc<dyn Fn() -> Arc<H> + Send + Sync>) -> Self {
        Self {
            factory,
            limits: Limits::default(),
            admission: Admission::default(),
            sessions: false,
            portable_schemas: true,
        }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Keeps sessions on `/mcp` for clients before 2026-07-28, which need them for roots, sampling, elicitation
    /// and list changes. Off by default, so that replicas share no state.
    #[must_use]
    pub fn sessions(mut self, on: bool) -> Self {
        self.sessions = on;
        self
    }

    /// Whether listed input schemas are rewritten into the subset that every client accepts. On by default.
    #[must_use]
    pub fn portable_schemas(mut self, on: bool) -> Self {
        self.portable_schemas = on;
        self
    }

    /// Requires `Authorization: Bearer` with this token over HTTP. Call it again to accept several.
    /// An empty token is ignored.
    #[must_use]
    pub fn bearer_token(mut self, token: impl Into<String>) -> Self {
        self.admission.access.tokens.extend(Some(token.into()).filter(|token| !token.is_empty()));
        self
    }

    /// Requires an OAuth access token over HTTP, or one of the [bearer tokens](Self::bearer_token), and tells clients where to
    /// sign in. Everyone to whom the issuer gives a token for this server gets in. On `/mcp`, a handler finds the token's
    /// [`Claims`](oauth::Claims) in the extensions of the request's `http::request::Parts`.
    #[cfg(feature = "oauth")]
    #[must_use]
    pub fn oauth(mut self, resource: oauth::ProtectedResource) -> Self {
        self.admission.access.takes_other_tokens = true;
        self.admission.access.hosts.push(resource.host().to_owned());
        self.admission.oauth = Some(resource);
        self
    }

    fn with_oauth_from_variables(self) -> Result<Self, ServeError> {
        #[cfg(feature = "oauth")]
        return Ok(self
            .oauth(oauth::ProtectedResource::from_variables().map_err(|error| ServeError::OAuth(error.to_string()))?));
        #[cfg(not(feature = "oauth"))]
        Err(ServeError::OAuth("this program is built without OAuth. Put it behind the gateway, which has that".into()))
    }

    /// Accepts this name in the `Host` header, on any port. Loopback names are always accepted.
    #[must_use]
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.admission.access.hosts.push(name.into());
        self
    }

    /// Accepts this `Origin`, such as `https://app.example`. Loopback origins are always accepted.
    #[must_use]
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.admission.access.origins.push(origin.into());
        self
    }

    /// The `main` of a server: HTTP on `address` until SIGTERM or Ctrl-C if there is one, and stdio if not.
    ///
    /// HTTP adds the settings in `MCP_BEARER_TOKEN`, and the comma-separated `MCP_ALLOWED_HOSTS` and
    /// `MCP_ALLOWED_ORIGINS`. `MCP_OAUTH_ISSUER` and `MCP_OAUTH_RESOURCE` turn OAuth on.
    pub async fn run(self, address: Option<&str>) -> Result<(), ServeError> {
        let Some(address) = address else { return self.serve_stdio().await };
        let mut server = self.bearer_token(std::env::var("MCP_BEARER_TOKEN").unwrap_or_default().trim());
        server.admission.access.allow_from_variables();
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if ["MCP_OAUTH_ISSUER", "MCP_OAUTH_RESOURCE"].into_iter().any(is_set) {
            server = server.with_oauth_from_variables()?;
        }
        let signal = plumbing::program::shutdown_signal();
        server.bind(address).await?.serve_until(signal).await
    }

    /// Serves standard input and output, until the input ends and its requests are answered.
    pub async fn serve_stdio(self) -> Result<(), ServeError> {
        let (reader, writer) = rmcp::transport::io::stdio_pipes();
        self.serve_io(reader, writer).await
    }

    /// Serves one client, a message a line, on any pair of byte streams.
    pub async fn serve_io(
        self,
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Result<(), ServeError> {
        let handlers = self.handlers();
        let (outbox, outgoing) = outbox::channel(&self.limits);
        let mut writing = tokio::spawn(outgoing.write_lines(writer));
        connection::serve(handlers.make(), frame::lines(reader, self.limits.message_bytes), outbox).await;
        match tokio::time::timeout(self.limits.drain, &mut writing).await {
            Ok(Ok(Err(error))) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(ServeError::Io(error)),
            _ => {
                writing.abort();
                Ok(())
            }
        }
    }

    /// Listens on `address`, such as `127.0.0.1:8000`, or a bare port on loopback.
    /// Without a [bearer token](Self::bearer_token) it serves only loopback, and there only this user's programs.
    pub async fn bind(self, address: &str) -> Result<HttpServer, ServeError> {
        HttpServer::bind(self.routes(), address).await
    }

    /// The routes `/mcp`, `/sse`, `/ws` and `/healthz`, to mount in an axum app.
    ///
    /// The app owns the listener, so only a [bearer token](Self::bearer_token) keeps other users and machines out.
    /// Set `TCP_NODELAY` on the app's listener, or each streamed reply waits about 40 ms.
    pub fn router(self) -> axum::Router {
        http::routes(self.routes()).0
    }

    fn routes(self) -> http::Routes<H> {
        http::Routes { handlers: self.handlers(), admission: self.admission, sessions: self.sessions }
    }

    fn handlers(&self) -> Handlers<H> {
        let shared = Arc::new(Shared::new(self.limits.clone(), self.portable_schemas));
        Handlers { factory: self.factory.clone(), shared }
    }
}
