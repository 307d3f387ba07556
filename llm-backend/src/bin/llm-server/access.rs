//! Who may call.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::{StatusCode, header};

use crate::App;
use crate::failure::Failure;

fn is_local(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    })
}

/// With a key, callers need it. Without one, a web page from elsewhere must not reach the server through a browser.
pub async fn check(State(app): State<Arc<App>>, request: Request, next: Next) -> Result<Response, Failure> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if let Some(key) = &app.key {
        let sent = text(header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // Hashes compare in constant time.
        if sent.map(|(_, sent)| blake3::hash(sent.trim().as_bytes())) != Some(blake3::hash(key.as_bytes())) {
            return Err(Failure::new(StatusCode::UNAUTHORIZED, "invalid_api_key", "the API key is missing or wrong"));
        }
    } else if !text(header::ORIGIN).is_none_or(is_local)
        || !text(header::HOST).is_none_or(|host| is_local(&format!("http://{host}")))
    {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            "without an API key, only local hosts and origins are served",
        ));
    }
    Ok(next.run(request).await)
}
