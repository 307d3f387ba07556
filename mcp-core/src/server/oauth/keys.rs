//! An issuer's signing keys, found through its metadata (RFC 8414, or OpenID Connect).

use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use serde_json::Value;
use url::Url;

use super::error::{BadOAuthSetting, TokenError, secure_url};

/// A key that the issuer has withdrawn is taken for at most this long, unless the issuer cannot be reached.
const FRESH_FOR: Duration = Duration::from_secs(600);
/// A token with an unknown key makes us ask again, but no oftener than this.
const PAUSE: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 1 << 20;

pub(super) struct IssuerKeys {
    pub issuer: String,
    url: Url,
    known: parking_lot::Mutex<Known>,
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Known {
    keys: Vec<(Option<String>, DecodingKey)>,
    asked: Option<Instant>,
    has_failed: bool,
}

async fn fetch(url: Url) -> Result<Value, String> {
    let failed = |error: reqwest::Error| format!("{url}: {}", error.without_url());
    let client = reqwest::Client::builder().timeout(TIMEOUT).https_only(url.scheme() == "https");
    let client = if plumbing::loopback::is_url(&url) { client.no_proxy() } else { client };
    let response = client.build().map_err(failed)?.get(url.clone()).send().await;
    let mut response = response.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let mut body = Vec::new();
    while body.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await.map_err(failed)?
    {
        body.extend(chunk);
    }
    serde_json::from_slice(&body).map_err(|_| format!("{url} is not JSON of at most {} MiB", MAX_BYTES >> 20))
}

impl IssuerKeys {
    pub fn new(issuer: &str) -> Result<Self, BadOAuthSetting> {
        let url = secure_url("issuer", issuer)?;
        Ok(Self { issuer: issuer.to_owned(), url, known: Default::default(), fetching: Default::default() })
    }

    async fn metadata(&self) -> Result<Value, String> {
        let at = |path: String| {
            let mut url = self.url.clone();
            url.set_path(&path);
            fetch(url)
        };
        let own = self.url.path().trim_end_matches('/');
        match at(format!("{own}/.well-known/openid-configuration")).await {
            Ok(metadata) => Ok(metadata),
            Err(first) => at(format!("/.well-known/oauth-authorization-server{own}"))
                .await
                .map_err(|second| format!("{first}; {second}")),
        }
    }

    async fn fetch_keys(&self) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
        let metadata = self.metadata().await?;
        if metadata["issuer"] != *self.issuer {
            return Err(format!("it calls itself {}, so name it in just that way", metadata["issuer"]));
        }
        let url = secure_url("jwks_uri", metadata["jwks_uri"].as_str().unwrap_or_default())
            .map_err(|error| error.to_string())?;
        let set = fetch(url).await?;
        // One key of a kind that we do not know must not spoil the others.
        let keys = set["keys"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|key| serde_json::from_value::<Jwk>(key.clone()).ok());
        let signing = keys.filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption));
        Ok(signing.filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))).collect())
    }

    /// The key, if it is known, and whether it is time to ask the issuer.
    fn look_up(&self, header: &Header) -> (Result<DecodingKey, TokenError>, bool) {
        let known = self.known.lock();
        let fits = |(id, key): &&(Option<String>, DecodingKey)| {
            key.family() == header.alg.family() && (header.kid.is_none() || *id == header.kid)
        };
        let key = known.keys.iter().find(fits).map(|(_, key)| key.clone());
        let is_due = known.asked.is_none_or(|asked| asked.elapsed() > if key.is_some() { FRESH_FOR } else { PAUSE });
        let unknown = TokenError::Invalid("is not signed with one of its issuer's keys");
        (key.ok_or(if known.has_failed { TokenError::IssuerUnavailable } else { unknown }), is_due)
    }

    /// A token whose key is known does not wait for another's fetch.
    pub async fn find(&self, header: &Header) -> Result<DecodingKey, TokenError> {
        let _fetching = match self.look_up(header) {
            (key, false) => return key,
            (Ok(key), true) => match self.fetching.try_lock() {
                Ok(turn) => turn,
                Err(_) => return Ok(key),
            },
            (Err(_), true) => self.fetching.lock().await,
        };
        if self.look_up(header).1 {
            let fetched = self.fetch_keys().await;
            let mut known = self.known.lock();
            (known.asked, known.has_failed) = (Some(Instant::now()), fetched.is_err());
            match fetched {
                Ok(keys) => known.keys = keys,
                Err(why) => tracing::warn!("the keys of the issuer {} could not be fetched: {why}", self.issuer),
            }
        }
        self.look_up(header).0
    }
}
