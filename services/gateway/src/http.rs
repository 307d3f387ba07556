//! The listener: who a request is from, and where it goes.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State, WebSocketUpgrade};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Json, Router};
use http::{HeaderValue, StatusCode, header};
use mcp_core::oauth::METADATA_PATH;
use plumbing::listen::{self, Callers};
use plumbing::program::shutdown_signal;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tower::ServiceExt;

use crate::caller::Caller;
use crate::gate::{Gateway, MAX_MESSAGE_BYTES, Refusal};
use crate::sign_in::SignIn;
use crate::{keys, models, proxy, socket};
use plumbing::access::{self, Access};

const MAX_SOCKETS: usize = 16_384;
const DRAIN: Duration = Duration::from_secs(10);
/// A caller who comes back with a new token within this time finds its sessions.
const KEPT_AFTER_EXPIRY: Duration = Duration::from_secs(3600);

struct Site {
    gateway: Arc<Gateway>,
    anonymous_tier: Option<String>,
    sessions: bool,
    access: Arc<Access>,
    sockets: Arc<Semaphore>,
    /// Each caller has routes of its own, so that nobody can enter another's session.
    routes: Mutex<HashMap<Caller, Router>>,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
        let plain = (self.status == StatusCode::UNAUTHORIZED).then_some(HeaderValue::from_static("Bearer"));
        let challenge = self.challenge.clone().or(plain).map(|value| [(header::WWW_AUTHENTICATE, value)]);
        let (kind, code) = self.names();
        (self.status, retry, challenge, Json(json!({"error": {"message": self.message, "type": kind, "code": code}})))
            .into_response()
    }
}

impl Site {
    fn keyed_caller(&self, request: &Request) -> Result<Caller, Refusal> {
        self.access.check_origin(request).map_err(|denial| Refusal::new(denial.status(), denial.advice()))?;
        let may_be_anonymous = access::is_direct(request) && !request.headers().contains_key(header::AUTHORIZATION);
        let caller = match (access::bearer(request), &self.anonymous_tier) {
            (Some(key), _) => Caller::Key { hash: keys::hash(key) },
            (None, Some(tier)) if may_be_anonymous => Caller::Keyless { user: "anonymous", tier: tier.clone() },
            _ => return Err(Refusal::unauthorized()),
        };
        self.gateway.rights(&caller).map(|_| caller)
    }

    async fn signed_in_caller(&self, oauth: &SignIn, token: Option<&str>) -> Result<Caller, Refusal> {
        let claims = oauth.resource.verify(token).await.map_err(|error| {
            // What is no JWT was meant as a key.
            let is_key = token.is_some_and(|token| !token.contains('.'));
            let refusal =
                if is_key { Refusal::unauthorized() } else { Refusal::new(error.status(), error.to_string()) };
            Refusal { challenge: Some(oauth.resource.challenge(&error)), ..refusal }
        })?;
        let caller = oauth.caller(&claims);
        let mut expiries = self.gateway.expiries.lock();
        if !expiries.contains_key(&caller) {
            for (gone, _) in expiries.extract_if(|_, expiry| expiry.elapsed().is_ok_and(|ago| ago > KEPT_AFTER_EXPIRY))
            {
                self.routes.lock().remove(&gone);
                self.gateway.backlogs.lock().remove(&gone);
            }
        }
        let expiry = expiries.entry(caller.clone()).or_insert(claims.expiry());
        *expiry = claims.expiry().max(*expiry);
        drop(expiries);
        self.gateway.rights(&caller).map(|_| caller)
    }
}

async fn authenticate(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Result<Response, Refusal> {
    let mut caller = site.keyed_caller(&request);
    if caller.as_ref().is_err_and(|refusal| refusal.status == StatusCode::UNAUTHORIZED)
        && let Some(oauth) = &site.gateway.policy.get().oauth
    {
        let token = access::bearer(&request).map(str::to_owned);
        caller = site.signed_in_caller(oauth, token.as_deref()).await;
    }
    let refused =
        |refusal: &Refusal| site.gateway.audit.begin("connection", request.uri().path()).outcome = refusal.names().0;
    let caller = caller.inspect_err(refused)?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn resource_metadata(State(site): State<Arc<Site>>) -> Response {
    let policy = site.gateway.policy.get();
    policy.oauth.as_ref().map_or_else(|| StatusCode::NOT_FOUND.into_response(), |oauth| oauth.resource.metadata())
}

async fn mcp(State(site): State<Arc<Site>>, Extension(caller): Extension<Caller>, mut request: Request) -> Response {
    let make = |caller: &Caller| proxy::server(&site.gateway, caller).sessions(site.sessions).router();
    let routes = site.routes.lock().entry(caller).or_insert_with_key(make).clone();
    // Both have been judged already.
    request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
    request.headers_mut().remove(header::ORIGIN);
    routes.oneshot(request).await.into_response()
}

async fn websocket(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    let slot = site
        .sockets
        .clone()
        .try_acquire_owned()
        .map_err(|_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too many connections"))?;
    let upgrade = upgrade
        .protocols(["mcp"])
        .read_buffer_size(4096)
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(async move |stream| {
        socket::serve(stream, site.gateway.clone(), caller).await;
        drop(slot);
    }))
}

async fn chat(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<Response, Refusal> {
    let request = serde_json::from_slice(&body)
        .map_err(|error| Refusal::invalid(format!("the body is not a JSON object: {error}")))?;
    models::respond(site.gateway.clone(), caller, request).await
}

async fn list_models(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<Value>, Refusal> {
    let model = |name| json!({"id": name, "object": "model", "created": 0, "owned_by": "gateway"});
    Ok(Json(
        json!({"object": "list", "data": models::permitted(&site.gateway.rights(&caller)?).map(model).collect::<Value>()}),
    ))
}

pub async fn serve(
    listener: tokio::net::TcpListener,
    gateway: Arc<Gateway>,
    anonymous_tier: Option<String>,
    sessions: bool,
) -> Result<()> {
    crate::os::allow_many_connections();
    let mut access = Access::default();
    access.allow_from_variables();
    let site = Arc::new(Site {
        gateway,
        anonymous_tier,
        sessions,
        access: access.into(),
        sockets: Arc::new(Semaphore::new(MAX_SOCKETS)),
        routes: Mutex::default(),
    });
    let router = Router::new()
        .route("/mcp", any(mcp))
        .route("/sse", any(mcp))
        .route("/ws", get(websocket))
        .route("/v1/chat/completions", post(chat))
        .route("/v1/models", get(list_models))
        .route_layer(axum::middleware::from_fn_with_state(site.clone(), authenticate))
        .route_layer(axum::middleware::from_fn_with_state(site.access.clone(), plumbing::cors::answer))
        .route(METADATA_PATH, get(resource_metadata))
        .route(&format!("{METADATA_PATH}/{{*resource}}"), get(resource_metadata))
        .route("/healthz", get(async || "ok\n"))
        .route(
            "/metrics",
            get(async |State(site): State<Arc<Site>>| site.gateway.audit.metrics(&site.gateway.hub.status())),
        )
        .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
        .with_state(site);
    let stop = shutdown_signal();
    let deadline = shutdown_signal();
    tracing::info!(target: "mcp_core::server", "listening on http://{}/mcp", listener.local_addr()?);
    tokio::select! {
        () = listen::serve(listener, router, Callers::ByToken, stop) => Ok(()),
        () = async { deadline.await; tokio::time::sleep(DRAIN).await } => Ok(()),
    }
}
