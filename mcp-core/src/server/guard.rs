//! Wraps a handler: every request gets a deadline, cancellation and a reply, and tools get checked arguments.

use parking_lot::RwLock;
use std::borrow::Cow;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tool_schema::Checker;

use super::Limits;

/// How far a tool is looked for in the list of a handler that has no `get_tool`.
const MAX_LIST_PAGES: usize = 100;
/// Compiled schemas kept; a server whose tools keep changing starts afresh beyond it.
const MAX_CHECKERS: usize = 4096;

type Context = RequestContext<RoleServer>;
type Compiled = (Arc<JsonObject>, Arc<Checker>);

/// What all connections of one server share.
pub(super) struct Shared {
    pub limits: Limits,
    pub calls: Semaphore,
    listeners: Semaphore,
    portable_schemas: bool,
    checkers: RwLock<HashMap<String, Compiled>>,
}

impl Shared {
    pub fn new(mut limits: Limits, portable_schemas: bool) -> Self {
        limits.calls = limits.calls.min(Semaphore::MAX_PERMITS);
        Self {
            calls: Semaphore::new(limits.calls),
            listeners: Semaphore::new(limits.sessions.min(Semaphore::MAX_PERMITS)),
            limits,
            portable_schemas,
            checkers: RwLock::default(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.calls.available_permits() == self.limits.calls
    }

    fn checker(&self, tool: &Tool) -> Arc<Checker> {
        if let Some((schema, checker)) = self.checkers.read().get(&*tool.name)
            && (Arc::ptr_eq(schema, &tool.input_schema) || *schema == tool.input_schema)
        {
            return checker.clone();
        }
        let checker = Arc::new(Checker::new(&tool.input_schema));
        let mut checkers = self.checkers.write();
        if checkers.len() >= MAX_CHECKERS {
            checkers.clear();
        }
        checkers.insert(tool.name.to_string(), (tool.input_schema.clone(), checker.clone()));
        checker
    }
}

pub(super) struct Guarded<H> {
    pub inner: Arc<H>,
    pub shared: Arc<Shared>,
}

async fn without_panic<T>(work: impl Future<Output = Result<T, ErrorData>>) -> Result<T, ErrorData> {
    // The panic's text may hold anything, so it goes to stderr through the hook and not to the client.
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(ErrorData::internal_error("the handler panicked", None)))
}

impl<H: ServerHandler> Guarded<H> {
    async fn guard<T>(
        &self,
        cancelled: CancellationToken,
        work: impl Future<Output = Result<T, ErrorData>>,
    ) -> Result<T, ErrorData> {
        let Limits { calls, deadline, .. } = self.shared.limits;
        let Ok(_slot) = self.shared.calls.try_acquire() else {
            return Err(ErrorData::internal_error(format!("the server is busy with {calls} requests; retry"), None));
        };
        // The timer is made only if the work has to wait, which most calls never do.
        let overdue = async { tokio::time::sleep(deadline).await };
        tokio::select! {
            biased;
            result = without_panic(work) => result,
            () = cancelled.cancelled() => Err(ErrorData::internal_error("the request was cancelled", None)),
            () = overdue => {
                cancelled.cancel();
                Err(ErrorData::internal_error(format!("the request passed its deadline of {deadline:?}"), None))
            }
        }
    }

    async fn find_tool(&self, name: &str, context: &Context) -> Option<Tool> {
        if let Some(tool) = self.inner.get_tool(name) {
            return Some(tool);
        }
        let mut params = None;
        for _ in 0..MAX_LIST_PAGES {
            let page = Box::pin(self.inner.list_tools(params, context.clone())).await.ok()?;
            if let Some(tool) = page.tools.into_iter().find(|tool| tool.name == name) {
                return Some(tool);
            }
            params = Some(PaginatedRequestParams::default().with_cursor(Some(page.next_cursor?)));
        }
        None
    }

    async fn checked_call(
        &self,
        mut call: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(tool) = self.find_tool(&call.name, &context).await {
            let checker = self.shared.checker(&tool);
            let mut arguments = call.arguments.take().unwrap_or_default();
            // Some clients cannot send an empty object, and make up a member.
            let reads_only = tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true));
            if reads_only && checker.takes_nothing() {
                arguments.clear();
            }
            match checker.check(arguments) {
                Ok(arguments) => call.arguments = Some(arguments),
                // The specification wants this as a tool error, which the model sees and can correct.
                Err(error) => {
                    let text = format!("Invalid arguments for {}: {error}", call.name);
                    return Ok(CallToolResult::error(vec![ContentBlock::text(text)]).into());
                }
            }
        }
        self.inner.call_tool(call, context).await
    }
}

