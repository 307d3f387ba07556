//! What is refused: a setting, or a token.

use http::StatusCode;
use url::Url;

/// A setting of a [`ProtectedResource`](super::ProtectedResource) cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct BadOAuthSetting(pub(super) String);

/// Why a token was not taken.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// There is none.
    #[error("sign in, and send the access token as `Authorization: Bearer`")]
    Missing,
    /// It is not a good one.
    #[error("the access token {0}")]
    Invalid(&'static str),
    /// It is good, but lacks a scope that the server requires.
    #[error("the access token lacks a scope that this server requires")]
    LacksScope,
    /// The issuer's keys could not be fetched. The cause is logged.
    #[error("the token cannot be checked, because its issuer's keys could not be fetched")]
    IssuerUnavailable,
}

impl TokenError {
    /// The status to answer with.
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Missing | Self::Invalid(_) => StatusCode::UNAUTHORIZED,
            Self::LacksScope => StatusCode::FORBIDDEN,
            Self::IssuerUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// Keys and tokens may travel in the clear only within this machine.
pub(super) fn secure_url(what: &str, text: &str) -> Result<Url, BadOAuthSetting> {
    let is_secure = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && plumbing::loopback::is_url(url));
    let url = Url::parse(text).ok().filter(|url| is_secure(url) && url.fragment().is_none());
    url.ok_or_else(|| BadOAuthSetting(format!("the OAuth {what} must be an https URL, or an http one on loopback")))
}
