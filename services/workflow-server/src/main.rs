//! An MCP server that runs YAML workflows.

mod command;
mod definition;
mod run;
mod secrets;
mod steps;
mod template;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use llm_backend::Remote;
use mcp_core::Config;
use mcp_core::json_result;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::{CallToolResult, JsonObject};
use mcp_core::rmcp::{self, ServerHandler, tool, tool_handler, tool_router};
use plumbing::text::abridged;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use steps::Means;
use store::jobs::Jobs;

const MAX_RUNNING: usize = 32;
const PAGE: usize = 50;
/// The results in one status share this much.
const STATUS_BYTES: usize = 60_000;

/// An MCP server that runs YAML workflows.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The folder of workflow files. Commands run in it, with your rights and the callers' values. Who may run one workflow may run all
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The MCP servers whose tools steps may call; repeatable
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// An OpenAI-compatible endpoint for prompt steps
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model's name there
    #[arg(long, default_value = "default")]
    model: String,
    /// The variable that holds the endpoint's key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
    /// The program for container steps [default: podman, else docker]
    #[arg(long, value_name = "PROGRAM")]
    container_engine: Option<String>,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// An id from list_workflows
    workflow: String,
    /// Values for the workflow's input schema
    inputs: Option<JsonObject>,
    /// The id of a run that did not finish. Its inputs and finished steps are kept
    resume: Option<String>,
    /// Wait up to this many seconds for the run to end
    #[schemars(range(max = 240))]
    wait: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct RunId {
    /// The id from run_workflow
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// The id from run_workflow
    id: String,
    /// To read a result that was cut: `output`, or a step's id
    part: Option<String>,
    /// The byte of that part to start at
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Runs {
    /// Only the runs of this workflow
    workflow: Option<String>,
    /// Runs to skip
    offset: Option<usize>,
}

struct Workflows {
    means: Arc<Means>,
    jobs: Jobs,
}

#[tool_router]
impl Workflows {
    fn status(&self, id: &str) -> Result<Value> {
        let mut status = json!(self.jobs.get(id)?);
        let share = STATUS_BYTES / 2 / status["steps"].as_array().map_or(1, |steps| steps.len().max(1));
        let bound = |value: &mut Value, room| {
            if value.to_string().len() > room {
                *value = json!({"cut": true, "text": abridged(&value.to_string(), room)});
            }
        };
        for step in status["steps"].as_array_mut().into_iter().flatten() {
            bound(&mut step["result"], share);
            if let Some(items) = step.get_mut("items") {
                *items = items.as_array().map_or(0, Vec::len).into();
            }
        }
        ["inputs", "output"].into_iter().for_each(|key| bound(&mut status[key], STATUS_BYTES / 4));
        let log = self.jobs.log(id, false)?;
        status["log"] = log[log.len().saturating_sub(50)..].into();
        Ok(status)
    }

    fn part(&self, id: &str, part: &str, offset: usize) -> Result<Value> {
        let detail = self.jobs.get(id)?.detail;
        let step = detail["steps"].as_array().into_iter().flatten().find(|step| step["id"] == part);
        let value = step.map(|step| &step["result"]).or((part == "output").then(|| &detail["output"]));
        let value = value.context("part must be `output`, or the id of a step.")?;
        let text = value
            .as_str()
            .or(value["text"].as_str().filter(|_| value.get("json").is_some()))
            .map_or_else(|| value.to_string(), str::to_owned);
        let [start, end] = [offset, offset.saturating_add(STATUS_BYTES)].map(|at| text.floor_char_boundary(at));
        Ok(json!({"text": text[start..end], "next_offset": (end < text.len()).then_some(end)}))
    }

    async fn start(&self, Start { workflow, inputs, resume, wait }: Start) -> Result<Value> {
        let (all, broken) = definition::load_all(&self.means.folder)?;
        let unknown = || format!("There is no workflow of that id. These files are broken: {broken:?}");
        let workflow = all.into_iter().find(|other| other.id == workflow).with_context(unknown)?;
        let detail = match resume.filter(|id| !id.is_empty()) {
            Some(id) => {
                let earlier = self.jobs.get(&id)?;
                ensure!(
                    earlier.detail["workflow"] == *workflow.id && !earlier.is_running(),
                    "That run is of another workflow, or is still running."
                );
                let later = self.jobs.list(0, u32::MAX)?.into_iter().find(|run| run.detail["resumes"] == *id);
                later.map_or(Ok(()), |run| Err(anyhow!("That run was already resumed as {}.", run.id)))?;
                run::detail(&workflow, earlier.detail["inputs"].clone(), Some(&earlier))
            }
            None => run::detail(&workflow, workflow.check_inputs(inputs.unwrap_or_default())?.into(), None),
        };
        let means = self.means.clone();
        let id = self.jobs.start(detail.clone(), async move |job| {
            run::run(&workflow, detail, &means, &job).await.map_err(|error| format!("{error:#}"))
        })?;
        self.jobs.wait(&id, Duration::from_secs(wait.unwrap_or(0))).await?;
        self.status(&id)
    }

    /// List the workflows with their input schemas, and the files that are broken.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_workflows(&self) -> CallToolResult {
        let row = |flow: definition::Workflow| json!({"id": flow.id, "name": flow.name.unwrap_or(flow.id), "description": flow.description, "input_schema": flow.input_schema});
        json_result(
            definition::load_all(&self.means.folder).map(
                |(all, broken)| json!({"workflows": all.into_iter().map(row).collect::<Value>(), "broken": broken}),
            ),
        )
    }

    /// Start a workflow.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true))]
    async fn run_workflow(&self, Parameters(start): Parameters<Start>) -> CallToolResult {
        json_result(self.start(start).await)
    }

    /// List the runs, newest first, 50 at a time.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_runs(&self, Parameters(Runs { workflow, offset }): Parameters<Runs>) -> CallToolResult {
        json_result(self.jobs.list(0, u32::MAX).map(|mut runs| {
            runs.retain(|run| workflow.as_deref().is_none_or(|id| id.is_empty() || run.detail["workflow"] == id));
            let row = |run: &store::jobs::Record| {
                let mut row = json!(run);
                if let Some(fields) = row.as_object_mut() {
                    fields.retain(|key, _| !matches!(key.as_str(), "steps" | "inputs" | "output"));
                }
                row
            };
            json!({"total": runs.len(), "runs": runs.iter().skip(offset.unwrap_or(0)).take(PAGE).map(row).collect::<Value>()})
        }))
    }

    /// Get a run's state, each step's result, and its output.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn get_workflow_status(&self, Parameters(Wanted { id, part, offset }): Parameters<Wanted>) -> CallToolResult {
        json_result(match part.filter(|part| !part.is_empty()) {
            Some(part) => self.part(&id, &part, offset.unwrap_or(0)),
            None => self.status(&id),
        })
    }

    /// Stop a run, and the step that it is in.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn stop_workflow(&self, Parameters(RunId { id }): Parameters<RunId>) -> CallToolResult {
        json_result(self.jobs.stop(&id).await.map_err(Into::into).and_then(|_| self.status(&id)))
    }
}

