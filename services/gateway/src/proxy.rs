//! Every server as one MCP server, as far as one caller may see it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use mcp_core::rmcp::model::*;
use mcp_core::rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};
use mcp_core::{ClientError, Limits, Server};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::caller::Caller;
use crate::extension;
use crate::gate::{Errand, Gateway, Rights, upstream_error};
use crate::policy::Tier;
use crate::relay::Passage;

/// A server that takes longer to list something is left out of that answer.
const LIST_WAIT: Duration = Duration::from_secs(5);
const RESOURCES_PER_PAGE: usize = 1000;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Reply<T> = Result<T, ErrorData>;

#[derive(Clone)]
pub struct Proxy {
    gateway: Arc<Gateway>,
    caller: Caller,
    closed: CancellationToken,
    _on_close: Arc<DropGuard>,
}

pub fn server(gateway: &Arc<Gateway>, caller: &Caller) -> Server<Proxy> {
    let gateway = gateway.clone();
    let caller = caller.clone();
    let mut limits = Limits::default();
    limits.deadline = Duration::from_secs(3600);
    limits.sessions = 4096;
    limits.backlog = gateway.backlog(&caller);
    let make = move || {
        let closed = CancellationToken::new();
        Proxy {
            gateway: gateway.clone(),
            caller: caller.clone(),
            _on_close: closed.clone().drop_guard().into(),
            closed,
        }
    };
    Server::per_connection(make).limits(limits)
}

impl Proxy {
    fn servers(&self, rights: &Rights, allowed: fn(&Tier, &str) -> bool) -> Vec<String> {
        let up = self.gateway.hub.status().into_iter().filter(|server| server.info.is_some());
        up.map(|server| server.name).filter(|name| allowed(rights.tier(), name)).collect()
    }

    /// Asks the permitted servers at once. Each item comes with its server.
    async fn gather<T, F: Future<Output = Result<Vec<T>, ClientError>>>(
        &self,
        allowed: fn(&Tier, &str) -> bool,
        list: impl Fn(String) -> F,
    ) -> Reply<Vec<(String, T)>> {
        let servers = self.servers(&self.gateway.rights(&self.caller)?, allowed);
        let lists = join_all(servers.iter().map(|server| tokio::time::timeout(LIST_WAIT, list(server.clone())))).await;
        let items = |(server, list): (String, Result<Result<Vec<T>, _>, _>)| {
            list.into_iter().flatten().flatten().map(move |item| (server.clone(), item))
        };
        Ok(servers.into_iter().zip(lists).flat_map(items).collect())
    }

    /// Each prompt with its server and the name under which it is listed.
    async fn prompts(&self) -> Reply<Vec<(String, String, Prompt)>> {
        let all = self.gather(Tier::allows_prompts, async |server| self.gateway.hub.prompts(&server).await).await?;
        let listed = |(server, prompt): &(String, Prompt)| {
            let is_shared = all.iter().filter(|(_, other)| other.name == prompt.name).count() > 1;
            (
                server.clone(),
                if is_shared { format!("{server}__{}", prompt.name) } else { prompt.name.clone() },
                prompt.clone(),
            )
        };
        Ok(all.iter().map(listed).collect())
    }

    /// Those of the servers that the caller can use.
    fn instructions(&self) -> Option<String> {
        let hub = &self.gateway.hub;
        let servers = hub.status().into_iter();
        let told: Vec<_> =
            servers.filter_map(|server| Some((server.info?.instructions.clone()?, server.name))).collect();
        told.first()?;
        let rights = self.gateway.rights(&self.caller).ok()?;
        let tier = rights.tier();
        let tools = hub.tools();
        let is_usable = |server: &str| {
            tier.allows_resources(server)
                || tier.allows_prompts(server)
                || tools.iter().any(|tool| tool.server == server && tier.allows_tool(tool))
        };
        let parts: Vec<_> = told
            .iter()
            .filter(|(_, server)| is_usable(server))
            .map(|(text, server)| format!("# {server}\n{text}"))
            .collect();
        Some(parts.join("\n\n")).filter(|text| !text.is_empty())
    }

