//! Who may reach the HTTP routes: the Host, Origin and bearer token checks.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::uri::Authority;
use http::{HeaderValue, StatusCode, Uri, header};
use rmcp::ErrorData;
use subtle::ConstantTimeEq;

use super::decode::error_json;

#[derive(Default, Clone)]
pub(super) struct Access {
    pub tokens: Vec<String>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

fn as_address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || as_address(host).is_some_and(|address| address.is_loopback())
}

impl Access {
    fn allows_host(&self, request: &Request) -> bool {
        let from_header = request.headers().get(header::HOST).map(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(authority) = from_header.unwrap_or_else(|| request.uri().authority().cloned()) else { return false };
        let host = authority.host();
        // DNS rebinding needs a name, so with a token any literal address is safe.
        is_loopback(host)
            || (!self.tokens.is_empty() && as_address(host).is_some())
            || self.hosts.iter().any(|name| name.eq_ignore_ascii_case(host) || authority == **name)
    }

    fn allows_origin(&self, origin: &HeaderValue) -> bool {
        let Ok(origin) = origin.to_str() else { return false };
        let local =
            |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(is_loopback);
        origin.parse().is_ok_and(local)
            || self.origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    fn has_token(&self, request: &Request) -> bool {
        let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        credentials.and_then(|text| text.split_once(' ')).is_some_and(|(scheme, offered)| {
            scheme.eq_ignore_ascii_case("bearer")
                && self.tokens.iter().any(|token| token.as_bytes().ct_eq(offered.trim().as_bytes()).into())
        })
    }
}

pub(super) fn json_response(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) fn refusal(status: StatusCode, message: &'static str) -> Response {
    let mut response = json_response(status, error_json((), &ErrorData::invalid_request(message, None)));
    let extra = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "5")),
        _ => None,
    };
    response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) async fn check(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    if !access.allows_host(&request) {
        refusal(StatusCode::FORBIDDEN, "this Host is not allowed; the operator can add it to MCP_ALLOWED_HOSTS")
    } else if !request.headers().get_all(header::ORIGIN).iter().all(|origin| access.allows_origin(origin)) {
        refusal(StatusCode::FORBIDDEN, "this Origin is not allowed; the operator can add it to MCP_ALLOWED_ORIGINS")
    } else if !access.tokens.is_empty() && !access.has_token(&request) {
        refusal(StatusCode::UNAUTHORIZED, "send a valid token in the header `Authorization: Bearer`")
    } else {
        next.run(request).await
    }
}
