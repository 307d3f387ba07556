//! Signs in to a server with rmcp's OAuth client, through a browser and a listener on loopback.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::RawQuery;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
    WWWAuthenticateParams,
};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};

use super::error::{ClientError, chain};
use super::remote::{self, Auth};
use super::tokens::{self, Record, TokenStore};
use crate::config::{Endpoint, Remote, ServerSpec};

/// Sign-ins for one request, after which the server is taken to be insatiable.
pub(super) const MAX_LOGINS: u32 = 2;
const BROWSER_WAIT: Duration = Duration::from_secs(300);

/// How a [`Hub`](super::Hub) gets the user to sign in.
#[derive(Clone)]
pub struct Login {
    open: Arc<dyn Fn(&str) + Send + Sync>,
    client_name: String,
    metadata_url: Option<String>,
}

impl Login {
    /// `open` is given an `http` or `https` address that the user must visit, and should return at once. The hub
    /// then waits five minutes for the browser to come back to a port on loopback.
    pub fn new(client_name: impl Into<String>, open: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { open: Arc::new(open), client_name: client_name.into(), metadata_url: None }
    }

    /// The address of this client's metadata document, used as its id wherever that is supported.
    #[must_use]
    pub fn client_metadata_url(mut self, url: impl Into<String>) -> Self {
        self.metadata_url = Some(url.into());
        self
    }
}

/// One server's authorization.
pub(super) struct Authorizer {
    token_dir: Option<PathBuf>,
    login: Option<Login>,
    client: Mutex<Option<Auth>>,
}

fn unauthorized(spec: &ServerSpec, reason: impl Into<String>) -> ClientError {
    ClientError::Unauthorized { server: spec.name.clone(), reason: reason.into() }
}

/// The server, if OAuth applies to it. A key in the config stands.
fn oauth_remote(spec: &ServerSpec) -> Option<&Remote> {
    let Endpoint::Remote(remote) = &spec.endpoint else { return None };
    (!remote.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))).then_some(remote)
}

impl Authorizer {
    pub fn new(token_dir: Option<PathBuf>, login: Option<Login>) -> Self {
        Self { token_dir, login, client: Mutex::default() }
    }

    pub fn is_interactive(&self) -> bool {
        self.login.is_some()
    }

    fn path(&self, remote: &Remote) -> Option<PathBuf> {
        self.token_dir.as_ref().map(|folder| tokens::path(folder, &remote.url))
    }

    /// The client that sends this server's tokens, if there are any.
    pub async fn client(&self, spec: &ServerSpec) -> Result<Option<Auth>, ClientError> {
        let mut client = self.client.lock().await;
        if client.is_none()
            && let Some(remote) = oauth_remote(spec)
            && let Some(path) = self.path(remote)
            && let Some(record) = tokens::read(&path).map_err(|reason| unauthorized(spec, reason))?
        {
            let manager = restore(remote, record, path).await.map_err(|error| unauthorized(spec, chain(&error)))?;
            *client = Some(AuthClient::new(http_client(spec, remote)?, manager));
        }
        Ok(client.clone())
    }

    pub async fn sign_in(&self, spec: &ServerSpec, challenge: &str) -> Result<(), ClientError> {
        let remote = oauth_remote(spec);
        let remote = remote.ok_or_else(|| unauthorized(spec, "check the Authorization header in its entry"))?;
        let Some(login) = &self.login else {
            return Err(unauthorized(spec, "sign in to it, or add an Authorization header to its entry"));
        };
        let mut client = self.client.lock().await;
        let granted = match &*client {
            Some(client) => client.auth_manager.lock().await.get_current_scopes().await,
            None => Vec::new(),
        };
        let manager = self.authorize(remote, login, challenge, granted).await;
        let manager = manager.map_err(|error| unauthorized(spec, format!("signing in failed: {}", chain(&error))))?;
        match &*client {
            // Open connections take the new tokens up at once.
            Some(client) => *client.auth_manager.lock().await = manager,
            None => *client = Some(AuthClient::new(http_client(spec, remote)?, manager)),
        }
        Ok(())
    }

