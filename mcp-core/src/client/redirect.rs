//! The listener on loopback to which the browser comes back after a sign-in.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use axum::extract::RawQuery;
use plumbing::listen::{self, Callers};
use rmcp::transport::auth::AuthError;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use url::Url;

const BROWSER_WAIT: Duration = Duration::from_secs(300);

pub(super) struct Redirect {
    pub url: Url,
    listeners: Vec<TcpListener>,
}

impl Redirect {
    /// Listens for `url`. If that has no port, or 0, any free one is taken.
    pub async fn open(url: &str) -> Result<Self, AuthError> {
        let failed =
            |error: std::io::Error| AuthError::InternalError(format!("cannot listen for the browser: {error}"));
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "http" && plumbing::loopback::is_url(url));
        let mut url =
            url.ok_or_else(|| AuthError::InternalError("`redirectUri` must be http:// on loopback".into()))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, url.port().unwrap_or(0))).await.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let _ = url.set_port(Some(port));
        // A browser may take `localhost` for either address.
        let second = TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await.ok();
        Ok(Self { url, listeners: [listener].into_iter().chain(second).collect() })
    }

    /// Waits for the browser, and returns the address that it asks for.
    pub async fn wait(self) -> Result<String, AuthError> {
        let (sender, mut queries) = mpsc::channel(1);
        let path = self.url.path().to_owned();
        let page = async move |uri: http::Uri, RawQuery(query): RawQuery| {
            if uri.path() != path {
                return Err(http::StatusCode::NOT_FOUND);
            }
            let _ = sender.try_send(query.unwrap_or_default());
            Ok(([(http::header::CONNECTION, "close")], "You can close this page and go back to the program."))
        };
        let app = axum::Router::new().fallback(page);
        let mut serving = JoinSet::new();
        for listener in self.listeners {
            serving.spawn(listen::serve(listener, app.clone(), Callers::ByToken, std::future::pending()));
        }
        let query = tokio::time::timeout(BROWSER_WAIT, queries.recv()).await.ok().flatten();
        let late = || AuthError::AuthorizationFailed("the browser did not come back in five minutes".to_owned());
        Ok(format!("{}?{}", self.url, query.ok_or_else(late)?))
    }
}
