//! The MCP side: requests in, blocking work on another thread, progress and results out.

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

use mcp_core::rmcp::model::*;
use mcp_core::rmcp::service::{NotificationContext, RequestContext};
use mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};

use plumbing::text::clip;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::roots::ClientRoots;
use crate::sandbox::Sandbox;
use crate::settings::Settings;
use crate::task::Task;
use crate::tools::{self, Effect};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// The key in a request's `_meta` with which a proxy names the user that it acts for.
const CALLER: &str = "caller";

const MAX_BRIEF_BYTES: usize = 1 << 20;

type Context = RequestContext<RoleServer>;

/// The filesystem tools, as an rmcp handler. A clone serves another client: it shares all but that client's roots.
pub struct FsServer {
    pub(crate) settings: Arc<Settings>,
    roots: ClientRoots,
    /// Held by a change, so that the calls which this client sent after it come after it.
    turn: tokio::sync::Mutex<()>,
    own_changes: Arc<Mutex<Vec<String>>>,
}

impl Clone for FsServer {
    fn clone(&self) -> Self {
        Self::new(self.settings.clone())
    }
}

impl FsServer {
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        Self { settings, roots: ClientRoots::default(), turn: Default::default(), own_changes: Arc::default() }
    }

    /// Blocks until no change is being made. Call it before the process exits, so that none is left to repair.
    pub fn finish_changes(&self) {
        self.settings.author.wait();
    }

    pub(crate) fn call<'a>(&'a self, sandbox: &'a Sandbox, task: &'a Task) -> Call<'a> {
        self.settings.call(sandbox, task, &self.own_changes)
    }

    /// A server for any transport. HTTP is stateless unless client roots count, which need sessions.
    pub fn into_server(self) -> mcp_core::Server<Self> {
        let sessions = self.settings.uses_client_roots;
        mcp_core::Server::per_connection(move || self.clone()).sessions(sessions)
    }

    /// Runs `work` off the async threads, and reports its progress. Dropping the future cancels it.
    async fn run<T: Send + 'static>(
        &self,
        sandbox: Arc<Sandbox>,
        context: &Context,
        work: impl FnOnce(&Call) -> Result<T> + Send + 'static,
    ) -> Result<Result<T>, ErrorData> {
        let cancelled = context.ct.child_token();
        let mut task = Task::new(cancelled.clone());
        task.caller = context.meta.get(CALLER).and_then(|name| Some(clip(name.as_str()?, 200).to_owned()));
        let _cancel_on_drop = cancelled.drop_guard();
        let settings = self.settings.clone();
        let own_changes = self.own_changes.clone();
        let worker = task.clone();
        let mut running = tokio::task::spawn_blocking(move || work(&settings.call(&sandbox, &worker, &own_changes)));
        let mut reported = 0;
        let outcome = loop {
            let Some(token) = context.meta.get_progress_token() else { break running.await };
            if let Ok(outcome) = tokio::time::timeout(PROGRESS_EVERY, &mut running).await {
                break outcome;
            } else if task.entries() > reported {
                reported = task.entries();
                let progress = ProgressNotificationParam::new(token, reported as f64);
                // A client that has gone cancels the call by itself.
                let _ = context.peer.notify_progress(progress.with_message(format!("{reported} entries"))).await;
            }
        };
        outcome.map_err(|_| ErrorData::internal_error("the tool panicked", None))
    }
}

fn protocol_error(error: Error) -> ErrorData {
    match error {
        Error::NotFound(_) => ErrorData::resource_not_found(error.to_string(), None),
        Error::Denied(_) | Error::Refused(_) | Error::NotText(_) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}

#[expect(deprecated, reason = "clients before 2026-07-28 set a log level")]
impl ServerHandler for FsServer {
    fn get_info(&self) -> ServerConfig {
        // It has no prompts and sends no log messages, but some clients ask for both regardless.
        let offers = ServerCapabilities::builder().enable_logging().enable_completions().enable_prompts();
        ServerConfig::new(offers.enable_resources().enable_tools().build())
            .with_server_info(Implementation::new(crate::host::SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.settings.tools.iter().find(|spec| spec.tool.name == name).map(|spec| spec.tool.clone())
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        let listed = self.settings.tools.iter().filter(|spec| spec.listed);
        Ok(ListToolsResult::with_all_items(listed.map(|spec| spec.tool.clone()).collect()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let Some(index) = self.settings.tools.iter().position(|spec| spec.tool.name == request.name) else {
            let hint = if self.settings.read_only { " (this server is read-only)" } else { "" };
            return Err(ErrorData::invalid_params(format!("Unknown tool: {}{hint}", request.name), None));
        };
        let sandbox = match self.roots.sandbox(&self.settings, &context, request.input_responses.as_ref()).await {
            Ok(sandbox) => sandbox,
            Err(question) => return Ok((*question).into()),
        };
        let _turn = Some(self.turn.lock().await).filter(|_| self.settings.tools[index].effect != Effect::Reads);
        let settings = self.settings.clone();
        let arguments = request.arguments.unwrap_or_default();
        // One bounded read from a local disk takes less time than handing it to another thread.
        let is_brief = request.name == "read_text_file"
            && !arguments.contains_key("startLine")
            && settings.reply_bytes <= MAX_BRIEF_BYTES
            && sandbox.roots.iter().all(|root| root.is_local);
        let work = move |call: &Call| (settings.tools[index].run)(call, arguments);
        let result = match is_brief {
            true => work(&self.call(&sandbox, &Task::default())),
            false => self.run(sandbox, &context, work).await?,
        };
        Ok(result.unwrap_or_else(|error| crate::reply::failure(&error, self.settings.reply_bytes)).into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        // A listing cannot ask a question, so in the stateless era it covers the server's own folders.
        let sandbox =
            self.roots.sandbox(&self.settings, &context, None).await.unwrap_or_else(|_| self.settings.sandbox.clone());
        let cursor = page.and_then(|page| page.cursor);
        self.run(sandbox, &context, move |call| crate::resources::list(call, cursor.as_deref()))
            .await?
            .map_err(protocol_error)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let template =
            ResourceTemplate::new("file://{+path}", "file").with_description("A file or folder, by its absolute path");
        Ok(ListResourceTemplatesResult::with_all_items(vec![template]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let sandbox = match self.roots.sandbox(&self.settings, &context, request.input_responses.as_ref()).await {
            Ok(sandbox) => sandbox,
            Err(question) => return Ok((*question).into()),
        };
        let uri = request.uri.clone();
        match self.run(sandbox, &context, move |call| tools::read::resource(call, &uri)).await? {
            Ok(contents) => Ok(ReadResourceResult::new(contents).into()),
            Err(error) => {
                Err(ErrorData { data: Some(serde_json::json!({"uri": request.uri})), ..protocol_error(error) })
            }
        }
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Result<CompleteResult, ErrorData> {
        let sandbox = self.roots.sandbox(&self.settings, &context, None).await;
        let sandbox = sandbox.unwrap_or_else(|_| self.settings.sandbox.clone());
        let paths = self.run(sandbox, &context, move |call| crate::resources::complete(call, &request.argument.value));
        let completion = CompletionInfo::new(paths.await?.unwrap_or_default());
        Ok(CompleteResult::new(completion.unwrap_or_default()))
    }

    async fn set_level(&self, _: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.changed();
    }
}
