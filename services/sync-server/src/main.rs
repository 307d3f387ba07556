//! An MCP server that copies and syncs folders with rclone.

mod places;
mod rclone;
mod transfer;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mcp_core::json_result;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::CallToolResult;
use mcp_core::rmcp::{self, ServerHandler, tool, tool_handler, tool_router};
use places::Places;
use rclone::Rclone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use store::jobs::Jobs;
use transfer::{Mode, Transfer};

const MAX_RUNNING: usize = 8;
const PAGE: u32 = 50;

/// An MCP server that copies and syncs folders with rclone.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The local folders that jobs may read and write. A link that is made in one during a job is followed
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Allow the mode `sync`, which removes files from the destination
    #[arg(long)]
    allow_delete: bool,
    /// Allow only this remote; repeatable [default: all in rclone's config]
    #[arg(long, value_name = "NAME")]
    remote: Vec<String>,
    /// The rclone program
    #[arg(long, default_value = "rclone", value_name = "PROGRAM")]
    rclone: PathBuf,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// A local path, or REMOTE:PATH
    source: String,
    /// The folder to fill, named likewise
    destination: String,
    /// copy (the default) only adds files and replaces older ones. sync also removes what the source lacks
    mode: Option<Mode>,
    /// Only report what would be done
    dry_run: Option<bool>,
    /// Wait up to this many seconds for the job to end
    #[schemars(range(max = 240))]
    wait: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct JobId {
    /// The id from run_job
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// Jobs to skip
    offset: Option<u32>,
}

struct Syncer {
    places: Places,
    rclone: Rclone,
    allow_delete: bool,
    jobs: Jobs,
}

#[tool_router]
impl Syncer {
    fn status(&self, id: &str) -> Result<Value> {
        let mut status = json!(self.jobs.get(id)?);
        let log = self.jobs.log(id, false)?;
        status["log"] = log[log.len().saturating_sub(50)..].into();
        Ok(status)
    }

    async fn start(&self, Run { source, destination, mode, dry_run, wait }: Run) -> Result<Value> {
        let mode = mode.unwrap_or(Mode::Copy);
        let dry_run = dry_run == Some(true);
        ensure!(
            mode == Mode::Copy || self.allow_delete,
            "The mode sync deletes files, and the operator has not allowed it (--allow-delete). Use copy."
        );
        let (source, destination) = self.places.pair(&source, &destination, &self.rclone.remotes().await?).await?;
        let transfer = Transfer::new(self.rclone.clone(), source, destination, mode, dry_run);
        let id = self.jobs.start(transfer.detail(), async move |job| {
            transfer.run(&job).await.map_err(|error| format!("{error:#}"))
        })?;
        self.jobs.wait(&id, std::time::Duration::from_secs(wait.unwrap_or(0))).await?;
        self.status(&id)
    }

    /// List the remotes and local folders that jobs may use.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn list_remotes(&self) -> CallToolResult {
        json_result(
            self.rclone.remotes().await.map(|remotes| json!({"remotes": remotes, "folders": self.places.names()})),
        )
    }

    /// Start copying a file, or a folder's contents, into a folder. What it replaces or removes goes to a backup folder there.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = true))]
    async fn run_job(&self, Parameters(run): Parameters<Run>) -> CallToolResult {
        let status = self.start(run).await;
        let failed = status.as_ref().is_ok_and(|status| status["state"] == "failed");
        let mut result = json_result(status);
        result.is_error = result.is_error.max(Some(failed));
        result
    }

    /// List the jobs, newest first, 50 at a time.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_jobs(&self, Parameters(Page { offset }): Parameters<Page>) -> CallToolResult {
        json_result(self.jobs.list(offset.unwrap_or(0), PAGE).map(|jobs| json!({"jobs": jobs})))
    }

    /// Get a job's state, its bytes, files and errors, and the end of its log.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn get_job_status(&self, Parameters(JobId { id }): Parameters<JobId>) -> CallToolResult {
        json_result(self.status(&id))
    }

    /// Stop a job. What it has copied stays.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn stop_job(&self, Parameters(JobId { id }): Parameters<JobId>) -> CallToolResult {
        json_result(self.jobs.stop(&id).await.map_err(Into::into).and_then(|_| self.status(&id)))
    }
}

#[tool_handler(name = "sync-server")]
impl ServerHandler for Syncer {}

#[tokio::main(flavor = "current_thread")]
async fn serve(cli: Cli) -> Result<()> {
    let jobs = Jobs::open(Some(&store::data_folder("sync-server")?), MAX_RUNNING).context("cannot keep job records")?;
    let syncer = Syncer {
        places: Places::new(&cli.folders)?,
        rclone: Rclone { program: cli.rclone, only: cli.remote },
        allow_delete: cli.allow_delete,
        jobs,
    };
    Ok(mcp_core::Server::new(syncer).run(cli.http.as_deref()).await?)
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("sync-server", || serve(plumbing::arguments::parse("sync-server", std::env::args_os())))
}