    /// A URI does not name its server, so the permitted ones are asked, and the first that has it answers.
    async fn read(self, uri: String, errand: Errand) -> Reply<ReadResourceResult> {
        let permitted =
            |rights: &Rights| Some(self.servers(rights, Tier::allows_resources)).filter(|servers| !servers.is_empty());
        let (servers, _, mut entry) = self.gateway.admit(&self.caller, "resource", &uri, permitted).await?;
        let hub = self.gateway.hub.tagged(errand.tag, errand.meta);
        let mut reads: FuturesUnordered<_> = servers.iter().map(|server| hub.read_resource(server, &uri)).collect();
        let mut errors = Vec::new();
        while let Some(outcome) = reads.next().await {
            match outcome {
                Ok(result) => {
                    entry.outcome = "ok";
                    return Ok(result);
                }
                Err(error) => errors.push(upstream_error(error)),
            }
        }
        entry.outcome = "error";
        // The server that has the resource is likely to be the one with more to say than that it has not.
        let disowning = [ErrorCode::RESOURCE_NOT_FOUND, ErrorCode::INVALID_PARAMS];
        errors.retain(|error| error.code != ErrorCode::METHOD_NOT_FOUND);
        let error = errors.into_iter().min_by_key(|error| disowning.contains(&error.code));
        Err(error.unwrap_or_else(|| {
            ErrorData::resource_not_found("Resource not found", Some(serde_json::json!({"uri": uri})))
        }))
    }

    async fn prompt(self, request: GetPromptRequestParams, errand: Errand) -> Reply<GetPromptResult> {
        let found = self.prompts().await?.into_iter().find(|(_, name, _)| *name == request.name);
        let ((server, _, prompt), _, mut entry) =
            self.gateway.admit(&self.caller, "prompt", &request.name, |_| found).await?;
        let hub = self.gateway.hub.tagged(errand.tag, errand.meta);
        let result = hub.get_prompt(&server, &prompt.name, request.arguments.unwrap_or_default()).await;
        entry.outcome = if result.is_ok() { "ok" } else { "error" };
        result.map_err(upstream_error)
    }

    /// Goes on with the request that has this `state`, if the caller may still make any.
    fn resume<T: 'static>(&self, state: &str, answers: Option<InputResponses>) -> Reply<Passage<T>> {
        self.gateway.rights(&self.caller)?;
        self.gateway.relay.resume(&self.caller, state, answers)
    }
}

/// The caller's `_meta` goes along, but for what belongs to its own connection.
fn errand(tag: u64, context: &Context) -> Errand {
    let mut meta = context.meta.0.0.clone();
    meta.retain(|key, _| key != "progressToken" && !key.starts_with("io.modelcontextprotocol/"));
    Errand { tag, meta }
}

impl ServerHandler for Proxy {
    fn get_info(&self) -> ServerConfig {
        let changing = serde_json::json!({"listChanged": true});
        let capabilities =
            serde_json::from_value(serde_json::json!({"tools": changing, "resources": changing, "prompts": changing}));
        let mut capabilities = capabilities.unwrap_or_default();
        mcp_core::extension::declare(&mut capabilities);
        let mut info =
            ServerConfig::new(capabilities).with_server_info(Implementation::new("gateway", env!("CARGO_PKG_VERSION")));
        info.instructions = self.instructions();
        info
    }

    /// Arguments are for the tool's own server to judge, after the gateway has counted and logged the call.
    fn get_tool(&self, _: &str) -> Option<Tool> {
        Some(Tool::new("any", "", Arc::default()))
    }

    async fn list_tools(&self, _: Page, _: Context) -> Reply<ListToolsResult> {
        let rights = self.gateway.rights(&self.caller)?;
        Ok(ListToolsResult::with_all_items(extension::listed(&self.gateway, &rights, self.gateway.hub.tools())))
    }

