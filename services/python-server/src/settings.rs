//! The command line, and the limits that it sets on a run.

use clap::Parser;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub const SUPERVISE: &str = "--internal-supervise";

/// An MCP server that runs Python in a sandbox.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    /// The work folder, the only place where code can write [default: a temporary one]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// The interpreter [default: python3, or on Windows py or python]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// Let code use the network, and so also the servers on this machine
    #[arg(long)]
    pub allow_network: bool,
    /// Run code with all of your rights, where there is no sandbox
    #[arg(long)]
    pub no_sandbox: bool,
    /// Memory for one call, on Linux [default: 2048]
    #[arg(long, value_name = "MB")]
    pub memory_mb: Option<u64>,
    /// Processes and threads for one call, on Linux [default: 128]
    #[arg(long, value_name = "N")]
    pub processes: Option<u64>,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
}

impl Cli {
    /// On Windows, `python3` is usually a stub that opens the Store.
    pub fn python(&self) -> PathBuf {
        let usual =
            || if cfg!(windows) { which::which("py").unwrap_or_else(|_| "python".into()) } else { "python3".into() };
        self.python.clone().unwrap_or_else(usual)
    }
}

/// How code is run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub python: PathBuf,
    pub readable: Vec<PathBuf>,
    pub folder: PathBuf,
    pub sandbox: Option<sandbox::Sandbox>,
    pub network: bool,
    pub memory_bytes: u64,
    pub processes: u64,
}
