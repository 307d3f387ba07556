//! The command line.

use std::path::PathBuf;

use agent_host::Help;
use clap::builder::BoolishValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use llm_backend::{Thinking, ToolMode};
use mcp_core::App;

/// Lets a local or remote model use MCP tools.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk with the agent (the default)
    Chat,
    /// Answer one prompt. Piped input is attached to it
    Run {
        /// May be left out with piped input, --continue or --resume
        prompt: Vec<String>,
    },
    /// Write steps towards a goal, and carry them out
    Plan {
        /// May be left out with --continue or --resume
        goal: Vec<String>,
    },
    /// Offer agents as an MCP server
    Serve {
        /// Serve HTTP at this address instead of stdio
        #[arg(long, value_name = "ADDR")]
        http: Option<String>,
    },
    /// List the servers' tools
    Tools,
    /// Call one tool, without a model
    Call {
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// Check each server, and say what to do about a failure
    Doctor,
    /// Sign in to a server that uses OAuth
    Login { server: String },
    /// List, show or delete stored conversations
    Sessions {
        #[command(subcommand)]
        action: Option<SessionAction>,
    },
    /// Add, search, list or forget remembered facts
    Memory {
        #[command(subcommand)]
        action: Option<MemoryAction>,
    },
    /// Score a model on file tasks in scratch folders
    Eval {
        /// Which tasks to run
        #[arg(long, default_value = "all")]
        split: Split,
        /// Only this set of tasks: basic, everyday, second or fresh
        #[arg(long, value_name = "NAME")]
        set: Option<String>,
        /// Only the tasks whose name contains this
        #[arg(long, value_name = "TEXT")]
        only: Option<String>,
    },
    /// Fetch the model without running it, and print its path
    Download,
    /// Write a GGUF file again as Q4_K_M, for the scripts that make the reference model
    #[cfg(feature = "embedded")]
    #[command(hide = true)]
    Quantize { source: PathBuf, target: PathBuf },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum SessionAction {
    /// List them, the latest first (the default)
    List,
    /// Print one
    Show { id: String },
    /// Delete one for good
    Delete { id: String },
}

#[derive(Subcommand)]
pub enum MemoryAction {
    /// Remember a fact
    Add {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Find the facts nearest in meaning
    Search {
        #[arg(required = true)]
        query: Vec<String>,
    },
    /// List them all (the default)
    List,
    /// Delete one for good
    Forget { id: i64 },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Split {
    All,
    /// Those on which prompts may be tuned
    Tuning,
    /// Those on which they never are
    HeldOut,
}

#[derive(Args)]
pub struct Flags {
    /// Any client's MCP config; repeatable
    #[arg(long, global = true, value_name = "FILE", env = "AGENT_HOST_CONFIG", help_heading = "Servers")]
    pub config: Vec<PathBuf>,
    /// Use this client's own config, such as cursor or claude-desktop; repeatable
    #[arg(long, global = true, value_name = "CLIENT", help_heading = "Servers")]
    pub from: Vec<App>,
    /// File tools on this folder; repeatable [default: the current folder, if no server is named]
    #[arg(long, global = true, value_name = "DIR[:ro]", help_heading = "Servers")]
    pub dir: Vec<PathBuf>,
    /// The longest wait for one tool call [default: 300]
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Servers")]
    pub tool_timeout: Option<u64>,

    /// A GGUF path, OWNER/REPO:FILE on Hugging Face, a name from the settings, or with --base-url a model's name
    #[arg(long, global = true, env = "AGENT_HOST_MODEL", help_heading = "Model")]
    pub model: Option<String>,
    /// An OpenAI-compatible endpoint, such as http://localhost:11434/v1
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "AGENT_HOST_BASE_URL",
        hide_env_values = true,
        help_heading = "Model"
    )]
    pub base_url: Option<String>,
    /// The variable that holds the endpoint's key
    #[arg(long, global = true, value_name = "VAR", env = "AGENT_HOST_API_KEY_ENV", help_heading = "Model")]
    pub api_key_env: Option<String>,
    /// How tools reach the model: auto, native or prompt
    #[arg(long, global = true, value_name = "MODE", env = "AGENT_HOST_TOOL_MODE", help_heading = "Model")]
    pub tool_mode: Option<ToolMode>,
    /// auto, on, off or a number of tokens
    #[arg(long, global = true, env = "AGENT_HOST_THINKING", help_heading = "Model")]
    pub thinking: Option<Thinking>,
    /// The model's context size
    #[arg(long, global = true, value_name = "TOKENS", env = "AGENT_HOST_CONTEXT", help_heading = "Model")]
    pub context: Option<u32>,
    /// The longest reply
    #[arg(long, global = true, value_name = "TOKENS", help_heading = "Model")]
    pub max_tokens: Option<u32>,
    /// 0 always takes the likeliest token
    #[arg(long, global = true, value_name = "T", env = "AGENT_HOST_TEMPERATURE", help_heading = "Model")]
    pub temperature: Option<f64>,
    /// Makes a run repeatable
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_SEED", help_heading = "Model")]
    pub seed: Option<u64>,
    /// Threads for an embedded model [default: one for each core]
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_THREADS", help_heading = "Model")]
    pub threads: Option<u32>,

    /// Run every tool without asking, unless a deny rule forbids it
    #[arg(long, short, global = true, help_heading = "Run")]
    pub yes: bool,
    /// Send passages of the folder's files with each prompt [default: only to a model on this machine]
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), help_heading = "Run")]
    pub passages: Option<bool>,
    /// Do without a way of helping the model: picture, few-tools, examples or recovery; repeatable
    #[arg(long, global = true, value_name = "HELP", help_heading = "Run")]
    pub without: Vec<Help>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Run")]
    pub json: bool,
    /// The most replies from the model for one prompt [default: 25]
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_MAX_STEPS", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Run")]
    pub max_steps: Option<u32>,
    /// Go on with the latest conversation
    #[arg(long = "continue", short = 'c', global = true, conflicts_with = "resume", help_heading = "Run")]
    pub go_on: bool,
    /// Go on with this conversation
    #[arg(long, global = true, value_name = "ID", help_heading = "Run")]
    pub resume: Option<String>,
    /// Remember facts from one conversation to the next
    #[arg(long, global = true, env = "AGENT_HOST_MEMORY", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), help_heading = "Run")]
    pub memory: Option<bool>,
    /// Memory's embedding model, named like --model
    #[arg(long, global = true, value_name = "MODEL", env = "AGENT_HOST_EMBEDDING_MODEL", help_heading = "Run")]
    pub embedding_model: Option<String>,
    /// The settings file [default: agent-host/config.toml in the user's config folder]
    #[arg(long, global = true, value_name = "FILE", env = "AGENT_HOST_SETTINGS", help_heading = "Run")]
    pub settings: Option<PathBuf>,
}