#[tool_handler(name = "workflow-server")]
impl ServerHandler for Workflows {}

#[tokio::main(flavor = "current_thread")]
async fn serve(cli: Cli) -> Result<()> {
    definition::load_all(&cli.folder)?.1.iter().for_each(|fault| tracing::warn!("{fault}"));
    let mut config = Config::default();
    for path in &cli.config {
        config.merge(Config::load(path)?);
    }
    let key = cli
        .api_key_env
        .map(|name| std::env::var(&name).ok().with_context(|| format!("{name} is not set")))
        .transpose()?;
    let model = match (cli.base_url, key) {
        (Some(url), Some(key)) => Some(Remote::builder(url, cli.model).api_key(key).build()?),
        (Some(url), None) => Some(Remote::builder(url, cli.model).build()?),
        (None, _) => None,
    };
    let means = Arc::new(Means {
        folder: dunce::canonicalize(&cli.folder)?,
        config,
        hub: Default::default(),
        model,
        engine: cli.container_engine,
    });
    let jobs = Jobs::open(Some(&store::data_folder("workflow-server")?), MAX_RUNNING)?;
    Ok(mcp_core::Server::new(Workflows { means, jobs }).run(cli.http.as_deref()).await?)
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("workflow-server", || {
        serve(plumbing::arguments::parse("workflow-server", std::env::args_os()))
    })
}
