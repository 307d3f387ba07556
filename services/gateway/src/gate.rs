//! The checks that every request passes, by whichever route it came.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use mcp_core::rmcp::ErrorData;
use mcp_core::rmcp::model::{CallToolResult, ErrorCode, JsonObject, ProgressNotificationParam};
use mcp_core::{Backlog, ClientError, Hub, HubTool};
use serde_json::json;

use crate::audit::{Audit, Entry};
use crate::caller::Caller;
use crate::counters::{Claim, Counters, Grant};
use crate::keys::{self, Keys};
use crate::policy::{Policy, Tier};
use crate::relay::Relay;
use crate::watched::Watched;

const CALLER: &str = "caller";
const MAX_UNREAD_BYTES: usize = 64 << 20;

pub struct Gateway {
    pub hub: Hub,
    pub policy: Watched<Policy>,
    pub keys: Watched<Keys>,
    pub counters: Counters,
    pub audit: Audit,
    pub client: reqwest::Client,
    pub relay: Relay,
    pub backlogs: parking_lot::Mutex<HashMap<Caller, Backlog>>,
    /// When the latest token of each caller who has signed in ends, and with it the caller's open connections' rights.
    pub expiries: parking_lot::Mutex<HashMap<Caller, SystemTime>>,
    /// Fires when a list may have changed.
    pub changes: tokio::sync::watch::Sender<()>,
}

/// What goes to a server with a request.
#[derive(Default)]
pub struct Errand {
    /// The [`Relay`]'s, or 0 if the caller cannot be asked anything.
    pub tag: u64,
    pub meta: JsonObject,
}

/// What a caller may do at this moment.
pub struct Rights {
    pub user: String,
    pub key: Option<String>,
    pub expires: Option<String>,
    pub tier_name: String,
    pub policy: Arc<Policy>,
}

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
    pub retry_after: Option<i64>,
    /// The `WWW-Authenticate` header, if it has more to say than `Bearer`.
    pub challenge: Option<http::HeaderValue>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), retry_after: None, challenge: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The same words whether the thing is forbidden or does not exist.
    pub fn forbidden(kind: &str, name: &str) -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            format!("your tier has no {kind} called `{}`", plumbing::text::abridged(name, 200)),
        )
    }

    pub fn unauthorized() -> Self {
        Self::new(
            StatusCode::UNAUTHORIZED,
            "the key is missing, revoked or expired; send one as `Authorization: Bearer KEY`",
        )
    }

    pub fn over_limit(message: String, grant: &Grant) -> Self {
        Self {
            retry_after: Some((grant.milliseconds_left + 999).max(1000) / 1000),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, message)
        }
    }

    /// The audit log's word for it, and its JSON-RPC code.
    pub fn names(&self) -> (&'static str, i32) {
        match self.status.as_u16() {
            401 => ("unauthorized", -32041),
            403 => ("forbidden", -32043),
            429 => ("rate_limited", -32049),
            ..=499 => ("invalid", -32602),
            _ => ("unavailable", -32603),
        }
    }
}

impl From<Refusal> for ErrorData {
    fn from(refusal: Refusal) -> Self {
        let data = json!({"status": refusal.status.as_u16(), "retry_after": refusal.retry_after});
        Self::new(ErrorCode(refusal.names().1), refusal.message, Some(data))
    }
}

/// A server's stderr may hold its secrets, so the details of its failure go only to the operator.
pub fn upstream_error(error: ClientError) -> ErrorData {
    match error {
        ClientError::Rpc { error, .. } => *error,
        error @ ClientError::Timeout { .. } => ErrorData::internal_error(error.to_string(), None),
        error => {
            tracing::warn!("{error}");
            ErrorData::internal_error("the server behind the gateway is down; the call may or may not have run", None)
        }
    }
}

impl Rights {
    pub fn tier(&self) -> &Tier {
        &self.policy.tiers[&self.tier_name]
    }
}

