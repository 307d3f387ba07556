//! The command line, and the limits that it sets on a run.

use clap::Parser;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub const SUPERVISE: &str = "--internal-supervise";

pub const CONFINE: &str = "--internal-confine";

/// An MCP server that runs Python in a sandbox.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    /// The work folder, the only place where code can write [default: a temporary one]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// The interpreter
    #[arg(long, default_value = "python3", value_name = "PROGRAM")]
    pub python: PathBuf,
    /// Let code use the network
    #[arg(long)]
    pub allow_network: bool,
    /// Run code with all of your rights, where there is no sandbox
    #[arg(long)]
    pub no_sandbox: bool,
    /// Memory for one call
    #[arg(long, value_name = "MB", default_value_t = 2048)]
    pub memory_mb: u64,
    /// Processes and threads for one call
    #[arg(long, value_name = "N", default_value_t = 128)]
    pub processes: u64,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
}

/// How code is run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub python: PathBuf,
    pub readable: Vec<PathBuf>,
    pub folder: PathBuf,
    pub sandboxed: bool,
    pub network: bool,
    pub memory_bytes: u64,
    pub processes: u64,
}