macro_rules! guarded {
    ($($method:ident($($params:ident: $type:ty)?) -> $result:ty;)*) => {$(
        async fn $method(&self, $($params: $type,)? context: Context) -> Result<$result, ErrorData> {
            // Boxed, since rmcp's one future for all methods is as large as the largest of them.
            Box::pin(self.guard(context.ct.clone(), async { self.inner.$method($($params,)? context).await })).await
        }
    )*};
}

macro_rules! forwarded {
    ($($method:ident($($params:ident: $type:ty)?);)*) => {$(
        async fn $method(&self, $($params: $type,)? context: NotificationContext<RoleServer>) {
            self.inner.$method($($params,)? context).await;
        }
    )*};
}

#[expect(deprecated, reason = "clients before 2026-07-28 use these methods")]
impl<H: ServerHandler> ServerHandler for Guarded<H> {
    guarded! {
        ping() -> ();
        initialize(params: InitializeRequestParams) -> InitializeResult;
        discover() -> DiscoverResult;
        complete(params: CompleteRequestParams) -> CompleteResult;
        set_level(params: SetLevelRequestParams) -> ();
        get_prompt(params: GetPromptRequestParams) -> GetPromptResponse;
        list_prompts(params: Option<PaginatedRequestParams>) -> ListPromptsResult;
        list_resources(params: Option<PaginatedRequestParams>) -> ListResourcesResult;
        list_resource_templates(params: Option<PaginatedRequestParams>) -> ListResourceTemplatesResult;
        subscribe(params: SubscribeRequestParams) -> ();
        unsubscribe(params: UnsubscribeRequestParams) -> ();
        on_custom_request(params: CustomRequest) -> CustomResult;
        get_task(params: GetTaskParams) -> GetTaskResult;
        update_task(params: UpdateTaskParams) -> ();
        cancel_task(params: CancelTaskParams) -> ();
        list_skills(params: Option<PaginatedRequestParams>) -> ListSkillsResult;
        get_skill(params: GetSkillRequestParams) -> GetSkillResult;
        read_resource_directory(params: ReadResourceDirectoryRequestParams) -> ListResourcesResult;
    }

    forwarded! {
        on_cancelled(params: CancelledNotificationParam);
        on_progress(params: ProgressNotificationParam);
        on_initialized();
        on_roots_list_changed();
        on_custom_notification(params: CustomNotification);
    }

    async fn call_tool(&self, call: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let response = self.guard(context.ct.clone(), Box::pin(self.checked_call(call, context))).await?;
        if let CallToolResponse::Complete(result) = &response {
            self.shared.limits.backlog.admit(result)?;
        }
        Ok(response)
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let cancelled = context.ct.clone();
        let response =
            Box::pin(self.guard(cancelled, async { self.inner.read_resource(params, context).await })).await?;
        if let ReadResourceResponse::Complete(result) = &response {
            self.shared.limits.backlog.admit(result)?;
        }
        Ok(response)
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let cancelled = context.ct.clone();
        let mut list = Box::pin(self.guard(cancelled, async { self.inner.list_tools(params, context).await })).await?;
        if self.shared.portable_schemas {
            for tool in &mut list.tools {
                tool.input_schema = Arc::new(tool_schema::portable(&tool.input_schema));
                tool.output_schema = tool.output_schema.as_deref().map(without_boolean_properties).map(Arc::new);
            }
        }
        Ok(list)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let too_many =
            |_| ErrorData::internal_error("the server has reached its limit of subscriptions; retry later", None);
        let _slot = self.shared.listeners.try_acquire().map_err(too_many)?;
        without_panic(async { self.inner.listen(context).await }).await
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.inner.accepted_subscription_filter(requested)
    }

    fn negotiate_initialize(&self, request: &InitializeRequestParams) -> Result<InitializeResult, ErrorData> {
        self.inner.negotiate_initialize(request)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.inner.supported_protocol_versions()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.inner.get_tool(name)
    }

    fn get_info(&self) -> ServerConfig {
        self.inner.get_info()
    }
}

/// Clients validate results against an output schema, so it may change only in ways that keep its meaning.
fn without_boolean_properties(schema: &JsonObject) -> JsonObject {
    let mut schema = schema.clone();
    if let Some(properties) = schema.get_mut("properties").and_then(serde_json::Value::as_object_mut) {
        properties.values_mut().filter(|value| **value == true).for_each(|value| *value = serde_json::json!({}));
    }
    schema
}

/// Makes the guarded handlers of one running server.
pub(super) struct Handlers<H> {
    pub(super) factory: Arc<dyn Fn() -> Arc<H> + Send + Sync>,
    pub(super) shared: Arc<Shared>,
}

impl<H> Handlers<H> {
    pub(super) fn make(&self) -> Guarded<H> {
        Guarded { inner: (self.factory)(), shared: self.shared.clone() }
    }
}
