//! A server as an OAuth protected resource: its metadata (RFC 9728), and checking access tokens (RFC 9068).

mod error;
mod keys;

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, header};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Value, json};
use url::Url;

use self::error::secure_url;
pub use self::error::{BadOAuthSetting, TokenError};
use self::keys::IssuerKeys;

/// Where clients look for the metadata. The resource's own path may follow.
pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may be from ours.
const LEEWAY: Duration = Duration::from_secs(30);

/// A server that takes access tokens from one issuer. A token must be a signed JWT that was made for this server.
#[derive(Clone)]
pub struct ProtectedResource {
    resource: String,
    url: Url,
    audiences: Vec<String>,
    scopes: Vec<String>,
    keys: Arc<IssuerKeys>,
}

/// What a good token says.
#[derive(Debug, Clone)]
pub struct Claims(Arc<Value>);

impl Claims {
    /// Whom it stands for.
    pub fn subject(&self) -> &str {
        self.0["sub"].as_str().unwrap_or_default()
    }

    /// When it is no longer taken.
    pub fn expiry(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.0["exp"].as_f64().unwrap_or(0.0).clamp(0.0, 1e10) as u64) + LEEWAY
    }

    /// The texts in a claim, which may be one, or a list. `a.b` is the member `b` of the claim `a`. Scopes come one by one.
    pub fn values(&self, claim: &str) -> Vec<&str> {
        let value = self.0.get(claim).unwrap_or_else(|| claim.split('.').fold(&*self.0, |value, name| &value[name]));
        match value {
            Value::String(text) if matches!(claim, "scope" | "scp") => text.split_whitespace().collect(),
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            value => Vec::from_iter(value.as_str()),
        }
    }
}

impl ProtectedResource {
    /// `resource` is the URL by which clients reach the server, such as `https://mcp.example.com/mcp`. `issuer` is the identity
    /// provider, exactly as its tokens name it. That is first contacted when a token comes.
    pub fn new(resource: &str, issuer: &str) -> Result<Self, BadOAuthSetting> {
        let bare = resource.trim_end_matches('/');
        Ok(Self {
            url: secure_url("resource", resource)?,
            resource: resource.to_owned(),
            audiences: vec![bare.to_owned(), format!("{bare}/")],
            scopes: Vec::new(),
            keys: Arc::new(IssuerKeys::new(issuer)?),
        })
    }

    /// Has clients ask for this scope, and refuses a token without it.
    pub fn require_scope(mut self, scope: &str) -> Result<Self, BadOAuthSetting> {
        if scope.is_empty() || !scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte)) {
            return Err(BadOAuthSetting(format!("{scope:?} is not the name of one OAuth scope")));
        }
        self.scopes.push(scope.to_owned());
        Ok(self)
    }

    /// Also takes tokens for this audience, from an issuer that does not put the resource's URL there.
    #[must_use]
    pub fn allow_audience(mut self, audience: impl Into<String>) -> Self {
        self.audiences.push(audience.into());
        self
    }

    /// The one that `MCP_OAUTH_RESOURCE`, `MCP_OAUTH_ISSUER`, `MCP_OAUTH_SCOPES` and `MCP_OAUTH_AUDIENCE` describe.
    pub(super) fn from_variables() -> Result<Self, BadOAuthSetting> {
        let variable = |name| std::env::var(name).unwrap_or_default().trim().to_owned();
        let mut resource = Self::new(&variable("MCP_OAUTH_RESOURCE"), &variable("MCP_OAUTH_ISSUER"))
            .map_err(|error| BadOAuthSetting(format!("{error}: set MCP_OAUTH_RESOURCE and MCP_OAUTH_ISSUER")))?;
        resource.audiences.extend(Some(variable("MCP_OAUTH_AUDIENCE")).filter(|audience| !audience.is_empty()));
        variable("MCP_OAUTH_SCOPES").replace(',', " ").split_whitespace().try_fold(resource, Self::require_scope)
    }

    pub(super) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// The answer to a `GET` of [`METADATA_PATH`]. It is public, also to web pages.
    pub fn metadata(&self) -> Response {
        let mut document = json!({
            "resource": self.resource, "authorization_servers": [self.keys.issuer], "bearer_methods_supported": ["header"],
        });
        if !self.scopes.is_empty() {
            document["scopes_supported"] = json!(self.scopes);
        }
        ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], Json(document)).into_response()
    }

    /// The `WWW-Authenticate` header for a refusal, which tells the client where to sign in.
    pub fn challenge(&self, error: &TokenError) -> HeaderValue {
        let (origin, path) = (self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        let mut text = format!("Bearer resource_metadata=\"{origin}{METADATA_PATH}{path}\"");
        text += match error {
            TokenError::Invalid(_) => ", error=\"invalid_token\"",
            TokenError::LacksScope => ", error=\"insufficient_scope\"",
            TokenError::Missing | TokenError::IssuerUnavailable => "",
        };
        text.extend((!self.scopes.is_empty()).then(|| format!(", scope=\"{}\"", self.scopes.join(" "))));
        HeaderValue::from_str(&text).unwrap_or(HeaderValue::from_static("Bearer"))
    }

    /// Checks a token's signature, issuer, audience, time and scopes.
    pub async fn verify(&self, token: Option<&str>) -> Result<Claims, TokenError> {
        let token = token.ok_or(TokenError::Missing)?;
        let header = jsonwebtoken::decode_header(token).map_err(|_| TokenError::Invalid("is not a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(TokenError::Invalid("is signed with a shared secret, and not with one of its issuer's keys"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.keys.issuer]);
        validation.set_audience(&self.audiences);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY.as_secs(), true);
        let key = self.keys.find(&header).await?;
        let decoded = jsonwebtoken::decode::<Value>(token, &key, &validation).map_err(|error| {
            TokenError::Invalid(match error.kind() {
                ErrorKind::ExpiredSignature => "has expired",
                ErrorKind::ImmatureSignature => "is not valid yet",
                ErrorKind::InvalidAudience => "was made for another server",
                ErrorKind::InvalidIssuer => "is from another issuer",
                ErrorKind::MissingRequiredClaim(_) => "lacks one of the claims exp, iss, aud and sub",
                _ => "does not have its issuer's signature",
            })
        });
        let claims = Claims(decoded?.claims.into());
        let granted = [claims.values("scope"), claims.values("scp")].concat();
        if claims.0.get("cnf").is_some() {
            return Err(TokenError::Invalid("is bound to a client's key, which this server cannot check"));
        } else if !self.scopes.iter().all(|scope| granted.contains(&scope.as_str())) {
            return Err(TokenError::LacksScope);
        }
        Ok(claims)
    }
}
