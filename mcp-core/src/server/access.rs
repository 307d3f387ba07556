//! Refusing an HTTP request, in JSON-RPC's shape.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use rmcp::ErrorData;

use super::decode::error_json;
use plumbing::access::Access;

pub(super) fn json_response(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) fn refusal(status: StatusCode, message: impl Into<std::borrow::Cow<'static, str>>) -> Response {
    let mut response = json_response(status, error_json((), &ErrorData::invalid_request(message, None)));
    let extra = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "5")),
        _ => None,
    };
    response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Who may reach the routes.
#[derive(Default)]
pub(super) struct Admission {
    pub access: Access,
    #[cfg(feature = "oauth")]
    pub oauth: Option<super::oauth::ProtectedResource>,
}

/// When the token that opened a connection ends.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "oauth"), expect(dead_code, reason = "only an access token ends"))]
pub(super) struct Expiry(pub std::time::SystemTime);

#[cfg(feature = "oauth")]
async fn check_token(resource: &super::oauth::ProtectedResource, mut request: Request, next: Next) -> Response {
    let token = plumbing::access::bearer(&request).map(str::to_owned);
    match resource.verify(token.as_deref()).await {
        Ok(claims) => {
            request.extensions_mut().insert(Expiry(claims.expiry()));
            request.extensions_mut().insert(claims);
            next.run(request).await
        }
        Err(error) => {
            let mut response = refusal(error.status(), error.to_string());
            response.headers_mut().insert(header::WWW_AUTHENTICATE, resource.challenge(&error));
            response
        }
    }
}

pub(super) async fn check(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    match admission.access.check(&request) {
        Ok(()) => next.run(request).await,
        #[cfg(feature = "oauth")]
        Err(plumbing::access::Denial::Token) if let Some(resource) = &admission.oauth => {
            check_token(resource, request, next).await
        }
        Err(denial) => refusal(denial.status(), denial.advice()),
    }
}
