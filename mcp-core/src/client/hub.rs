//! Many servers behind one list of tools.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, ClientRequest, CompleteRequestParams, CompleteResult,
    CustomRequest, GetPromptRequestParams, GetPromptResult, Implementation, JsonObject, PaginatedRequestParams,
    ProgressNotificationParam, Prompt, ReadResourceRequestParams, ReadResourceResult, Request, Resource,
    ResourceTemplate, ServerPeerInfo,
};
use rmcp::service::DynService;
use rmcp::{ClientHandler, RoleClient};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::exchange::{Errand, Exchange};
use super::handler::Handler;
use super::link::{Link, paged};
use super::oauth::{Authorizer, Login};
use super::subscription::Subscription;
use super::tool::{HubTool, qualify_shared_names};
use super::{ClientError, repair};
use crate::Config;
use crate::extension::{self, Context, ContextRequest, Preview, PreviewRequest};

/// How one server is doing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ServerStatus {
    /// The server's name in the config.
    pub name: String,
    /// `stdio`, `http`, `sse`, `websocket` or `in-process`, once it has connected.
    pub transport: Option<&'static str>,
    /// Its protocol revision, capabilities and instructions, once it has connected.
    pub info: Option<Arc<ServerPeerInfo>>,
    /// Why its last start failed, or that it has stopped since.
    pub error: Option<ClientError>,
    /// Faults that were worked round, such as a tool that could not be read.
    pub warnings: Vec<String>,
}

/// Settings for a [`Hub`].
pub struct HubBuilder {
    handler: Arc<dyn DynService<RoleClient>>,
    start_timeout: Duration,
    call_timeout: Duration,
    token_dir: Option<PathBuf>,
    login: Option<Login>,
    patience: Option<Duration>,
}

impl HubBuilder {
    /// Answers servers' requests for elicitation, roots and sampling, in both eras. Its `get_info` names the
    /// client and declares which of these it supports. Each request comes with an [`Origin`](super::Origin).
    #[must_use]
    pub fn handler(mut self, handler: impl ClientHandler) -> Self {
        self.handler = Arc::new(handler);
        self
    }

    /// How long a server may take to start, unless its entry says otherwise. The default is 120 seconds, since
    /// `npx` may first have to download it.
    #[must_use]
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout.min(Duration::from_secs(365 * 86_400));
        self
    }

    /// How long a call may go without a reply or progress, unless its server's entry says otherwise.
    /// The default is 5 minutes.
    #[must_use]
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// Keeps OAuth tokens in this folder between runs. Without it they last as long as the hub.
    #[must_use]
    pub fn token_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.token_dir = Some(folder.into());
        self
    }

    /// Lets the hub sign in when a server asks. Without it, such a server fails with
    /// [`ClientError::Unauthorized`].
    #[must_use]
    pub fn login(mut self, login: Login) -> Self {
        self.login = Some(login);
        self
    }

    /// Makes [`Self::connect`] wait no longer than `patience`. Slower servers join when they are ready, and
    /// those that failed to start are tried again, with back-off.
    #[must_use]
    pub fn in_background(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Connects to all servers at once. One that fails does not stop the others: see [`Hub::status`].
    pub async fn connect(self, config: &Config) -> Hub {
        let changes = watch::Sender::new(());
        let link = |spec: &crate::ServerSpec| {
            let authorizer = Authorizer::new(self.token_dir.clone(), self.login.clone());
            let timeouts = (self.start_timeout, self.call_timeout);
            Link::new(
                spec.clone(),
                Handler::new(self.handler.clone(), &spec.name),
                authorizer,
                timeouts,
                changes.clone(),
            )
        };
        let links: Arc<[_]> = config.servers().iter().map(link).collect();
        match self.patience {
            None => drop(join_all(links.iter().map(Link::start)).await),
            Some(patience) => {
                drop(tokio::time::timeout(patience, join_all(links.iter().map(Link::keep_starting))).await)
            }
        }
        Hub { links, changes, errand: Arc::default() }
    }
}