impl Gateway {
    pub fn rights(&self, caller: &Caller) -> Result<Rights, Refusal> {
        let policy = self.policy.get();
        let (user, key, expires, tier_name) = match caller {
            Caller::SignedIn { subject, basis, values } => {
                let expiry = self.expiries.lock().get(caller).copied().filter(|expiry| *expiry > SystemTime::now());
                let (Some(oauth), Some(expiry)) =
                    (policy.oauth.as_ref().filter(|oauth| oauth.has_basis(basis)), expiry)
                else {
                    return Err(Refusal::new(
                        StatusCode::UNAUTHORIZED,
                        "the access token has expired; connect with a new one",
                    ));
                };
                let tier = oauth.tier(values).map_err(|why| Refusal::new(StatusCode::FORBIDDEN, why))?;
                let expires = chrono::DateTime::<chrono::Utc>::from(expiry).to_rfc3339();
                (format!("oauth:{subject}"), None, Some(expires), tier.to_owned())
            }
            Caller::Keyless { user, tier } => ((*user).to_owned(), None, None, tier.clone()),
            Caller::Key { hash } => {
                let keys = self.keys.get();
                let key = keys.valid(hash).ok_or_else(Refusal::unauthorized)?;
                (key.user.clone(), Some(key.name.clone()), key.expiry(), key.tier.clone())
            }
        };
        if !policy.tiers.contains_key(&tier_name) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, format!("the gateway's policy has no tier `{tier_name}`")));
        }
        Ok(Rights { user, key, expires, tier_name, policy })
    }

    /// The replies that a caller has not read, on all of its connections.
    pub fn backlog(&self, caller: &Caller) -> Backlog {
        self.backlogs.lock().entry(caller.clone()).or_insert_with(|| Backlog::new(MAX_UNREAD_BYTES)).clone()
    }

    /// Fails closed: a limit that cannot be checked is not waived.
    pub async fn take(&self, claim: Claim<'_>) -> Result<Grant, Refusal> {
        self.counters.take(claim).await.map_err(|error| {
            tracing::warn!("{error:#}");
            Refusal {
                retry_after: Some(1),
                ..Refusal::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!("limits cannot be checked, so the request is refused: {error}"),
                )
            }
        })
    }

    /// Counts `amount` requests against the tier's limit, if it has one.
    pub async fn count(&self, rights: &Rights, amount: i64) -> Result<Option<Grant>, Refusal> {
        let (Some(limit), seconds) = (rights.tier().requests, rights.tier().window_seconds()) else { return Ok(None) };
        let name = &format!("requests:{seconds}:{}", rights.user);
        match self
            .take(Claim {
                name,
                least: amount,
                most: amount,
                limit: limit.into(),
                milliseconds: i64::from(seconds) * 1000,
            })
            .await?
        {
            grant if grant.granted < amount => {
                Err(Refusal::over_limit(format!("your tier's rate limit is {limit} requests in {seconds} s"), &grant))
            }
            grant => Ok(Some(grant)),
        }
    }

    /// Lets a request in if `find` finds what it asks for among the caller's rights, and the rate allows it.
    pub async fn admit<T>(
        &self,
        caller: &Caller,
        kind: &'static str,
        name: &str,
        find: impl FnOnce(&Rights) -> Option<T>,
    ) -> Result<(T, Rights, Entry<'_>), Refusal> {
        let mut entry = self.audit.begin(kind, name);
        let admitted = async {
            let rights = self.rights(caller)?;
            entry.user = rights.user.clone();
            entry.key = rights.key.clone();
            let found = find(&rights).ok_or_else(|| Refusal::forbidden(kind, name))?;
            self.count(&rights, 1).await.map(|_| (found, rights))
        };
        let (found, rights) = admitted.await.inspect_err(|refusal| entry.outcome = refusal.names().0)?;
        Ok((found, rights, entry))
    }

    /// A tool by its listed name or as `server__name`, which also works while no other server shares the name.
    pub fn tool(&self, rights: &Rights, name: &str) -> Option<HubTool> {
        self.hub.tool(name).filter(|tool| rights.tier().allows_tool(tool))
    }

    pub async fn call(
        &self,
        caller: &Caller,
        name: &str,
        arguments: JsonObject,
        Errand { tag, mut meta }: Errand,
        progress: impl Fn(ProgressNotificationParam) + Send + Sync,
    ) -> Result<CallToolResult, ErrorData> {
        let (tool, rights, mut entry) = self.admit(caller, "tool", name, |rights| self.tool(rights, name)).await?;
        // With this, fs-server lets each user undo only their own changes. Any name that comes with the request is
        // a gateway's in front of this one, for a user of its own.
        if tool.trusted {
            meta.insert(CALLER.to_owned(), keys::hash(&json!([rights.user, meta.get(CALLER)]).to_string()).into());
        }
        let result = self.hub.tagged(tag, meta).call_tool(&tool, arguments, progress).await;
        entry.outcome = if result.as_ref().is_ok_and(|result| result.is_error != Some(true)) { "ok" } else { "error" };
        result.map_err(upstream_error)
    }

    pub async fn announce_changes(self: Arc<Self>) {
        let mut policy = self.policy.get();
        let mut changed = Box::pin(self.hub.changed());
        loop {
            let from_server = tokio::time::timeout(Duration::from_millis(500), &mut changed).await.is_ok();
            if from_server {
                changed = Box::pin(self.hub.changed());
            }
            let before = std::mem::replace(&mut policy, self.policy.get());
            if from_server || !Arc::ptr_eq(&before, &policy) {
                self.changes.send_replace(());
            }
        }
    }
}

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