    async fn authorize(
        &self,
        remote: &Remote,
        login: &Login,
        challenge: &str,
        granted: Vec<String>,
    ) -> Result<AuthorizationManager, AuthError> {
        let mut manager = AuthorizationManager::new(resource_url(remote)).await?;
        let metadata =
            manager.resolve_metadata_from_challenge(Some(challenge).filter(|c| !c.is_empty())).await?.metadata;
        manager.set_metadata(metadata.clone());

        // Asking for more must not lose what was granted before.
        let demanded = WWWAuthenticateParams::parse(challenge, &remote.url).scope.unwrap_or_default();
        let mut scopes = [granted, remote.oauth.scopes.clone()].concat();
        scopes.extend(demanded.split_whitespace().map(str::to_owned));
        scopes.sort();
        scopes.dedup();
        if scopes.is_empty() {
            scopes = manager.select_scopes(None, &[]);
        }

        let failed =
            |error: std::io::Error| AuthError::InternalError(format!("cannot listen for the browser: {error}"));
        let listener =
            TcpListener::bind(("127.0.0.1", remote.oauth.callback_port.unwrap_or(0))).await.map_err(failed)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(failed)?);
        let by_url =
            metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|on| on == true);
        let (id, secret) = match (&remote.oauth.id, &login.metadata_url) {
            (Some(id), _) => (id.clone(), remote.oauth.secret.clone()),
            (None, Some(url)) if by_url => (url.clone(), None),
            _ => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let registered = manager.register_client(&login.client_name, &redirect, &scopes).await?;
                (registered.client_id, registered.client_secret)
            }
        };
        let mut request = AuthorizationRequest::new(&redirect).with_scopes(scopes).with_preregistered_client(&id);
        request.client_secret.clone_from(&secret);
        let record = Record::new(metadata, id, secret, redirect.clone());
        manager.set_credential_store(TokenStore::new(self.path(remote), record));
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;

        let address = session.get_authorization_url();
        if !address.starts_with("https://") && !address.starts_with("http://") {
            return Err(AuthError::AuthorizationFailed("its sign-in address is not a web page".to_owned()));
        }
        (login.open)(address);
        let query = callback(listener).await?;
        session.handle_callback_url(&format!("{redirect}?{query}")).await?;
        Ok(session.auth_manager)
    }
}

fn http_client(spec: &ServerSpec, remote: &Remote) -> Result<reqwest::Client, ClientError> {
    remote::http_client(remote).map_err(|_| unauthorized(spec, "no HTTP client could be made"))
}

fn resource_url(remote: &Remote) -> String {
    let url = remote.url.as_str();
    url.strip_prefix("ws").map_or_else(|| url.to_owned(), |rest| format!("http{rest}"))
}

async fn restore(remote: &Remote, record: Record, path: PathBuf) -> Result<AuthorizationManager, AuthError> {
    let mut manager = AuthorizationManager::new(resource_url(remote)).await?;
    manager.set_metadata(record.metadata.clone());
    let mut client = OAuthClientConfig::new(&record.client_id, &record.redirect_uri);
    client.client_secret.clone_from(&record.client_secret);
    manager.set_credential_store(TokenStore::new(Some(path), record));
    manager.configure_client(client)?;
    Ok(manager)
}

/// Waits for the browser, and returns the query that it brings.
async fn callback(listener: TcpListener) -> Result<String, AuthError> {
    let (sender, mut queries) = mpsc::channel(1);
    let page = async move |RawQuery(query): RawQuery| {
        let _ = sender.try_send(query.unwrap_or_default());
        ([(http::header::CONNECTION, "close")], "You can close this page and go back to the program.")
    };
    let app = axum::Router::new().route("/callback", axum::routing::get(page));
    let _serving = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, app).into_future()));
    let query = tokio::time::timeout(BROWSER_WAIT, queries.recv()).await.ok().flatten();
    query.ok_or_else(|| AuthError::AuthorizationFailed("the browser did not come back in five minutes".to_owned()))
}