/// Supervised connections to the servers of a [`Config`]. Clones share them.
///
/// A server that has stopped is started again by the next call to it, with back-off. A call that may have run is
/// never repeated. Dropping a call's future cancels it on the server. Child processes end with the hub, or with
/// this process.
#[derive(Clone)]
pub struct Hub {
    links: Arc<[Arc<Link>]>,
    changes: watch::Sender<()>,
    errand: Arc<Errand>,
}

impl Hub {
    /// Starts from the default settings.
    pub fn builder() -> HubBuilder {
        let client = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        HubBuilder {
            handler: Arc::new(ClientConfig::new(Default::default(), client)),
            start_timeout: Duration::from_secs(120),
            call_timeout: Duration::from_secs(300),
            token_dir: None,
            login: None,
            patience: None,
        }
    }

    /// Connects with the default settings.
    pub async fn connect(config: &Config) -> Self {
        Self::builder().connect(config).await
    }

    /// The same hub for a proxy: its calls, reads and prompts carry `meta` in their `_meta`, and the handler is told
    /// `tag` when a server asks something in the middle of one.
    #[must_use]
    pub fn tagged(&self, tag: u64, meta: JsonObject) -> Self {
        Self { errand: Arc::new(Errand { meta, tag }), ..self.clone() }
    }

    /// Each server's state, in the order of the config.
    pub fn status(&self) -> Vec<ServerStatus> {
        let status = |link: &Arc<Link>| {
            let known = link.known();
            ServerStatus {
                name: link.spec.name.clone(),
                transport: known.session.as_ref().map(|session| session.transport),
                info: known.session.as_ref().and_then(|session| session.peer.peer_info()),
                error: known.error.clone().or_else(|| {
                    known.session.as_ref().filter(|session| !session.is_alive())?;
                    Some(ClientError::Stopped { server: link.spec.name.clone() })
                }),
                warnings: known.notes.clone(),
            }
        };
        self.links.iter().map(status).collect()
    }

    /// The origin of `server`, if its URL is another machine's. That has no part which may hold a key.
    pub fn remote_origin(&self, server: &str) -> Option<String> {
        self.links.iter().find(|link| link.spec.name == server)?.spec.remote_origin()
    }

    /// The files and folders among the arguments that `server` was started with. Other arguments may be secrets.
    pub fn started_on(&self, server: &str) -> Vec<PathBuf> {
        self.links.iter().filter(|link| link.spec.name == server).flat_map(|link| link.spec.paths()).collect()
    }

    /// The tools of all servers, kept current as their lists change.
    pub fn tools(&self) -> Vec<HubTool> {
        let mut tools: Vec<_> = self.links.iter().flat_map(|link| link.known().tools.clone()).collect();
        qualify_shared_names(&mut Vec::from_iter(&mut tools), &[]);
        tools
    }

    /// The tools to offer a small model: the plain ones of each server that has such a set, and the others' usual ones.
    pub fn plain_tools(&self) -> Vec<HubTool> {
        let usual = self.tools();
        let of_link = |link: &Arc<Link>| {
            let known = link.known();
            known.plain_tools.as_ref().unwrap_or(&known.tools).clone()
        };
        let mut tools: Vec<_> = self.links.iter().flat_map(of_link).collect();
        let names: HashMap<_, _> = usual.iter().map(|tool| ((&*tool.server, &*tool.tool.name), &tool.name)).collect();
        let mut unnamed = Vec::new();
        for tool in &mut tools {
            match names.get(&(&*tool.server, &*tool.tool.name)).map(|name| (*name).clone()) {
                Some(name) => tool.name = name,
                None => unnamed.push(tool),
            }
        }
        qualify_shared_names(&mut unnamed, &usual);
        tools
    }

