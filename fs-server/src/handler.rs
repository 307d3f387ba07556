//! The MCP side: requests in, blocking work on another thread, progress and results out.

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

use mcp_core::extension;
use mcp_core::rmcp::model::*;
use mcp_core::rmcp::service::{NotificationContext, RequestContext};
use mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};

use plumbing::text::clip;

use crate::call::Call;
use crate::confinement::Confinement;
use crate::error::{Error, Result};
use crate::roots::ClientRoots;
use crate::settings::Settings;
use crate::task::Task;
use crate::tools::{self, Effect, ToolSet};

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

    /// From now on, the unsaved text in `editor` counts as its file's. Only the first editor is taken.
    #[doc(hidden)]
    pub fn set_editor(&self, editor: Arc<dyn crate::Editor>) {
        self.settings.buffers.editor.get_or_init(|| editor);
    }

    pub(crate) fn call<'a>(&'a self, confinement: &'a Confinement, task: &'a Task) -> Call<'a> {
        self.settings.call(confinement, task, &self.own_changes)
    }

    /// A server for any transport. HTTP is stateless unless client roots count, which need sessions.
    pub fn into_server(self) -> mcp_core::Server<Self> {
        let sessions = self.settings.uses_client_roots;
        mcp_core::Server::per_connection(move || self.clone()).sessions(sessions)
    }

    fn tool_index(&self, name: &str) -> Result<usize, ErrorData> {
        let hint = if self.settings.read_only { " (this server is read-only)" } else { "" };
        let unknown = || ErrorData::invalid_params(format!("Unknown tool: {name}{hint}"), None);
        self.settings.tools.position(name).ok_or_else(unknown)
    }

    /// Answers a request of the extension, or first asks for the client's roots.
    async fn answer<T: serde::Serialize + Send + 'static>(
        &self,
        context: &Context,
        answers: Option<InputResponses>,
        work: impl FnOnce(&Call) -> Result<T> + Send + 'static,
    ) -> Result<CustomResult, ErrorData> {
        match self.roots.confinement(&self.settings, context, answers.as_ref()).await {
            Ok(confinement) => extension::answer(self.run(confinement, context, work).await?.map_err(protocol_error)?),
            Err(question) => extension::answer(question),
        }
    }

    /// Runs `work` off the async threads, and reports its progress. Dropping the future cancels it.
    async fn run<T: Send + 'static>(
        &self,
        confinement: Arc<Confinement>,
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
        let mut running =
            tokio::task::spawn_blocking(move || work(&settings.call(&confinement, &worker, &own_changes)));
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
        let mut offers = offers.enable_resources().enable_tools().build();
        extension::declare(&mut offers);
        ServerConfig::new(offers)
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.settings.tools.get(name).map(|spec| spec.tool.clone())
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.settings.tools.listed(self.settings.listed)))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let index = self.tool_index(&request.name)?;
        let confinement = match self.roots.confinement(&self.settings, &context, request.input_responses.as_ref()).await
        {
            Ok(confinement) => confinement,
            Err(question) => return Ok((*question).into()),
        };
        let _turn = Some(self.turn.lock().await).filter(|_| self.settings.tools.at(index).effect != Effect::Reads);
        let settings = self.settings.clone();
        let arguments = request.arguments.unwrap_or_default();
        // One bounded read from a local disk takes less time than handing it to another thread.
        let is_brief = request.name == "read_text_file"
            && !arguments.contains_key("startLine")
            && settings.buffers.editor.get().is_none()
            && settings.reply_bytes <= MAX_BRIEF_BYTES
            && confinement.roots.iter().all(|root| root.is_local);
        let work = move |call: &Call| (settings.tools.at(index).run)(call, arguments);
        let result = match is_brief {
            true => work(&self.call(&confinement, &Task::default())),
            false => self.run(confinement, &context, work).await?,
        };
        Ok(result.unwrap_or_else(|error| crate::reply::failure(&error, self.settings.reply_bytes)).into())
    }

    async fn on_custom_request(&self, request: CustomRequest, context: Context) -> Result<CustomResult, ErrorData> {
        let answers = request.params.as_ref().and_then(|params| params.get("inputResponses"));
        let answers = answers.and_then(|answers| serde_json::from_value(answers.clone()).ok());
        let settings = self.settings.clone();
        match extension::Request::try_from(&request)? {
            extension::Request::Tools => {
                extension::answer(ListToolsResult::with_all_items(settings.tools.listed(ToolSet::Plain)))
            }
            extension::Request::Context(wanted) => {
                let reveals = move |tool: &str| settings.tools.get(tool)?.hints.reveals;
                self.answer(&context, answers, move |call| crate::context::answer(call, &wanted, reveals)).await
            }
            extension::Request::Preview(wanted) => {
                let index = self.tool_index(&wanted.name)?;
                let preview = move |call: &Call| Ok(tools::preview::of(call, settings.tools.at(index), wanted));
                self.answer(&context, answers, preview).await
            }
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        }
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        // A listing cannot ask a question, so in the stateless era it covers the server's own folders.
        let confinement = self
            .roots
            .confinement(&self.settings, &context, None)
            .await
            .unwrap_or_else(|_| self.settings.confinement.clone());
        let cursor = page.and_then(|page| page.cursor);
        self.run(confinement, &context, move |call| crate::resources::list(call, cursor.as_deref()))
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
        let confinement = match self.roots.confinement(&self.settings, &context, request.input_responses.as_ref()).await
        {
            Ok(confinement) => confinement,
            Err(question) => return Ok((*question).into()),
        };
        let uri = request.uri.clone();
        match self.run(confinement, &context, move |call| tools::read::resource(call, &uri)).await? {
            Ok(contents) => Ok(ReadResourceResult::new(contents).into()),
            Err(error) => {
                Err(ErrorData { data: Some(serde_json::json!({"uri": request.uri})), ..protocol_error(error) })
            }
        }
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Result<CompleteResult, ErrorData> {
        let confinement = self.roots.confinement(&self.settings, &context, None).await;
        let confinement = confinement.unwrap_or_else(|_| self.settings.confinement.clone());
        let paths =
            self.run(confinement, &context, move |call| crate::resources::complete(call, &request.argument.value));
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
