//! One supervised server: it is connected on demand, restarted with back-off, and signed in to.

use parking_lot::{Mutex, MutexGuard};
use std::sync::{Arc, Weak};
use std::time::Duration;

use rmcp::model::{
    ClientRequest, CustomRequest, PaginatedRequestParams, RequestOptionalParam, ServerCapabilities, ServerResult,
    SubscriptionFilter, Tool,
};
use rmcp::{ErrorData, ServiceError};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::connect::Connector;
use super::error::{ClientError, Failure, chain};
use super::handler::Handler;
use super::oauth::{Authorizer, MAX_LOGINS};
use super::repair;
use super::session::{Era, OnProgress, Session};
use super::tool::HubTool;
use crate::config::{Endpoint, ServerSpec};
use crate::extension;

const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A server that has run this long starts its back-off afresh.
const STABLE: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 1000;

/// What is known of a server, without waiting for it.
#[derive(Default)]
pub(super) struct Known {
    pub tools: Vec<HubTool>,
    /// Its set for small models, if it has one.
    pub plain_tools: Option<Vec<HubTool>>,
    pub notes: Vec<String>,
    pub session: Option<Arc<Session>>,
    pub error: Option<ClientError>,
}

struct Supervision {
    era: Era,
    failures: u32,
    last_attempt: Instant,
    follower: Option<AbortOnDropHandle<()>>,
}

pub(super) struct Link {
    pub spec: ServerSpec,
    pub handler: Handler,
    authorizer: Authorizer,
    start_timeout: Duration,
    pub call_timeout: Duration,
    changes: watch::Sender<()>,
    known: Mutex<Known>,
    pub closing: tokio_util::sync::CancellationToken,
    /// Held while connecting, so that parallel calls share one restart.
    supervision: tokio::sync::Mutex<Supervision>,
}