    /// Resolves when a server next says that its tools, resources or prompts have changed, once
    /// [`tools`](Self::tools) is up to date. Changes count from this call, not from the first poll.
    pub fn changed(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut changes = self.changes.subscribe();
        async move { drop(changes.changed().await) }
    }

    /// Calls a tool by its [`HubTool::name`]. A failure of the tool itself is a result with `is_error` set.
    /// If the server answers with a task, this waits for it.
    pub async fn call(&self, name: &str, arguments: JsonObject) -> Result<CallToolResult, ClientError> {
        self.call_with_progress(name, arguments, |_| {}).await
    }

    /// Like [`call`](Self::call), and passes on the server's progress in order.
    pub async fn call_with_progress(
        &self,
        name: &str,
        arguments: JsonObject,
        on_progress: impl Fn(ProgressNotificationParam) + Send + Sync,
    ) -> Result<CallToolResult, ClientError> {
        let found = self.tool(name).ok_or_else(|| ClientError::UnknownTool(name.to_owned()))?;
        self.call_tool(&found, arguments, on_progress).await
    }

    /// The usual or plain tool with this name in the hub. `server__name` also works for one whose name is not shared.
    pub fn tool(&self, name: &str) -> Option<HubTool> {
        let find = |mut tools: Vec<HubTool>| {
            let is_qualified = |tool: &HubTool| {
                name.strip_prefix(&tool.server).and_then(|rest| rest.strip_prefix("__")) == Some(&tool.tool.name)
            };
            let named = tools.iter().position(|tool| tool.name == name);
            Some(tools.swap_remove(named.or_else(|| tools.iter().position(is_qualified))?))
        };
        find(self.tools()).or_else(|| find(self.plain_tools()))
    }

    /// Calls exactly this tool of this server, even if the hub's names have changed since it was listed.
    pub async fn call_tool(
        &self,
        found: &HubTool,
        arguments: JsonObject,
        on_progress: impl Fn(ProgressNotificationParam) + Send + Sync,
    ) -> Result<CallToolResult, ClientError> {
        self.call_on(&found.server, &found.tool.name, arguments, on_progress).await
    }

