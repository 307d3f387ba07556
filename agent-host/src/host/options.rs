//! The flags and the variables, as they were given.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, FromArgMatches};
use llm_backend::{Thinking, ToolMode};
use mcp_core::App;

use crate::{Error, Help, ModelSize};

/// What is asked of a [`Host`](crate::Host), before the settings file is read. Each field is a flag of the command.
///
/// It is also a [`clap::Args`], so a program can take the same flags.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Options {
    /// Any client's MCP config; repeatable. Its programs run with your rights, and the tools that they mark as read-only run unasked
    #[arg(long, global = true, value_name = "FILE", env = "AGENT_HOST_CONFIG", help_heading = "Servers")]
    pub config: Vec<PathBuf>,
    /// Use this client's own config, such as cursor or claude-desktop; repeatable
    #[arg(long, global = true, value_name = "CLIENT", help_heading = "Servers")]
    pub from: Vec<App>,
    /// File tools on this folder; repeatable [default: the current folder, if no server is named]
    #[arg(long, global = true, value_name = "DIR[:ro]", help_heading = "Servers")]
    pub dir: Vec<PathBuf>,
    /// Hide what matches from the file tools and from commands; repeatable
    #[arg(long, global = true, value_name = "GLOB", help_heading = "Servers")]
    pub hide: Vec<String>,
    /// The longest wait for one tool call [default: 300]
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Servers")]
    pub tool_timeout: Option<u64>,

    /// A GGUF path, OWNER/REPO:FILE on Hugging Face, a name from the settings, or with --base-url a model's name
    #[arg(long, global = true, env = "AGENT_HOST_MODEL", help_heading = "Model")]
    pub model: Option<String>,
    /// An embedded model's projector, named like --model, with which it sees pictures
    #[arg(long, global = true, value_name = "MODEL", env = "AGENT_HOST_PROJECTOR", help_heading = "Model")]
    pub projector: Option<String>,
    /// An endpoint, such as http://localhost:11434/v1. An ending of /responses or /messages picks that API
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
    /// What help the model gets [default: by its parameters]
    #[arg(long, global = true, value_name = "SIZE", env = "AGENT_HOST_PROFILE", help_heading = "Model")]
    pub profile: Option<ModelSize>,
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
    /// The most threads for an embedded model [default: one for each fast core]
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_THREADS", help_heading = "Model")]
    pub threads: Option<u32>,
    /// Layers to put on the GPU; 0 uses the CPU alone [default: as many as fit]
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_GPU_LAYERS", help_heading = "Model")]
    pub gpu_layers: Option<u32>,
    /// Use only llama.cpp's CPU kernels, which are slower than ours on x86-64
    #[arg(long, global = true, help_heading = "Model")]
    pub no_own_kernels: bool,

    /// Run every tool but run_command without asking, unless a deny rule forbids it. A tool with the network can then send out what was read
    #[arg(long, short, global = true, help_heading = "Run")]
    pub yes: bool,
    /// Run these tools without asking; repeatable. Commands need the very name run_command
    #[arg(long, global = true, value_name = "GLOB", help_heading = "Run")]
    pub allow: Vec<String>,
    /// Never run these tools; repeatable
    #[arg(long, global = true, value_name = "GLOB", help_heading = "Run")]
    pub deny: Vec<String>,
    /// Let commands in the sandbox use the network
    #[arg(long, global = true, help_heading = "Run")]
    pub command_network: bool,
    /// Pass these variables on to commands, where the model can see them; repeatable
    #[arg(long, global = true, value_name = "GLOB", help_heading = "Run")]
    pub command_variable: Vec<String>,
    /// Let commands in the sandbox read this too, secrets and all; repeatable
    #[arg(long, global = true, value_name = "PATH", help_heading = "Run")]
    pub command_read: Vec<PathBuf>,
    /// In place of the first words of the system prompt
    #[arg(long, global = true, value_name = "TEXT", help_heading = "Run")]
    pub system_prompt: Option<String>,
    /// Send passages of the folder's files with each prompt [default: only to a model that is known to run on this machine]
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), help_heading = "Run")]
    pub passages: Option<bool>,
    /// Do without a way of helping the model: picture, few-tools, examples or recovery; repeatable
    #[arg(long, global = true, value_name = "HELP", help_heading = "Run")]
    pub without: Vec<Help>,
    /// The most replies from the model for one prompt [default: 25]
    #[arg(long, global = true, value_name = "N", env = "AGENT_HOST_MAX_STEPS", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Run")]
    pub max_steps: Option<u32>,
    /// Remember facts from one conversation to the next
    #[arg(long, global = true, env = "AGENT_HOST_MEMORY", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), help_heading = "Run")]
    pub memory: Option<bool>,
    /// Memory's embedding model, named like --model
    #[arg(long, global = true, value_name = "MODEL", env = "AGENT_HOST_EMBEDDING_MODEL", help_heading = "Run")]
    pub embedding_model: Option<String>,
    /// The settings file [default: agent-host/config.toml in the user's config folder]
    #[arg(long, global = true, value_name = "FILE", env = "AGENT_HOST_SETTINGS", help_heading = "Run")]
    pub settings: Option<PathBuf>,
    /// Where conversations, memory and tokens are kept, in place of the user's data folder. It has no flag.
    #[arg(skip)]
    pub data_folder: Option<PathBuf>,
}

impl Options {
    /// The options that variables such as `AGENT_HOST_MODEL` give. [`Default`] reads none.
    pub fn from_variables() -> Result<Self, Error> {
        let matches = Self::augment_args(clap::Command::new("agent-host")).try_get_matches_from(["agent-host"]);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|error| Error::Usage(error.to_string()))
    }
}
