//! `serve`: agents as an MCP server. A caller picks among the operator's models and servers, by name only.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_host::{Agent, CancellationToken, Conversation, Event, Host, Outcome, StopReason, Workspace};
use mcp_core::Server;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::{CallToolResult, ProgressNotificationParam};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{self, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use store::jobs::{Job, Jobs};
use tokio_util::task::AbortOnDropHandle;

use crate::front;
use crate::terminal::{Status, brief};

const MAX_AGENTS: usize = 256;
const MAX_RUNNING: usize = 32;
const IDLE: Duration = Duration::from_secs(3600);
/// Within the deadline of a request. A run that takes longer goes on, and the reply says so.
const MAX_WAIT: Duration = Duration::from_secs(270);

type Reply = Result<CallToolResult, String>;

/// Whether a status empties the log into its `log_buffer`.
#[derive(PartialEq)]
enum Log {
    Take,
    Leave,
}

struct Slot {
    agent: Agent,
    max_steps: usize,
    conversation: Arc<tokio::sync::Mutex<Conversation>>,
    latest_job: Mutex<Option<String>>,
    last_used: Mutex<Instant>,
}

struct Shared {
    host: Host,
    status: Status,
    workspace: Workspace,
    sessions: agent_host::Sessions,
    jobs: Jobs,
    agents: Mutex<HashMap<String, Arc<Slot>>>,
}

#[derive(Clone)]
struct Agents(Arc<Shared>);

#[derive(Deserialize, JsonSchema)]
struct Initialize {
    /// A model's name in the operator's settings. Leave out for the default
    model: Option<String>,
    /// The names of the servers whose tools it may use. Leave out for all
    servers: Option<Vec<String>>,
    max_steps: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// The handle from agent_initialize
    agent: String,
    /// The task
    prompt: String,
    /// Wait for the result instead of returning at once
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Handle {
    /// The handle from agent_initialize
    agent: String,
}

impl Slot {
    async fn work(&self, conversation: &mut Conversation, prompt: String, job: Job) -> Result<(), String> {
        let detail = Mutex::new(json!({"current_step": 0, "prompt_tokens": 0, "completion_tokens": 0}));
        let update = |change: &dyn Fn(&mut Value)| {
            let mut detail = detail.lock();
            change(&mut detail);
            job.set_detail(&detail).map_err(|error| error.to_string())
        };
        let add = |total: &mut Value, more: u64| *total = total.as_u64().unwrap_or(0).saturating_add(more).into();
        let events = |event| match event {
            Event::Asking { step, .. } => drop(update(&|detail| detail["current_step"] = step.into())),
            Event::Used(usage) => drop(update(&|detail| {
                add(&mut detail["prompt_tokens"], usage.prompt_tokens);
                add(&mut detail["completion_tokens"], usage.completion_tokens);
            })),
            Event::ToolCall { name, arguments, .. } => job.log(&format!("call {name} {}", Value::from(arguments))),
            Event::ToolResult { is_error, text, .. } => {
                job.log(&format!("{} {}", if is_error { "error" } else { "result" }, brief(&text, 200)))
            }
            Event::InvalidCall { reason: text, .. } | Event::Notice { text, .. } => job.log(&text),
            _ => {}
        };
        let Outcome { answer, stop_reason, error, changes, sources, not_found, not_done, .. } =
            self.agent.run(conversation, prompt, &events, &job.stop).await;
        update(&|detail| {
            detail["result"] = answer.as_str().into();
            detail["changes"] = json!(changes);
            (detail["sources"], detail["not_found"], detail["not_done"]) =
                (json!(sources), json!(not_found), json!(not_done));
            detail["session"] = json!(conversation.id());
        })?;
        if stop_reason == StopReason::Answered { Ok(()) } else { Err(error.unwrap_or_default()) }
    }
}

impl Agents {
    fn slot(&self, handle: &str) -> Result<Arc<Slot>, String> {
        let slot = self
            .0
            .agents
            .lock()
            .get(handle)
            .cloned()
            .ok_or("There is no agent with that handle. Call agent_initialize.")?;
        *slot.last_used.lock() = Instant::now();
        Ok(slot)
    }

    fn status(&self, slot: &Slot, log: Log) -> Reply {
        let mut status = json!({
            "state": "idle", "current_step": 0, "max_steps": slot.max_steps, "prompt_tokens": 0, "completion_tokens": 0,
            "log_buffer": [], "result": null, "changes": [], "error": null, "session": null,
        });
        if let Some(id) = &*slot.latest_job.lock() {
            let record = self.0.jobs.get(id).map_err(|error| error.to_string())?;
            record.detail.as_object().into_iter().flatten().for_each(|(key, value)| status[key] = value.clone());
            status["state"] = json!(record.state);
            status["error"] = json!(record.error);
            if log == Log::Take {
                status["log_buffer"] = self.0.jobs.log(id, true).map_err(|error| error.to_string())?.into();
            }
        }
        Ok(CallToolResult::structured(status))
    }
}

#[tool_router]
impl Agents {
    /// Make an agent, and get the handle that the other tools take.
    #[tool(annotations(read_only_hint = false, destructive_hint = false, open_world_hint = false))]
    async fn agent_initialize(&self, Parameters(wanted): Parameters<Initialize>) -> Reply {
        let Shared { host, status, workspace, agents, .. } = &*self.0;
        let known: Vec<_> = workspace.hub().status().into_iter().map(|server| server.name).collect();
        let servers = wanted.servers.unwrap_or_else(|| known.clone());
        if servers.iter().any(|name| !known.contains(name)) {
            return Err(format!("There is no server of that name. The servers are: {known:?}"));
        }
        let max_steps = wanted.max_steps.unwrap_or(usize::MAX).clamp(1, host.settings().max_steps());
        let builder = host.agent(workspace, wanted.model.as_deref().filter(|name| !name.is_empty())).await;
        status.hide();
        let agent = builder.map_err(|error| error.to_string())?.servers(servers.clone()).max_steps(max_steps).build();
        let conversation = self.0.sessions.start(workspace.folder());
        let mut agents = agents.lock();
        agents.retain(|_, slot| slot.last_used.lock().elapsed() < IDLE || slot.conversation.try_lock().is_err());
        if agents.len() >= MAX_AGENTS {
            let idle = agents.iter().filter(|(_, slot)| slot.conversation.try_lock().is_ok());
            let oldest = idle.min_by_key(|(_, slot)| *slot.last_used.lock()).map(|(handle, _)| handle.clone());
            oldest.and_then(|handle| agents.remove(&handle));
        }
        let handle = uuid::Uuid::new_v4().simple().to_string();
        agents.insert(
            handle.clone(),
            Arc::new(Slot {
                agent,
                max_steps,
                conversation: Arc::new(conversation.into()),
                latest_job: Mutex::default(),
                last_used: Mutex::new(Instant::now()),
            }),
        );
        Ok(CallToolResult::structured(json!({"agent": handle, "servers": servers, "max_steps": max_steps})))
    }

    /// Give an agent a task. It does one at a time, and remembers its earlier ones.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true))]
    async fn agent_run(
        &self,
        Parameters(Run { agent, prompt, wait }): Parameters<Run>,
        context: RequestContext<RoleServer>,
    ) -> Reply {
        let slot = self.slot(&agent)?;
        let jobs = &self.0.jobs;
        if prompt.trim().is_empty() {
            return Err("prompt is empty.".into());
        }
        let busy = |_| "This agent is already running a task. Wait for it, or call agent_terminate.";
        let mut conversation = slot.conversation.clone().try_lock_owned().map_err(busy)?;
        let worker = slot.clone();
        // A caller who cancels its wait cancels the task.
        let abandoned = CancellationToken::new();
        let waiting = abandoned.clone().drop_guard();
        let work = async move |job: Job| {
            let stop = job.stop.clone();
            let _watching = AbortOnDropHandle::new(tokio::spawn(async move {
                abandoned.cancelled().await;
                stop.cancel();
            }));
            worker.work(&mut conversation, prompt, job).await
        };
        let id = jobs.start(json!({}), work).map_err(|error| error.to_string())?;
        *slot.latest_job.lock() = Some(id.clone());
        let start = Instant::now();
        while wait == Some(true) && start.elapsed() < MAX_WAIT {
            if let Some(token) = context.meta.get_progress_token() {
                let last = jobs.log(&id, false).unwrap_or_default().pop().unwrap_or_else(|| "thinking".into());
                let _ = context
                    .peer
                    .notify_progress(
                        ProgressNotificationParam::new(token, start.elapsed().as_secs_f64()).with_message(last),
                    )
                    .await;
            }
            if !jobs.wait(&id, Duration::from_millis(500)).await.map_err(|error| error.to_string())?.is_running() {
                break;
            }
        }
        waiting.disarm();
        self.status(&slot, if wait == Some(true) { Log::Take } else { Log::Leave })
    }

    /// Get an agent's state, its log since the last look, and its result once it is done.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn agent_status(&self, Parameters(Handle { agent }): Parameters<Handle>) -> Reply {
        self.status(&*self.slot(&agent)?, Log::Take)
    }

    /// Stop an agent's task now.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn agent_terminate(&self, Parameters(Handle { agent }): Parameters<Handle>) -> Reply {
        let slot = self.slot(&agent)?;
        let latest = slot.latest_job.lock().clone();
        if let Some(id) = latest {
            self.0.jobs.stop(&id).await.map_err(|error| error.to_string())?;
        }
        self.status(&slot, Log::Leave)
    }
}

#[tool_handler(name = "agent-host")]
impl ServerHandler for Agents {}

pub async fn serve(host: Host, status: &Status, address: Option<&str>) -> anyhow::Result<u8> {
    let shared = Arc::new(Shared {
        workspace: host.workspace(&front::here()?).await?,
        sessions: host.sessions()?,
        host,
        status: status.clone(),
        jobs: Jobs::open(None, MAX_RUNNING)?,
        agents: Mutex::default(),
    });
    let served = Server::new(Agents(shared.clone())).run(address).await;
    shared.workspace.close().await;
    Ok(served.map(|()| 0)?)
}