    /// Calls the tool that `server` itself calls `name`, even if its entry's filter leaves that out. It is for what the
    /// user asks for directly, such as an undo, and never for a model's call.
    pub async fn call_on(
        &self,
        server: &str,
        name: &str,
        arguments: JsonObject,
        on_progress: impl Fn(ProgressNotificationParam) + Send + Sync,
    ) -> Result<CallToolResult, ClientError> {
        let link = self.link(server)?;
        let build = |answers, state| {
            let mut params = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments.clone());
            params.input_responses = answers;
            params.request_state = state;
            ClientRequest::CallToolRequest(Request::new(params))
        };
        let exchange = Exchange { link, errand: &self.errand, on_progress: &on_progress };
        repair::call_result(exchange.run(build).boxed().await?).map_err(|error| link.unreadable(error))
    }

    /// What a server with the [extension] has for a request. The tools in both go by the server's own names.
    pub async fn context(&self, server: &str, request: &ContextRequest) -> Result<Context, ClientError> {
        self.fetch_custom(server, extension::CONTEXT, serde_json::json!(request)).await
    }

    /// What a call would touch, for a tool whose hints offer that. With `effect`, also what it would do.
    pub async fn preview(&self, tool: &HubTool, arguments: JsonObject, effect: bool) -> Result<Preview, ClientError> {
        let request = PreviewRequest { name: tool.tool.name.to_string(), arguments, effect };
        self.fetch_custom(&tool.server, extension::PREVIEW, serde_json::json!(request)).await
    }

    /// All of a server's resources. One that declares none has an empty list.
    pub async fn resources(&self, server: &str) -> Result<Vec<Resource>, ClientError> {
        self.list(server, "resources", |params| ClientRequest::ListResourcesRequest(paged(params))).await
    }

    /// All of a server's resource templates.
    pub async fn resource_templates(&self, server: &str) -> Result<Vec<ResourceTemplate>, ClientError> {
        self.list(server, "resourceTemplates", |params| ClientRequest::ListResourceTemplatesRequest(paged(params)))
            .await
    }

    /// All of a server's prompts.
    pub async fn prompts(&self, server: &str) -> Result<Vec<Prompt>, ClientError> {
        self.list(server, "prompts", |params| ClientRequest::ListPromptsRequest(paged(params))).await
    }

    /// Reads one of a server's resources.
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<ReadResourceResult, ClientError> {
        self.fetch(server, |answers, state| {
            let mut params = ReadResourceRequestParams::new(uri);
            params.input_responses = answers;
            params.request_state = state;
            ClientRequest::ReadResourceRequest(Request::new(params))
        })
        .await
    }

    /// Fills in one of a server's prompts.
    pub async fn get_prompt(
        &self,
        server: &str,
        name: &str,
        arguments: JsonObject,
    ) -> Result<GetPromptResult, ClientError> {
        self.fetch(server, |answers, state| {
            let mut params = GetPromptRequestParams::new(name).with_arguments(arguments.clone());
            params.input_responses = answers;
            params.request_state = state;
            ClientRequest::GetPromptRequest(Request::new(params))
        })
        .await
    }

    /// A server's suggestions for an argument of a prompt or a resource template. One that offers none gives none.
    pub async fn complete(&self, server: &str, wanted: CompleteRequestParams) -> Result<CompleteResult, ClientError> {
        if self.link(server)?.capabilities().await?.completions.is_none() {
            return Ok(CompleteResult::default());
        }
        self.fetch(server, |_, _| ClientRequest::CompleteRequest(Request::new(wanted.clone()))).await
    }

    /// Follows changes to one of a server's resources.
    pub async fn subscribe(&self, server: &str, uri: &str) -> Result<Subscription, ClientError> {
        Subscription::open(self.link(server)?, uri).await
    }

    /// Ends all connections, and waits for child processes to exit.
    pub async fn close(&self) {
        join_all(self.links.iter().map(|link| link.close())).await;
    }

    pub(super) fn link(&self, server: &str) -> Result<&Arc<Link>, ClientError> {
        let link = self.links.iter().find(|link| link.spec.name == server);
        link.ok_or_else(|| ClientError::UnknownServer(server.to_owned()))
    }

    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        server: &str,
        key: &str,
        build: impl Fn(Option<PaginatedRequestParams>) -> ClientRequest,
    ) -> Result<Vec<T>, ClientError> {
        let link = self.link(server)?;
        let capabilities = link.capabilities().await?;
        let declared = match key {
            "prompts" => capabilities.prompts.is_some(),
            "skills" => capabilities.supports_skills(),
            _ => capabilities.resources.is_some(),
        };
        let mut notes = Vec::new();
        let items = if declared { link.list(key, build, &mut notes).await? } else { Vec::new() };
        notes.iter().for_each(|note| tracing::warn!("server `{server}`: {note}"));
        Ok(items)
    }

    pub(super) async fn fetch_custom<T: DeserializeOwned>(
        &self,
        server: &str,
        method: &str,
        params: serde_json::Value,
    ) -> Result<T, ClientError> {
        self.fetch(server, |answers, state| {
            let mut params = params.clone();
            if let Some(answers) = answers {
                params["inputResponses"] = serde_json::json!(answers);
            }
            if let Some(state) = state {
                params["requestState"] = state.into();
            }
            ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)))
        })
        .await
    }

    async fn fetch<T: DeserializeOwned>(
        &self,
        server: &str,
        build: impl Fn(Option<rmcp::model::InputResponses>, Option<String>) -> ClientRequest + Send + Sync,
    ) -> Result<T, ClientError> {
        let link = self.link(server)?;
        let exchange = Exchange { link, errand: &self.errand, on_progress: &|_| {} };
        let result = repair::as_json(exchange.run(build).boxed().await?);
        serde_json::from_value(result).map_err(|error| link.unreadable(error))
    }
}