impl Link {
    pub fn new(
        spec: ServerSpec,
        handler: Handler,
        authorizer: Authorizer,
        (start_timeout, call_timeout): (Duration, Duration),
        changes: watch::Sender<()>,
    ) -> Arc<Self> {
        let supervision = Supervision { era: Era::Unknown, failures: 0, last_attempt: Instant::now(), follower: None };
        Arc::new(Self {
            start_timeout: spec.start_timeout.unwrap_or(start_timeout),
            call_timeout: spec.call_timeout.unwrap_or(call_timeout),
            known: Mutex::default(),
            closing: Default::default(),
            supervision: supervision.into(),
            spec,
            handler,
            authorizer,
            changes,
        })
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub async fn capabilities(self: &Arc<Self>) -> Result<ServerCapabilities, ClientError> {
        Ok(self.session().await?.peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default())
    }

    pub fn name(&self) -> String {
        self.spec.name.clone()
    }

    /// Connects and lists the tools. A failure is kept for the server's status.
    pub async fn start(self: &Arc<Self>) {
        let listed = async {
            let session = self.session().await?;
            let listing = self.refresh_tools(&session);
            if self.authorizer.is_interactive() {
                return listing.await;
            } else if let Ok(listed) = tokio::time::timeout(self.start_timeout, listing).await {
                return listed;
            }
            let end = session.close().await.map(|end| format!("; {end}")).unwrap_or_default();
            let reason = format!("it did not list its tools in {:?}{end}", self.start_timeout);
            Err(ClientError::Start { server: self.name(), reason })
        };
        let error = listed.await.err();
        self.known().error = error;
    }

    /// Starts in a task that tries until it succeeds or the hub has gone. The future ends with the first try.
    pub fn keep_starting(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        let link = Arc::downgrade(self);
        let (tried, first_try) = tokio::sync::oneshot::channel::<()>();
        tokio::spawn(async move {
            let mut tried = Some(tried);
            while let Some(link) = link.upgrade() {
                let started = link.closing.run_until_cancelled(link.start()).await;
                let is_settled = match link.known().error {
                    None | Some(ClientError::Config { .. }) => true,
                    // Another try would open the browser again.
                    Some(ClientError::Unauthorized { .. }) => link.authorizer.is_interactive(),
                    Some(_) => false,
                };
                if started.is_none() || is_settled {
                    break;
                }
                drop((link, tried.take()));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        async { drop(first_try.await) }
    }

    async fn refresh_tools(self: &Arc<Self>, session: &Session) -> Result<(), ClientError> {
        let mut notes = Vec::new();
        let request = |params| ClientRequest::ListToolsRequest(paged(params));
        let capabilities = session.peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let has_extension = extension::is_declared(&capabilities);
        let admitted = |tools: Vec<Tool>| {
            let mut seen = std::collections::HashSet::new();
            let tools = tools.into_iter().map(|tool| HubTool::new(tool, &self.spec, has_extension));
            tools.filter(|tool| self.spec.filter.passes(tool.own_names()) && seen.insert(tool.name.clone())).collect()
        };
        let tools = match self.list("tools", request, &mut notes).await {
            // Some servers have tools without declaring them, so all are asked.
            Err(ClientError::Rpc { .. }) if capabilities.tools.is_none() => Vec::new(),
            listed => admitted(listed?),
        };
        let mut plain_tools = None;
        if has_extension && self.spec.is_trusted() {
            let request = |params| {
                ClientRequest::CustomRequest(CustomRequest::new(extension::TOOLS, Some(serde_json::json!(params))))
            };
            plain_tools = match self.list("tools", request, &mut notes).await {
                // A server may offer the rest of the extension without this.
                Err(ClientError::Rpc { .. }) => None,
                listed => Some(admitted(listed?)),
            };
        }
        let mut known = self.known();
        known.tools = tools;
        known.plain_tools = plain_tools;
        known.notes = notes;
        self.changes.send_replace(());
        Ok(())
    }

    /// The live connection, made again if the last has ended.
    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>, ClientError> {
        let live = || self.known().session.clone().filter(|session| session.is_alive());
        if let Some(session) = live() {
            return Ok(session);
        }
        let closed = || Err(ClientError::Start { server: self.name(), reason: "the hub is closed".to_owned() });
        let restart = async {
            let supervision = self.supervision.lock().await;
            match live() {
                Some(session) => Ok(session),
                None => self.restart(supervision).await,
            }
        };
        self.closing.run_until_cancelled(restart).await.unwrap_or_else(closed)
    }

    async fn restart(
        self: &Arc<Self>,
        mut supervision: tokio::sync::MutexGuard<'_, Supervision>,
    ) -> Result<Arc<Session>, ClientError> {
        let previous = self.known().session.clone();
        if let Some(previous) = &previous {
            previous.close().await;
            if previous.opened.elapsed() > STABLE && self.known().error.is_none() {
                supervision.failures = 0;
            }
        }
        if let Some(doublings) = supervision.failures.checked_sub(1) {
            let back_off = FIRST_BACK_OFF.saturating_mul(1 << doublings.min(10)).min(LONGEST_BACK_OFF);
            tokio::time::sleep_until(supervision.last_attempt + back_off).await;
        }
        supervision.failures += 1;
        supervision.last_attempt = Instant::now();
        let opened = Box::pin(self.open(std::mem::replace(&mut supervision.era, Era::Unknown))).await.map(Arc::new);
        let had_failed = std::mem::replace(&mut self.known().error, opened.as_ref().err().cloned()).is_some();
        let session = opened?;
        supervision.era = session.era();
        self.known().session = Some(session.clone());
        if previous.is_some() || had_failed {
            session.signals.list_changed.notify_one();
        }
        supervision.follower = Some(follow_changes(Arc::downgrade(self), session.clone()));
        Ok(session)
    }

    async fn open(&self, era: Era) -> Result<Session, ClientError> {
        if let Endpoint::Broken(reason) = &self.spec.endpoint {
            return Err(ClientError::Config { server: self.name(), reason: reason.clone() });
        }
        let mut logins = 0;
        loop {
            let spec = &self.spec;
            let handler = &self.handler;
            let timeout = self.start_timeout;
            let auth = self.authorizer.client(spec).await?;
            let connector = Connector { spec, handler, auth, timeout, deadline: Instant::now() + timeout };
            let reason = match connector.connect(era).await {
                Ok(session) => return Ok(session),
                Err(Failure::Challenge(challenge)) => {
                    self.sign_in(&challenge, &mut logins).await?;
                    continue;
                }
                Err(Failure::Handshake(reason) | Failure::Other(reason)) => spec.without_secrets(reason),
                Err(Failure::SlowModern) => "it answered too slowly".to_owned(),
            };
            return Err(ClientError::Start { server: self.name(), reason });
        }
    }

    async fn sign_in(&self, challenge: &str, logins: &mut u32) -> Result<(), ClientError> {
        *logins += 1;
        if *logins > MAX_LOGINS {
            let reason = "signing in did not grant what it asks for".to_owned();
            return Err(ClientError::Unauthorized { server: self.name(), reason });
        }
        Box::pin(self.authorizer.sign_in(&self.spec, challenge)).await
    }

    /// Sends a request once. It is sent again only after a refusal of access, which shows that it did not run.
    pub async fn request(
        self: &Arc<Self>,
        request: ClientRequest,
        on_progress: OnProgress<'_>,
    ) -> Result<(Arc<Session>, ServerResult), ClientError> {
        let mut logins = 0;
        loop {
            let session = self.session().await?;
            let error = match session.request(request.clone(), self.call_timeout, on_progress).await {
                Ok(result) => return Ok((session, result)),
                Err(error) => error,
            };
            let server = self.name();
            if let Some(challenge) = error.auth_challenge() {
                self.sign_in(challenge, &mut logins).await?;
                // A connection made without tokens cannot take them up.
                if !session.authorized {
                    session.close().await;
                    self.supervision.lock().await.failures = 0;
                }
                continue;
            }
            return Err(match error {
                ServiceError::McpError(error) => ClientError::Rpc { server, error: Box::new(error) },
                ServiceError::Timeout { timeout } => ClientError::Timeout { server, after: timeout },
                // Over HTTP one failed POST says nothing of the others in flight.
                ServiceError::TransportSend(error) if session.transport == "http" => {
                    ClientError::Lost { server, reason: self.spec.without_secrets(chain(&*error.error)) }
                }
                _ if session.transport == "http" && session.is_alive() => {
                    ClientError::Lost { server, reason: chain(&error) }
                }
                _ => {
                    let reason = session.close().await.unwrap_or_else(|| "the connection closed".to_owned());
                    ClientError::Lost { server, reason }
                }
            });
        }
    }

    /// Reads every page of a list.
    pub async fn list<T: DeserializeOwned>(
        self: &Arc<Self>,
        key: &str,
        build: impl Fn(Option<PaginatedRequestParams>) -> ClientRequest,
        notes: &mut Vec<String>,
    ) -> Result<Vec<T>, ClientError> {
        let mut items = Vec::new();
        let mut cursors = Vec::<String>::new();
        let mut first_page = None;
        loop {
            let params = PaginatedRequestParams::default().with_cursor(cursors.last().cloned());
            let reply = self.request(build(Some(params)), &|_| {}).await;
            // An empty cursor is one like any other. But older servers end a list with it, and then refuse it or
            // begin again.
            let is_doubtful = cursors.last().is_some_and(String::is_empty);
            let mut page = match reply {
                Err(ClientError::Rpc { .. }) if is_doubtful => return Ok(items),
                reply => repair::as_json(reply?.1),
            };
            if is_doubtful && first_page.as_ref() == Some(&page[key]) {
                return Ok(items);
            }
            first_page.get_or_insert_with(|| page[key].clone());
            items.extend(repair::items(&mut page, key, notes));
            match page["nextCursor"].as_str() {
                None => return Ok(items),
                Some("") if is_doubtful => return Ok(items),
                Some(next) if cursors.len() >= MAX_PAGES || cursors.iter().any(|cursor| cursor == next) => {
                    notes.push(format!("its list of {key} does not end; the first {} pages are used", cursors.len()));
                    return Ok(items);
                }
                Some(next) => cursors.push(next.to_owned()),
            }
        }
    }

    pub fn unreadable(&self, cause: impl std::fmt::Display) -> ClientError {
        ClientError::Rpc {
            server: self.name(),
            error: Box::new(ErrorData::parse_error(format!("unusable reply: {cause}"), None)),
        }
    }

    pub async fn close(&self) {
        self.closing.cancel();
        let mut supervision = self.supervision.lock().await;
        supervision.follower = None;
        let session = self.known().session.clone();
        if let Some(session) = session {
            session.close().await;
        }
    }
}

/// Builds a request of a paged list.
pub(super) fn paged<M: Default, P>(params: Option<P>) -> RequestOptionalParam<M, P> {
    RequestOptionalParam { method: M::default(), params, extensions: Default::default() }
}

/// Keeps the tool list current for as long as the session is the link's own.
fn follow_changes(link: Weak<Link>, session: Arc<Session>) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let refreshing = async {
            loop {
                session.signals.list_changed.notified().await;
                let Some(link) = link.upgrade().filter(|_| session.is_alive()) else { return };
                if let Err(error) = link.refresh_tools(&session).await {
                    tracing::debug!("{error}");
                }
                drop(link);
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::join!(refreshing, subscribe(&session));
    }))
}

/// A modern server sends list changes only to a subscription. The tap sees them pass.
async fn subscribe(session: &Session) {
    let Some(info) = session.peer.peer_info().filter(|_| session.era() == Era::Modern) else { return };
    let wanted = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed();
    let filter = wanted.build().supported_by(&info.capabilities);
    if filter == SubscriptionFilter::new() {
        return;
    }
    while let Ok(mut subscription) = session.peer.listen(filter.clone()).await {
        while let Ok(Some(_)) = subscription.next().await {}
        tokio::time::sleep(Duration::from_secs(5)).await;
        session.signals.list_changed.notify_one();
    }
}
