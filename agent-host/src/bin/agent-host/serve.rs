//! `serve`: agents as an MCP server. A caller picks among the operator's models and servers, by name only.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use agent_host::{Agent, CancellationToken, Conversation, Event, Outcome, StopReason};
use llm_backend::Model;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::{CallToolResult, ProgressNotificationParam};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{self, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use mcp_core::{Hub, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use store::jobs::{Job, Jobs};
use tokio_util::task::AbortOnDropHandle;

use crate::settings::Settings;
use crate::terminal::{Status, brief};
use crate::{models, servers};

const MAX_AGENTS: usize = 256;
const MAX_RUNNING: usize = 32;
const IDLE: Duration = Duration::from_secs(3600);
/// Within the deadline of a request. A run that takes longer goes on, and the reply says so.
const MAX_WAIT: Duration = Duration::from_secs(270);

type Reply = Result<CallToolResult, String>;

struct Slot {
    agent: Agent,
    max_steps: usize,
    conversation: Arc<tokio::sync::Mutex<Conversation>>,
    /// The latest job, and when the agent was last used.
    latest: Mutex<(Option<String>, Instant)>,
}

struct Shared {
    settings: Settings,
    hub: Hub,
    jobs: Jobs,
    models: tokio::sync::Mutex<HashMap<Option<String>, Arc<dyn Model>>>,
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

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Slot {
    async fn work(&self, conversation: &mut Conversation, prompt: String, job: Job) -> Result<(), String> {
        let detail = Mutex::new(json!({"current_step": 0, "prompt_tokens": 0, "completion_tokens": 0}));
        let update = |change: &dyn Fn(&mut Value)| {
            let mut detail = locked(&detail);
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
        let Outcome { answer, stop_reason, error, changes, .. } =
            self.agent.run(conversation, prompt, &events, &job.stop).await;
        update(&|detail| {
            detail["result"] = answer.as_str().into();
            detail["changes"] = json!(changes);
        })?;
        if stop_reason == StopReason::Answered { Ok(()) } else { Err(error.unwrap_or_default()) }
    }
}

impl Agents {
    fn slot(&self, handle: &str) -> Result<Arc<Slot>, String> {
        let slot = locked(&self.0.agents)
            .get(handle)
            .cloned()
            .ok_or("There is no agent with that handle. Call agent_initialize.")?;
        locked(&slot.latest).1 = Instant::now();
        Ok(slot)
    }

    async fn model(&self, name: Option<String>) -> Result<Arc<dyn Model>, String> {
        let (settings, mut loaded) = (&self.0.settings, self.0.models.lock().await);
        if name.as_ref().is_some_and(|name| !settings.file.models.contains_key(name)) {
            return Err(format!(
                "There is no model of that name. Leave it out, or use one of: {:?}",
                settings.file.models.keys().collect::<Vec<_>>()
            ));
        }
        if let Some(model) = loaded.get(&name) {
            return Ok(model.clone());
        }
        let status = Status::new();
        let model = models::chat_model(settings, name.as_deref(), &status).await;
        status.hide();
        Ok(loaded.entry(name).or_insert(model.map_err(|error| format!("{error:#}"))?).clone())
    }

    fn status(&self, slot: &Slot, take_log: bool) -> Reply {
        let mut status = json!({
            "state": "idle", "current_step": 0, "max_steps": slot.max_steps, "prompt_tokens": 0, "completion_tokens": 0,
            "log_buffer": [], "result": null, "changes": [], "error": null,
        });
        if let Some(id) = &locked(&slot.latest).0 {
            let record = self.0.jobs.get(id).map_err(|error| error.to_string())?;
            record.detail.as_object().into_iter().flatten().for_each(|(key, value)| status[key] = value.clone());
            (status["state"], status["error"]) = (json!(record.state), json!(record.error));
            if take_log {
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
        let Shared { settings, hub, agents, .. } = &*self.0;
        let known: Vec<_> = hub.status().into_iter().map(|server| server.name).collect();
        let servers = wanted.servers.unwrap_or_else(|| known.clone());
        if servers.iter().any(|name| !known.contains(name)) {
            return Err(format!("There is no server of that name. The servers are: {known:?}"));
        }
        let max_steps = wanted.max_steps.unwrap_or(usize::MAX).clamp(1, settings.max_steps());
        let model = self.model(wanted.model.filter(|name| !name.is_empty())).await?;
        let agent = settings.agent(model, hub.clone()).servers(servers.clone()).max_steps(max_steps).build();
        let mut agents = locked(agents);
        agents.retain(|_, slot| locked(&slot.latest).1.elapsed() < IDLE || slot.conversation.try_lock().is_err());
        if agents.len() >= MAX_AGENTS {
            let idle = agents.iter().filter(|(_, slot)| slot.conversation.try_lock().is_ok());
            let oldest = idle.min_by_key(|(_, slot)| locked(&slot.latest).1).map(|(handle, _)| handle.clone());
            oldest.and_then(|handle| agents.remove(&handle));
        }
        let handle = uuid::Uuid::new_v4().simple().to_string();
        agents.insert(
            handle.clone(),
            Arc::new(Slot {
                agent,
                max_steps,
                conversation: Arc::default(),
                latest: Mutex::new((None, Instant::now())),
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
        let (slot, jobs) = (self.slot(&agent)?, &self.0.jobs);
        if prompt.trim().is_empty() {
            return Err("prompt is empty.".into());
        }
        let busy = |_| "This agent is already running a task. Wait for it, or call agent_terminate.";
        let (mut conversation, worker) = (slot.conversation.clone().try_lock_owned().map_err(busy)?, slot.clone());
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
        locked(&slot.latest).0 = Some(id.clone());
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
        self.status(&slot, wait == Some(true))
    }

    /// Get an agent's state, its log since the last look, and its result once it is done.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn agent_status(&self, Parameters(Handle { agent }): Parameters<Handle>) -> Reply {
        self.status(&*self.slot(&agent)?, true)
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
        let latest = locked(&slot.latest).0.clone();
        if let Some(id) = latest {
            self.0.jobs.stop(&id).await.map_err(|error| error.to_string())?;
        }
        self.status(&slot, false)
    }
}

#[tool_handler(name = "agent-host")]
impl ServerHandler for Agents {}

pub async fn serve(settings: Settings, address: Option<&str>) -> anyhow::Result<u8> {
    let (hub, _) = servers::connect(&settings, &servers::config(&settings)?, None, &Status::new()).await?;
    let shared = Shared {
        settings,
        hub: hub.clone(),
        jobs: Jobs::open(None, MAX_RUNNING)?,
        models: Default::default(),
        agents: Mutex::default(),
    };
    let served = Server::new(Agents(Arc::new(shared))).run(address).await;
    hub.close().await;
    Ok(served.map(|()| 0)?)
}
