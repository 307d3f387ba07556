//! Who may reach an HTTP server: the Host, Origin and bearer token checks.

use http::uri::Authority;
use http::{HeaderValue, Request, StatusCode, Uri, header};
use subtle::ConstantTimeEq;

use crate::listen::Callers;
use crate::loopback;
use crate::peer::Peer;

/// What a server accepts. The default is loopback hosts and origins, and no token.
#[derive(Default, Clone)]
pub struct Access {
    /// If there are any, a request must carry one.
    pub tokens: Vec<String>,
    /// Whether a request needs a token even so: one that the server checks itself, once these have failed.
    pub takes_other_tokens: bool,
    /// Names to accept in `Host`, besides loopback.
    pub hosts: Vec<String>,
    /// Origins to accept, besides loopback.
    pub origins: Vec<String>,
}

/// The check that a request has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denial {
    /// Its `Host` is not allowed, as after DNS rebinding.
    Host,
    /// It comes from a web page that is not allowed.
    Origin,
    /// Its token is missing or wrong.
    Token,
    /// The server has no token, and the request is from another user.
    User,
}

impl Denial {
    /// The status to answer with.
    pub fn status(self) -> StatusCode {
        if matches!(self, Self::Token | Self::User) { StatusCode::UNAUTHORIZED } else { StatusCode::FORBIDDEN }
    }

    /// The cause, and what to do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Host => "this Host is not allowed; the operator can add it to MCP_ALLOWED_HOSTS",
            Self::Origin => "this Origin is not allowed; the operator can add it to MCP_ALLOWED_ORIGINS",
            Self::Token => "send a valid token in the header `Authorization: Bearer`",
            Self::User => "this server has no token, so it serves only the user who runs it; the operator can set one",
        }
    }
}

/// The token in a request's `Authorization: Bearer`.
pub fn bearer<B>(request: &Request<B>) -> Option<&str> {
    let (scheme, token) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn authority<B>(request: &Request<B>) -> Option<Authority> {
    match request.headers().get(header::HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok(),
        None => request.uri().authority().cloned(),
    }
}

/// Whether a request was sent straight to a loopback name. A proxy on this machine makes every caller look local, and
/// so does a rebound name. With its default settings, nginx shows only by its HTTP version.
pub fn is_direct<B>(request: &Request<B>) -> bool {
    ["forwarded", "x-forwarded-for", "x-real-ip"].iter().all(|name| !request.headers().contains_key(*name))
        && request.version() > http::Version::HTTP_10
        && authority(request).is_some_and(|authority| loopback::is_host(authority.host()))
}

impl Access {
    /// Adds the comma-separated `MCP_ALLOWED_HOSTS` and `MCP_ALLOWED_ORIGINS`.
    pub fn allow_from_variables(&mut self) {
        let list = |name| -> Vec<String> {
            let value = std::env::var(name).unwrap_or_default();
            value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        self.hosts.extend(list("MCP_ALLOWED_HOSTS"));
        self.origins.extend(list("MCP_ALLOWED_ORIGINS"));
    }

    /// Whether every request must carry a token.
    pub fn needs_token(&self) -> bool {
        self.takes_other_tokens || !self.tokens.is_empty()
    }

    /// What its listener must find out about callers.
    pub fn callers(&self) -> Callers {
        if self.needs_token() { Callers::ByToken } else { Callers::ByUser }
    }

    /// All three checks.
    pub fn check<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        self.check_host(request)?;
        self.check_origin(request)?;
        self.check_token(request)
    }

    fn check_host<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        let authority = authority(request).ok_or(Denial::Host)?;
        let host = authority.host();
        // DNS rebinding needs a name, so with a token any literal address is safe.
        let is_allowed = loopback::is_host(host)
            || (self.needs_token() && loopback::literal(host).is_some())
            || self.hosts.iter().any(|name| name.eq_ignore_ascii_case(host) || authority == **name);
        if is_allowed { Ok(()) } else { Err(Denial::Host) }
    }

    /// Passes a request with no `Origin`, or an allowed one.
    pub fn check_origin<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        let mut origins = request.headers().get_all(header::ORIGIN).iter();
        if origins.all(|origin| self.allows_origin(origin)) { Ok(()) } else { Err(Denial::Origin) }
    }

    fn allows_origin(&self, origin: &HeaderValue) -> bool {
        let Ok(origin) = origin.to_str() else { return false };
        let is_local =
            |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(loopback::is_host);
        origin.parse().is_ok_and(is_local)
            || self.origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    /// Passes a request with one of the tokens, or if there are none, any that is not known to be another user's.
    pub fn check_token<B>(&self, request: &Request<B>) -> Result<(), Denial> {
        if !self.needs_token() && request.extensions().get() == Some(&Peer::Stranger) {
            return Err(Denial::User);
        }
        let is_known = |sent: &str| self.tokens.iter().any(|token| token.as_bytes().ct_eq(sent.as_bytes()).into());
        if !self.needs_token() || bearer(request).is_some_and(is_known) { Ok(()) } else { Err(Denial::Token) }
    }
}
