//! Errors in OpenAI's shape.

use axum::Json;
use axum::extract::rejection::BytesRejection;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;
use llm_backend::Error;
use serde_json::{Value, json};

pub struct Failure {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn not_loaded(flag: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "model_not_found", format!("this server was started without {flag}"))
    }

    pub fn body(&self) -> Value {
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        json!({"error": {"message": self.message, "type": kind, "param": null, "code": self.code}})
    }
}

/// Reads a JSON body, whatever its content type says.
pub fn parse<T: serde::de::DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<T, Failure> {
    let body = body.map_err(|rejection| Failure::new(rejection.status(), "invalid_request", rejection.body_text()))?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    serde_json::from_slice(body).map_err(|error| Failure::invalid(format!("the body is not a valid request: {error}")))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::ContextOverflow(_) => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            Error::Invalid(_) | Error::Picture { .. } => (StatusCode::BAD_REQUEST, "invalid_request"),
            Error::Busy => (StatusCode::TOO_MANY_REQUESTS, "queue_full"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "model_failed"),
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let retry = (self.status == StatusCode::TOO_MANY_REQUESTS).then_some([(http::header::RETRY_AFTER, "1")]);
        (self.status, retry, Json(self.body())).into_response()
    }
}
