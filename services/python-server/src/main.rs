//! An MCP server that runs Python in a sandbox.
//!
//! Each call starts this program again as a supervisor, which starts Python in the sandbox and watches it.

mod interpreter;
mod os;
mod settings;
mod supervisor;

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use mcp_core::rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use mcp_core::rmcp::model::CallToolResult;
use mcp_core::rmcp::{self, ServerHandler, tool, tool_handler, tool_router};
use sandbox::Sandbox;
use serde::Deserialize;
use settings::{Cli, Confinement, SUPERVISE};
use supervisor::{Order, Report};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const MAX_CODE_BYTES: usize = 1 << 20;
const MAX_SECONDS: f64 = 540.0;
const MAX_AT_ONCE: usize = 4;

#[derive(Deserialize, schemars::JsonSchema)]
struct Execute {
    /// A whole Python program. Print what you want to see
    code: String,
    /// Seconds; 30 by default
    timeout: Option<f64>,
}

struct Python {
    cli: Cli,
    folder: PathBuf,
    sandbox: Option<Sandbox>,
    found: tokio::sync::OnceCell<Confinement>,
    slots: tokio::sync::Semaphore,
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Python {
    /// Run a Python program in the work folder. Returns stdout, stderr and the exit status. Files last between calls; variables do not.
    #[tool(annotations(read_only_hint = false, destructive_hint = true, open_world_hint = false))]
    async fn python_execute(
        &self,
        Parameters(Execute { code, timeout }): Parameters<Execute>,
    ) -> Result<CallToolResult, String> {
        let report = self
            .execute(code, timeout.filter(|seconds| *seconds != 0.0).unwrap_or(30.0))
            .await
            .map_err(|error| format!("{error:#}"))?;
        let value = serde_json::json!(report);
        Ok(if report.exit_status == 0 && report.stopped.is_none() {
            CallToolResult::structured(value)
        } else {
            CallToolResult::structured_error(value)
        })
    }

    async fn execute(&self, code: String, seconds: f64) -> Result<Report> {
        ensure!(seconds > 0.0 && seconds <= MAX_SECONDS, "timeout must be between 0 and {MAX_SECONDS} seconds");
        ensure!(code.len() <= MAX_CODE_BYTES, "the code is longer than {MAX_CODE_BYTES} bytes");
        let confinement = self
            .found
            .get_or_try_init(|| interpreter::find(&self.cli, &self.folder, self.sandbox.clone()))
            .await?
            .clone();
        let _slot = self.slots.acquire().await?;
        let mut command = tokio::process::Command::new(os::this_program()?);
        os::lead_group(command.as_std_mut());
        command.arg(SUPERVISE).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        let mut supervisor = command.spawn()?;
        // Windows has no process groups, so a job object ends what the code has started.
        #[cfg(windows)]
        let mut supervisor = plumbing::family::Family::spawn(command)?;
        // The supervisor ends everything when this pipe closes, as it does if the call is cancelled or the server killed.
        let (mut orders, mut reports) = supervisor.stdin.take().zip(supervisor.stdout.take()).context("no pipes")?;
        orders.write_all((serde_json::to_string(&Order { confinement, code, seconds })? + "\n").as_bytes()).await?;
        let mut report = Vec::new();
        reports.read_to_end(&mut report).await?;
        supervisor.wait().await?;
        serde_json::from_slice::<Result<Report, String>>(&report)
            .context("the supervisor was killed")?
            .map_err(anyhow::Error::msg)
    }
}

#[tool_handler(router = self.tools, name = "python-server")]
impl ServerHandler for Python {}

#[tokio::main(flavor = "current_thread")]
async fn serve(cli: Cli) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux") || cli.memory_mb.or(cli.processes).is_none(),
        "--memory-mb and --processes can be held only on Linux"
    );
    let scratch = cli.dir.is_none().then(tempfile::tempdir).transpose()?;
    let folder = cli.dir.as_deref().or(scratch.as_ref().map(tempfile::TempDir::path)).context("no work folder")?;
    let folder = dunce::canonicalize(folder)
        .ok()
        .filter(|path| path.is_dir())
        .with_context(|| format!("{} is not a folder", folder.display()))?;
    let sandbox = (!cli.no_sandbox).then(|| Sandbox::find(&folder)).transpose();
    let sandbox =
        sandbox.context("there is no sandbox here. To run code with all of your rights, give --no-sandbox")?;
    let mut tools = Python::tool_router();
    let address = cli.http.clone();
    for hints in tools.map.values_mut().filter_map(|route| route.attr.annotations.as_mut()) {
        hints.open_world_hint = Some(cli.allow_network || cli.no_sandbox);
    }
    let python = Python {
        cli,
        folder,
        sandbox,
        found: Default::default(),
        slots: tokio::sync::Semaphore::new(MAX_AT_ONCE),
        tools,
    };
    Ok(mcp_core::Server::new(python).run(address.as_deref()).await?)
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("python-server", || match std::env::args().nth(1).as_deref() {
        Some(SUPERVISE) => supervisor::main(),
        _ => serve(plumbing::arguments::parse("python-server", std::env::args_os())),
    })
}
