//! Who may call.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;

use crate::app::App;
use crate::failure::Failure;
use plumbing::access::Denial;

/// With a key, callers need it. Without one, a web page from elsewhere must not reach the server through a browser.
pub async fn check(State(app): State<Arc<App>>, request: Request, next: Next) -> Result<Response, Failure> {
    let access = &app.access;
    match if access.tokens.is_empty() { access.check(&request) } else { access.check_token(&request) } {
        Ok(()) => Ok(next.run(request).await),
        Err(denial @ Denial::Token) => {
            Err(Failure::new(denial.status(), "invalid_api_key", "the API key is missing or wrong"))
        }
        Err(denial) => Err(Failure::new(denial.status(), "forbidden", denial.advice())),
    }
}
