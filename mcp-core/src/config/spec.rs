//! One server, as all dialects describe it.

use super::filter::Filter;
use std::path::PathBuf;
use std::time::Duration;

/// How to reach one server. It comes from a [`Config`](super::Config), or is built in code.
#[derive(Clone)]
pub struct ServerSpec {
    pub(crate) name: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) filter: Filter,
    pub(crate) trusted: Option<bool>,
    pub(crate) start_timeout: Option<Duration>,
    pub(crate) call_timeout: Option<Duration>,
}

#[derive(Clone)]
pub(crate) enum Endpoint {
    Program(Program),
    Remote(Remote),
    /// A server in this process: each call starts it on a fresh pipe.
    Embedded(std::sync::Arc<dyn Fn() -> tokio::io::DuplexStream + Send + Sync>),
    /// The entry cannot be used, for this reason.
    Broken(String),
}

#[derive(Clone, Default)]
pub(crate) struct Program {
    pub command: String,
    pub args: Vec<String>,
    /// `None` removes a variable.
    pub env: Vec<(String, Option<String>)>,
    pub cwd: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Remote {
    pub url: url::Url,
    pub kind: RemoteKind,
    pub headers: Vec<(String, String)>,
    pub oauth: OAuthClient,
}

/// For HTTP, the transport to try first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RemoteKind {
    Streamable,
    Sse,
    WebSocket,
}

#[derive(Clone, Default)]
pub(crate) struct OAuthClient {
    pub id: Option<String>,
    pub secret: Option<String>,
    pub scopes: Vec<String>,
    /// Where the browser comes back to.
    pub redirect: Option<String>,
    /// Set if the client signs in as itself, with no user.
    pub own: Option<OwnCredentials>,
}

#[derive(Clone)]
pub(crate) enum OwnCredentials {
    Secret,
    Key { pem: String, algorithm: String },
}

impl Remote {
    pub fn parse(url: &str) -> Result<Self, String> {
        // The text may hold a key, so it is not quoted.
        let url = url::Url::parse(url.trim()).map_err(|error| format!("its URL is not valid: {error}"))?;
        let kind = match url.scheme() {
            "ws" | "wss" => RemoteKind::WebSocket,
            "http" | "https" => RemoteKind::Streamable,
            _ => return Err("its URL must start with http://, https://, ws:// or wss://".to_owned()),
        };
        Ok(Self { url, kind, headers: Vec::new(), oauth: OAuthClient::default() })
    }

    pub fn is_loopback(&self) -> bool {
        plumbing::loopback::is_url(&self.url)
    }

    /// The URL without the parts that may hold a key.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

impl ServerSpec {
    pub(crate) fn new(name: impl Into<String>, endpoint: Endpoint) -> Self {
        let name = name.into();
        Self { name, endpoint, filter: Filter::default(), trusted: None, start_timeout: None, call_timeout: None }
    }

    pub(crate) fn remote_origin(&self) -> Option<String> {
        let Endpoint::Remote(remote) = &self.endpoint else { return None };
        (!remote.is_loopback()).then(|| remote.origin())
    }

    /// The arguments that are paths which exist, but for the program's own code.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        const CODE: [&str; 8] = ["js", "mjs", "cjs", "ts", "py", "rb", "jar", "dll"];
        let Endpoint::Program(Program { args, cwd, .. }) = &self.endpoint else { return Vec::new() };
        let path = |argument: &String| {
            let value =
                argument.strip_prefix('-').map_or(Some(argument.as_str()), |flag| Some(flag.split_once('=')?.1))?;
            std::path::absolute(cwd.clone().unwrap_or_default().join(Some(value).filter(|value| !value.is_empty())?))
                .ok()
        };
        let is_code =
            |path: &PathBuf| path.is_file() && CODE.iter().any(|ending| path.extension() == Some(ending.as_ref()));
        args.iter().filter_map(path).filter(|path| path.exists() && !is_code(path)).collect()
    }

