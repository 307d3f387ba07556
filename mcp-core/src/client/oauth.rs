//! Signs in to a server with rmcp's OAuth client, through a browser or with the client's own credentials.

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationMetadataResolution, AuthorizationRequest,
    AuthorizationSession, ClientCredentialsConfig, JwtSigningAlgorithm, OAuthClientConfig, WWWAuthenticateParams,
};
use tokio::sync::Mutex;

use super::error::{ClientError, chain};
use super::redirect::Redirect;
use super::remote::{self, Auth};
use super::tokens::{self, Record, TokenStore};
use crate::config::{Endpoint, OAuthClient, OwnCredentials, Remote, ServerSpec};

/// Sign-ins for one request, after which the server is taken to be insatiable.
pub(super) const MAX_LOGINS: u32 = 2;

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
            && let Some(remote) = oauth_remote(spec).filter(|remote| remote.oauth.own.is_none())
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
        let mut client = self.client.lock().await;
        let granted = match &*client {
            Some(client) => client.auth_manager.lock().await.get_current_scopes().await,
            None => Vec::new(),
        };
        let manager = match (&remote.oauth.own, &self.login) {
            (Some(own), _) => authorize_itself(remote, own, challenge, granted).await,
            (None, Some(login)) => self.authorize(remote, login, challenge, granted).await,
            (None, None) => {
                return Err(unauthorized(spec, "sign in to it, or add an Authorization header to its entry"));
            }
        };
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
        let (mut manager, found, scopes) = discover(remote, challenge, granted).await?;
        let metadata = found.metadata;
        // Only a server of 2025-03-26 may publish no metadata at all, and that revision demands PKCE of it.
        let has_pkce = metadata.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256");
        if found.source.is_discovered() && !has_pkce {
            let why = "its authorization server does not advertise PKCE with S256, so a sign-in could be stolen";
            return Err(AuthError::AuthorizationFailed(why.to_owned()));
        }
        let mut redirect =
            Redirect::open(remote.oauth.redirect.as_deref().unwrap_or("http://127.0.0.1/callback")).await?;
        let by_url =
            metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|on| on == true);
        let (id, secret) = match (&remote.oauth.id, &login.metadata_url) {
            (Some(id), _) => (id.clone(), remote.oauth.secret.clone()),
            (None, Some(url)) if by_url => (url.clone(), None),
            _ => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let mut registered = manager.register_client(&login.client_name, redirect.url.as_str(), &scopes).await;
                // Some servers take only the name, although RFC 8252 advises the address.
                if registered.is_err()
                    && remote.oauth.redirect.is_none()
                    && redirect.url.set_host(Some("localhost")).is_ok()
                {
                    registered = manager.register_client(&login.client_name, redirect.url.as_str(), &scopes).await;
                }
                let registered = registered?;
                (registered.client_id, registered.client_secret)
            }
        };
        let mut request =
            AuthorizationRequest::new(redirect.url.as_str()).with_scopes(scopes).with_preregistered_client(&id);
        request.client_secret.clone_from(&secret);
        let record = Record::new(metadata, id, secret, redirect.url.to_string());
        manager.set_credential_store(TokenStore::new(self.path(remote), record));
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;

        let address = session.get_authorization_url();
        if !address.starts_with("https://") && !address.starts_with("http://") {
            return Err(AuthError::AuthorizationFailed("its sign-in address is not a web page".to_owned()));
        }
        (login.open)(address);
        session.handle_callback_url(&redirect.wait().await?).await?;
        Ok(session.auth_manager)
    }
}

/// Finds the authorization server, and the scopes to ask it for.
async fn discover(
    remote: &Remote,
    challenge: &str,
    granted: Vec<String>,
) -> Result<(AuthorizationManager, AuthorizationMetadataResolution, Vec<String>), AuthError> {
    let mut manager = AuthorizationManager::new(resource_url(remote)).await?;
    let found = manager.resolve_metadata_from_challenge(Some(challenge).filter(|text| !text.is_empty())).await?;
    manager.set_metadata(found.metadata.clone());

    // Asking for more must not lose what was granted before.
    let demanded = WWWAuthenticateParams::parse(challenge, &remote.url).scope.unwrap_or_default();
    let mut scopes = [granted, remote.oauth.scopes.clone()].concat();
    scopes.extend(demanded.split_whitespace().map(str::to_owned));
    scopes.sort();
    scopes.dedup();
    if scopes.is_empty() {
        scopes = manager.select_scopes(None, &[]);
    }
    Ok((manager, found, scopes))
}

/// The client credentials grant. Its token is not stored, since another can be had at any time.
async fn authorize_itself(
    remote: &Remote,
    own: &OwnCredentials,
    challenge: &str,
    granted: Vec<String>,
) -> Result<AuthorizationManager, AuthError> {
    let (mut manager, found, scopes) = discover(remote, challenge, granted).await?;
    let OAuthClient { id, secret, .. } = remote.oauth.clone();
    let client_id = id.unwrap_or_default();
    let resource = Some(resource_url(remote));
    let config = match own {
        OwnCredentials::Secret => ClientCredentialsConfig::ClientSecret {
            client_id,
            client_secret: secret.unwrap_or_default(),
            scopes,
            resource,
        },
        OwnCredentials::Key { pem, algorithm } => ClientCredentialsConfig::PrivateKeyJwt {
            client_id,
            signing_key: pem.clone().into_bytes(),
            signing_algorithm: signing_algorithm(algorithm)?,
            token_endpoint_audience: found.metadata.issuer,
            scopes,
            resource,
        },
    };
    manager.validate_client_credentials_metadata(&config)?;
    manager.configure_client_credentials(&config)?;
    // rmcp's future for this is not `Send`, so it gets a thread of its own.
    let runtime = tokio::runtime::Handle::current();
    let exchange = move || runtime.block_on(manager.exchange_client_credentials(&config)).map(|_| manager);
    tokio::task::spawn_blocking(exchange).await.map_err(|error| AuthError::InternalError(error.to_string()))?
}

fn signing_algorithm(name: &str) -> Result<JwtSigningAlgorithm, AuthError> {
    match name.to_uppercase().as_str() {
        "RS256" => Ok(JwtSigningAlgorithm::RS256),
        "RS384" => Ok(JwtSigningAlgorithm::RS384),
        "RS512" => Ok(JwtSigningAlgorithm::RS512),
        "ES256" => Ok(JwtSigningAlgorithm::ES256),
        "ES384" => Ok(JwtSigningAlgorithm::ES384),
        _ => Err(AuthError::ClientCredentialsError(
            "the algorithm is none of RS256, RS384, RS512, ES256 and ES384".into(),
        )),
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
