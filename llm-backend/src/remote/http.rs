//! The transport under async-openai: the key, retries, timeouts, and a tolerant reading of the body.
//!
//! async-openai's own stream passes over `error:` lines and unframed error bodies, so each body is
//! framed as well-formed events before it gets there.

use std::sync::Arc;
use std::time::Duration;

use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use futures::{Stream, StreamExt};
use http::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER};
use reqwest::Response;
use serde_json::{Value, json};
use url::Url;

use super::api::Api;
use super::complaint::{self, message_of};
use super::frames::Frames;
use crate::Error;
use crate::error::chain;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const INQUIRY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_INQUIRY_BYTES: usize = 16 << 20;
const MAX_RETRY_WAIT: Duration = Duration::from_secs(120);
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 256 << 20;

pub(super) struct Transport {
    pub base: Url,
    /// The one that the URL stands for.
    pub api: Api,
    client: reqwest::Client,
    key: Option<String>,
    retries: u32,
    stall: Duration,
}

/// Gemini's own API, which lies above its OpenAI route and alone tells a model's size.
fn gemini_base(base: &Url) -> Option<&str> {
    base.path().strip_suffix("/openai").filter(|own| own.ends_with("/v1beta"))
}

impl Transport {
    pub fn new(base: Url, api: Api, key: Option<String>, retries: u32, stall: Duration) -> Result<Self, Error> {
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key).is_err()) {
            return Err(Error::Invalid("the API key has a character that a header cannot hold".into()));
        }
        let mut client = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
        if api == Api::Messages || gemini_base(&base).is_some() {
            // reqwest keeps only the standard header from another host that a redirect leads to.
            client = client.redirect(reqwest::redirect::Policy::none());
        }
        if plumbing::loopback::is_url(&base) {
            client = client.no_proxy();
            // Reading the system's certificates is most of a short run's start-up time.
            client = if base.scheme() == "http" { client.tls_certs_only([]) } else { client };
        }
        let client =
            client.build().map_err(|error| Error::Invalid(format!("cannot set up HTTP: {}", chain(&error))))?;
        Ok(Self { base, api, client, key, retries, stall })
    }

    pub fn openai(self: &Arc<Self>) -> async_openai::Client<OpenAIConfig> {
        let mut base = self.base.clone();
        base.set_query(None);
        let config = OpenAIConfig::new()
            .with_api_base(base.as_str().trim_end_matches('/'))
            .with_api_key("")
            .with_org_id("")
            .with_project_id("");
        let transport = self.clone();
        async_openai::Client::build(self.client.clone(), config).with_http_service(tower::service_fn(move |factory| {
            let transport = transport.clone();
            async move { transport.relay(factory).await.map_err(|error| OpenAIError::Boxed(Box::new(error))) }
        }))
    }

    pub fn failure(&self, status: Option<u16>, reason: &str) -> Error {
        // Some servers quote the key that they refused.
        let reason =
            self.key.as_ref().filter(|key| key.len() > 3).map_or(reason.to_owned(), |key| reason.replace(key, "[key]"));
        let is_overflow = complaint::is_overflow(status, &reason);
        let reason = plumbing::text::clip(&reason, 1000).to_owned();
        if is_overflow {
            return Error::ContextOverflow(reason);
        }
        Error::Endpoint { origin: self.base.origin().ascii_serialization(), status, reason }
    }

    pub fn convert(&self, error: OpenAIError) -> Error {
        match error {
            OpenAIError::Boxed(error) => {
                error.downcast().map_or_else(|error| self.failure(None, &error.to_string()), |error| *error)
            }
            OpenAIError::JSONDeserialize(_, text) => {
                self.failure(None, &format!("the reply is not OpenAI's format: {}", plumbing::text::clip(&text, 300)))
            }
            error => self.failure(None, &error.to_string()),
        }
    }

    pub fn gemini_base(&self) -> Option<&str> {
        gemini_base(&self.base)
    }

    fn authorize(&self, request: &mut reqwest::Request) {
        let is_geminis_own = self.gemini_base().is_some() && !request.url().path().starts_with(self.base.path());
        let names: &[_] = match self.api {
            _ if is_geminis_own => &[("x-goog-api-key", "")],
            Api::Messages if self.base.host_str() == Some("api.anthropic.com") => &[("x-api-key", "")],
            // Others that speak Anthropic's API take one header or the other.
            Api::Messages => &[("x-api-key", ""), ("authorization", "Bearer ")],
            Api::Chat | Api::Responses => &[("authorization", "Bearer ")],
        };
        let headers = request.headers_mut();
        if headers.get(AUTHORIZATION).is_some_and(|value| value.as_bytes().starts_with(b"Bearer")) {
            headers.remove(AUTHORIZATION);
        }
        if self.api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        for (name, scheme) in names {
            if let Some(Ok(mut value)) = self.key.as_ref().map(|key| HeaderValue::from_str(&format!("{scheme}{key}"))) {
                value.set_sensitive(true);
                headers.insert(*name, value);
            }
        }
    }

    fn stalled(&self) -> String {
        format!("the endpoint sent nothing for {:?}", self.stall)
    }

    /// A request for a route beside `/v1`.
    fn beside(&self, route: &str, body: Option<&Value>) -> Result<reqwest::Request, Error> {
        let url = self.base.join(route).map_err(|error| self.failure(None, &error.to_string()))?;
        let request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        request.build().map_err(|error| self.failure(None, &chain(&error.without_url())))
    }

    /// What a route beside `/v1` says, which is null if there is no such route. `None` if the server does not answer.
    pub async fn inquire(&self, route: &str, body: Option<Value>) -> Option<Value> {
        let mut request = self.beside(route, body.as_ref()).ok()?;
        *request.timeout_mut() = Some(INQUIRY_TIMEOUT);
        self.authorize(&mut request);
        let response = match self.client.execute(request).await {
            Err(error) if error.is_connect() => return None,
            response => response.and_then(Response::error_for_status),
        };
        let Ok(response) = response else { return Some(Value::Null) };
        Some(serde_json::from_slice(&self.body(response, MAX_INQUIRY_BYTES).await.ok()?).unwrap_or_default())
    }

    /// The names in the endpoint's list of models.
    pub async fn models(&self) -> Result<Vec<String>, Error> {
        let response = self.send(self.beside(&format!("{}/models", self.base.path()), None)?).await?;
        let list: Value = serde_json::from_slice(&self.body(response, MAX_INQUIRY_BYTES).await?).unwrap_or_default();
        // Ollama gives null where it has no model.
        let models = list.get("data").ok_or_else(|| self.failure(None, "its list of models is not OpenAI's format"))?;
        Ok(models.as_array().into_iter().flatten().filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    }

    /// Posts to a route beside `/v1` that answers with a JSON value on each line.
    pub async fn lines(&self, route: &str, body: &Value) -> Result<impl Stream<Item = Value> + use<>, Error> {
        self.stream(route, body, Frames::of_lines()).await
    }

    /// Posts to a route that answers with events, and that async-openai does not have.
    pub async fn events(&self, route: &str, body: &Value) -> Result<impl Stream<Item = Value> + use<>, Error> {
        self.stream(&format!("{}/{route}", self.base.path()), body, Frames::default()).await
    }

    async fn stream(
        &self,
        route: &str,
        body: &Value,
        frames: Frames,
    ) -> Result<impl Stream<Item = Value> + use<>, Error> {
        let response = self.send(self.beside(route, Some(body))?).await?;
        let texts = self.values(response, frames).flat_map(futures::stream::iter);
        Ok(texts.map(|text| serde_json::from_str(&text).unwrap_or_else(|_| json!({"error": text}))))
    }

    /// Sends one of async-openai's requests.
    async fn relay(&self, factory: HttpRequestFactory) -> Result<Response, Error> {
        let request = factory.build().await.map_err(|error| self.convert(error))?;
        let streams = !request.url().path().ends_with("/embeddings");
        let response = self.send(request).await?;
        if !streams {
            return Ok(http::Response::new(self.body(response, MAX_BODY_BYTES).await?).into());
        }
        let framed = self.values(response, Frames::default()).map(|values| {
            Ok::<_, std::io::Error>(values.iter().map(|value| format!("data: {value}\n\n")).collect::<String>())
        });
        Ok(http::Response::new(reqwest::Body::wrap_stream(framed)).into())
    }

    async fn send(&self, original: reqwest::Request) -> Result<Response, Error> {
        let mut attempt = 0;
        loop {
            let mut request = original.try_clone().ok_or_else(|| self.failure(None, "the request cannot be sent"))?;
            request.url_mut().set_query(self.base.query());
            self.authorize(&mut request);
            let sent = tokio::time::timeout(self.stall, self.client.execute(request))
                .await
                .map_err(|_| self.failure(None, &self.stalled()))?;
            let (error, wait) = match sent {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => self.refusal(response).await,
                Err(error) if error.is_connect() => {
                    let cause = chain(&error.without_url());
                    return Err(self.failure(None, &format!("cannot connect ({cause}). Is the server running?")));
                }
                // A kept connection that the server has closed fails like this.
                Err(error) => (self.failure(None, &chain(&error.without_url())), Some(Duration::ZERO)),
            };
            let Some(wait) = wait.filter(|wait| attempt < self.retries && *wait <= MAX_RETRY_WAIT) else {
                return Err(error);
            };
            let wait = wait.max(Duration::from_millis(500 << attempt.min(6)));
            tracing::warn!("{error}; trying again in {wait:?}");
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn body(&self, mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while body.len() < limit {
            let chunk = tokio::time::timeout(self.stall, response.chunk())
                .await
                .map_err(|_| self.failure(None, &self.stalled()))?;
            let Some(chunk) = chunk.map_err(|error| self.failure(None, &chain(&error.without_url())))? else { break };
            body.extend(chunk);
        }
        Ok(body)
    }

    /// The error, and how long to wait if it is worth another try.
    async fn refusal(&self, response: Response) -> (Error, Option<Duration>) {
        let status = response.status();
        let asked = response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
        let body = self.body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let message = serde_json::from_slice(&body)
            .map_or_else(|_| String::from_utf8_lossy(&body).trim().to_owned(), |body| message_of(&body));
        let hint = match status.as_u16() {
            401 => " (check the API key)".to_owned(),
            404 => " (check the model's name, and that the base URL ends in /v1)".to_owned(),
            _ => asked
                .filter(|wait| *wait > MAX_RETRY_WAIT)
                .map(|wait| format!(" (it asks to wait {wait:?})"))
                .unwrap_or_default(),
        };
        let error = self.failure(Some(status.as_u16()), &format!("HTTP {status}{hint}: {message}"));
        let is_lasting = complaint::refusal(&error).is_some_and(complaint::is_lasting);
        let passing = matches!(status.as_u16(), 408 | 429 | 500 | 502..) && !is_lasting;
        let wait = (passing && !matches!(error, Error::ContextOverflow(_))).then(|| asked.unwrap_or_default());
        (error, wait)
    }

    /// The texts of the values in a body, as they arrive.
    fn values(&self, response: Response, frames: Frames) -> impl Stream<Item = Vec<String>> + use<> {
        let stall = self.stall;
        let stalled = self.stalled();
        futures::stream::unfold(Some((response, frames)), move |state| {
            let stalled = stalled.clone();
            async move {
                let (mut response, mut frames) = state?;
                let deadline = tokio::time::Instant::now() + stall;
                loop {
                    // Keep-alive comments do not count as progress.
                    let last = match tokio::time::timeout_at(deadline, response.chunk()).await {
                        Ok(Ok(Some(bytes))) => match frames.push(&bytes) {
                            values if values.is_empty() => continue,
                            values => return Some((values, Some((response, frames)))),
                        },
                        Ok(Ok(None)) => frames.finish(),
                        Ok(Err(error)) => {
                            vec![
                                json!({"broken": format!("the connection broke: {}", chain(&error.without_url()))})
                                    .to_string(),
                            ]
                        }
                        Err(_) => vec![json!({"broken": stalled}).to_string()],
                    };
                    return Some((last, None));
                }
            }
        })
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => (chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc() - chrono::Utc::now()).to_std().ok(),
    }
}