    /// A program that speaks MCP on its standard input and output.
    pub fn command(
        name: impl Into<String>,
        command: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::new(name, Endpoint::Program(Program { command: command.into(), args, ..Program::default() }))
    }

    /// A server at an `http`, `https`, `ws` or `wss` URL. The transport is detected. A bad URL is reported when
    /// connecting.
    pub fn url(name: impl Into<String>, url: &str) -> Self {
        Self::new(name, Remote::parse(url).map_or_else(Endpoint::Broken, Endpoint::Remote))
    }

    /// A server inside this process, reached over real MCP on an in-memory pipe.
    pub fn embedded<H: rmcp::ServerHandler + Clone>(name: impl Into<String>, handler: H) -> Self {
        let start = move || {
            let (ours, theirs) = tokio::io::duplex(64 * 1024);
            let (reader, writer) = tokio::io::split(theirs);
            tokio::spawn(crate::Server::new(handler.clone()).serve_io(reader, writer));
            ours
        };
        Self::new(name, Endpoint::Embedded(std::sync::Arc::new(start)))
    }

    /// Adds an environment variable. It has no effect on a server at a URL.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Endpoint::Program(program) = &mut self.endpoint {
            program.env.push((name.into(), Some(value.into())));
        }
        self
    }

    /// Starts the program in this folder. It has no effect on a server at a URL.
    #[must_use]
    pub fn in_folder(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
        if let Endpoint::Program(program) = &mut self.endpoint {
            program.cwd = Some(folder.into());
        }
        self
    }

    /// Adds an HTTP header. It has no effect on a program.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Endpoint::Remote(remote) = &mut self.endpoint {
            remote.headers.push((name.into(), value.into()));
        }
        self
    }

    /// Signs in as an OAuth client that was registered beforehand.
    #[must_use]
    pub fn oauth_client(mut self, id: impl Into<String>, secret: Option<String>) -> Self {
        if let Endpoint::Remote(remote) = &mut self.endpoint {
            remote.oauth.id = Some(id.into());
            remote.oauth.secret = secret;
        }
        self
    }

    /// Signs in with no user, by OAuth's client credentials grant.
    #[must_use]
    pub fn oauth_credentials(self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        self.oauth_client(id, Some(secret.into())).signing_in_with(OwnCredentials::Secret)
    }

    /// Like [`oauth_credentials`](Self::oauth_credentials), with a private key in PEM and an algorithm such as `ES256`.
    #[must_use]
    pub fn oauth_key(self, id: impl Into<String>, pem: impl Into<String>, algorithm: impl Into<String>) -> Self {
        self.oauth_client(id, None)
            .signing_in_with(OwnCredentials::Key { pem: pem.into(), algorithm: algorithm.into() })
    }

    fn signing_in_with(mut self, own: OwnCredentials) -> Self {
        if let Endpoint::Remote(remote) = &mut self.endpoint {
            remote.oauth.own = Some(own);
        }
        self
    }

    /// The name that the server goes by.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.trusted.unwrap_or(!matches!(&self.endpoint, Endpoint::Remote(remote) if !remote.is_loopback()))
    }

    /// A server's error page may quote the request, and keys are often put in a URL's path or query.
    pub(crate) fn without_secrets(&self, text: String) -> String {
        let Endpoint::Remote(Remote { url, .. }) = &self.endpoint else { return text };
        let parts = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
        let could_be_key = |part: &&str| part.len() >= 6 && !part.bytes().all(|byte| byte.is_ascii_lowercase());
        parts.filter(could_be_key).fold(text, |text, part| text.replace(part, "…"))
    }
}

/// Arguments, variables, headers and URLs may hold secrets, so only the name shows.
impl std::fmt::Debug for ServerSpec {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ServerSpec").field("name", &self.name).finish_non_exhaustive()
    }
}