    async fn on_custom_request(&self, request: CustomRequest, _: Context) -> Reply<CustomResult> {
        use mcp_core::extension::{Request, answer};
        let Self { gateway, caller, .. } = self;
        match Request::try_from(&request)? {
            Request::Tools => {
                let tools = extension::listed(gateway, &gateway.rights(caller)?, gateway.hub.plain_tools());
                answer(ListToolsResult::with_all_items(tools))
            }
            Request::Context(wanted) => answer(extension::context(gateway, caller, wanted).await?),
            Request::Preview(wanted) => answer(extension::preview(gateway, caller, wanted).await?),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        }
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Reply<CallToolResponse> {
        let passage = match &request.request_state {
            Some(state) => self.resume(state, request.input_responses)?,
            None => self.gateway.relay.begin(&self.caller, |tag, steps| {
                let Self { gateway, caller, .. } = self.clone();
                let errand = errand(tag, &context);
                // A client that reads slowly misses some steps.
                let progress = move |step| drop(steps.try_send(step));
                async move {
                    gateway.call(&caller, &request.name, request.arguments.unwrap_or_default(), errand, progress).await
                }
            }),
        };
        passage.run(&context).await
    }

    async fn list_resources(&self, page: Page, _: Context) -> Reply<ListResourcesResult> {
        let start = page
            .and_then(|page| page.cursor)
            .map_or(Ok(0), |cursor| cursor.parse())
            .map_err(|_| ErrorData::invalid_params("unknown cursor", None))?;
        let all = self.gather(Tier::allows_resources, async |server| self.gateway.hub.resources(&server).await).await?;
        let next =
            (all.len().saturating_sub(start) > RESOURCES_PER_PAGE).then(|| (start + RESOURCES_PER_PAGE).to_string());
        let mut list = ListResourcesResult::with_all_items(
            all.into_iter().skip(start).take(RESOURCES_PER_PAGE).map(|(_, resource)| resource).collect(),
        );
        list.next_cursor = next;
        Ok(list)
    }

    async fn list_resource_templates(&self, _: Page, _: Context) -> Reply<ListResourceTemplatesResult> {
        let all = self
            .gather(Tier::allows_resources, async |server| self.gateway.hub.resource_templates(&server).await)
            .await?;
        Ok(ListResourceTemplatesResult::with_all_items(all.into_iter().map(|(_, template)| template).collect()))
    }

    async fn read_resource(&self, request: ReadResourceRequestParams, context: Context) -> Reply<ReadResourceResponse> {
        let passage = match &request.request_state {
            Some(state) => self.resume(state, request.input_responses)?,
            None => {
                self.gateway.relay.begin(&self.caller, |tag, _| self.clone().read(request.uri, errand(tag, &context)))
            }
        };
        passage.run(&context).await
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Reply<ListPromptsResult> {
        let renamed = |(_, name, mut prompt): (_, _, Prompt)| {
            prompt.name = name;
            prompt
        };
        Ok(ListPromptsResult::with_all_items(self.prompts().await?.into_iter().map(renamed).collect()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: Context) -> Reply<GetPromptResponse> {
        let passage = match &request.request_state {
            Some(state) => self.resume(state, request.input_responses)?,
            None => {
                self.gateway.relay.begin(&self.caller, |tag, _| self.clone().prompt(request, errand(tag, &context)))
            }
        };
        passage.run(&context).await
    }

    async fn on_initialized(&self, NotificationContext { peer, .. }: NotificationContext<RoleServer>) {
        let mut changes = self.gateway.changes.subscribe();
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async move {
            while changes.changed().await.is_ok() {
                let _ = tokio::join!(
                    peer.notify_tool_list_changed(),
                    peer.notify_resource_list_changed(),
                    peer.notify_prompt_list_changed()
                );
            }
        }));
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Reply<()> {
        let mut changes = self.gateway.changes.subscribe();
        let sink = context.sink();
        while tokio::select! { () = context.cancelled() => false, changed = changes.changed() => changed.is_ok() } {
            // The sink refuses a kind that the client did not ask for.
            let _ = tokio::join!(
                sink.notify_tool_list_changed(),
                sink.notify_resource_list_changed(),
                sink.notify_prompt_list_changed()
            );
        }
        Ok(())
    }
}
