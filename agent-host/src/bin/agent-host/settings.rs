//! Flags, the environment and the settings file become resolved settings here, in that order of precedence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use agent_host::{Agent, AgentBuilder, Rules};
use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use llm_backend::{Model, Sampling, Thinking, ToolMode};
use mcp_core::Hub;
use serde::Deserialize;

use crate::cli::Flags;

const MAX_FILE_BYTES: u64 = 4 << 20;

/// `docs/agent-host.md` describes this file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    tool_mode: Option<String>,
    context: Option<u32>,
    pub threads: Option<u32>,
    pub gpu_layers: Option<u32>,
    pub models: BTreeMap<String, Named>,
    thinking: Option<toml::Value>,
    max_tokens: Option<u32>,
    max_steps: Option<u32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<u32>,
    min_p: Option<f64>,
    repeat_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    frequency_penalty: Option<f64>,
    seed: Option<u64>,
    system_prompt: Option<String>,
    config: Vec<PathBuf>,
    dir: Vec<PathBuf>,
    pub tool_timeout: Option<u64>,
    allow: Vec<String>,
    deny: Vec<String>,
    passages: Option<bool>,
    without: Vec<String>,
    memory: bool,
    pub memory_tokens: Option<usize>,
    pub embedding_model: Option<String>,
}

/// A model, as a `[models.NAME]` table gives it.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub model: String,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub tool_mode: Option<String>,
    pub context: Option<u32>,
}

pub struct Settings {
    pub flags: Flags,
    pub file: File,
    pub path: PathBuf,
    /// The built-in fs-server, once it has been made.
    pub files: OnceLock<BuiltInFiles>,
    rules: Rules,
    thinking: Thinking,
}

/// Dropping it waits for a change in flight, so that an interrupt leaves no file half written.
pub struct BuiltInFiles(pub fs_server::FsServer);

impl Drop for BuiltInFiles {
    fn drop(&mut self) {
        self.0.finish_changes();
    }
}

/// Text as editors save it: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (encoding, bom) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom..]).map(Into::into)
}

fn read(path: &Path) -> Result<File> {
    if path.metadata()?.len() > MAX_FILE_BYTES || !path.is_file() {
        bail!("it is not a settings file");
    }
    let text = decode(&std::fs::read(path)?)
        .context("it is not UTF-8 or UTF-16; save it as UTF-8")?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    toml::from_str(&text).map_err(|error| {
        // The line itself is left out, since it may hold a secret.
        let before = &text[..error.span().map_or(0, |span| span.start)];
        let (line, column) =
            (before.matches('\n').count() + 1, before.chars().rev().take_while(|letter| *letter != '\n').count() + 1);
        anyhow::anyhow!("line {line}, column {column}: {}", error.message())
    })
}

impl Settings {
    pub fn resolve(mut flags: Flags) -> Result<Self> {
        let default =
            || etcetera::choose_base_strategy().map(|base| base.config_dir().join("agent-host").join("config.toml"));
        let path = flags.settings.clone().map_or_else(default, Ok).context("the home folder is unknown; set HOME")?;
        let in_file = || format!("the settings in {}", path.display());
        let mut file = if flags.settings.is_some() || path.exists() {
            read(&path).with_context(in_file)?
        } else {
            File::default()
        };

        // A path in the file starts at the file.
        let placed = |given: &Path| match (given.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.parent().unwrap_or(&path).join(given),
        };
        if flags.config.is_empty() && flags.from.is_empty() {
            flags.config = file.config.iter().map(|path| placed(path)).collect();
        }
        // Folders start at the working folder instead, so that `.` never grants the settings themselves.
        if flags.dir.is_empty() {
            flags.dir.clone_from(&file.dir);
        }
        // A GGUF named by a flag runs here, whatever endpoint the environment names.
        let is_inherited = |variable, value: &Option<String>| std::env::var(variable).ok() == *value;
        if flags.model.as_ref().is_some_and(|model| model.ends_with(".gguf"))
            && !is_inherited("AGENT_HOST_MODEL", &flags.model)
            && is_inherited("AGENT_HOST_BASE_URL", &flags.base_url)
        {
            flags.base_url = None;
        }
        let named = file.models.values_mut().map(|named| &mut named.model);
        for model in file.model.iter_mut().chain(&mut file.embedding_model).chain(named) {
            if placed(Path::new(model)).is_file() {
                *model = placed(Path::new(model)).to_string_lossy().into_owned();
            }
        }
        let allow = file.allow.iter().map(String::as_str).chain(flags.yes.then_some("*"));
        let rules = allow.into_iter().try_fold(Rules::default(), Rules::allow).with_context(in_file)?;
        let rules = file.deny.iter().try_fold(rules, |rules, glob| rules.deny(glob)).with_context(in_file)?;
        let thinking = file.thinking.as_ref().map(|value| match value {
            toml::Value::Boolean(on) => Ok(if *on { Thinking::On } else { Thinking::Off }),
            value => value.as_str().map_or_else(|| value.to_string(), str::to_owned).parse(),
        });
        let thinking = flags.thinking.or(thinking.transpose().with_context(in_file)?).unwrap_or_default();
        for help in &file.without {
            flags.without.push(help.parse().with_context(in_file)?);
        }
        Ok(Self { flags, file, path, files: OnceLock::new(), rules, thinking })
    }

    pub fn data_folder(&self) -> Result<PathBuf> {
        Ok(store::data_folder("agent-host")?)
    }

    pub fn uses_memory(&self) -> bool {
        self.flags.memory.unwrap_or(self.file.memory)
    }

    pub fn max_steps(&self) -> usize {
        self.flags.max_steps.or(self.file.max_steps).unwrap_or(25).max(1) as usize
    }

    /// The model called `name`, or the default one.
    pub fn model(&self, name: Option<&str>) -> Named {
        let Self { flags, file, .. } = self;
        let (is_default, name) =
            (name.is_none(), name.or(flags.model.as_deref()).or(file.model.as_deref()).unwrap_or_default());
        if let Some(mut named) = file.models.get(name).cloned() {
            if is_default {
                if flags.base_url.is_some() && flags.base_url != named.base_url {
                    (named.base_url, named.api_key_env) = (flags.base_url.clone(), None);
                }
                named.api_key_env = flags.api_key_env.clone().or(named.api_key_env);
            }
            return named;
        }
        // The file's endpoint does not apply to a GGUF, and its key goes to no other endpoint.
        let own_url = file.base_url.clone().filter(|_| flags.base_url.is_none() && !name.ends_with(".gguf"));
        let api_key_env = flags.api_key_env.clone().or(file
            .api_key_env
            .clone()
            .filter(|_| flags.base_url.is_none() || flags.base_url == file.base_url || file.base_url.is_none()));
        let base_url = flags.base_url.clone().or(own_url);
        Named {
            model: name.to_owned(),
            base_url,
            api_key_env,
            tool_mode: file.tool_mode.clone(),
            context: file.context,
        }
    }

    pub fn tool_mode(&self, model: &Named) -> Result<ToolMode> {
        Ok(self.flags.tool_mode.or(model.tool_mode.as_deref().map(str::parse).transpose()?).unwrap_or_default())
    }

    pub fn agent(&self, model: Arc<dyn Model>, hub: Hub) -> AgentBuilder {
        let (Self { flags, file, .. }, mut sampling) = (self, Sampling::default());
        (sampling.temperature, sampling.seed) = (flags.temperature.or(file.temperature), flags.seed.or(file.seed));
        (sampling.top_p, sampling.top_k, sampling.min_p) = (file.top_p, file.top_k, file.min_p);
        (sampling.repeat_penalty, sampling.presence_penalty, sampling.frequency_penalty) =
            (file.repeat_penalty, file.presence_penalty, file.frequency_penalty);
        let mut builder = Agent::builder(model, hub)
            .sampling(sampling)
            .thinking(self.thinking)
            .rules(self.rules.clone())
            .max_steps(self.max_steps());
        if let Some(tokens) = flags.max_tokens.or(file.max_tokens) {
            builder = builder.max_tokens(tokens);
        }
        if let Some(text) = &file.system_prompt {
            builder = builder.system_prompt(text);
        }
        if let Some(passages) = flags.passages.or(file.passages) {
            builder = builder.passages(passages);
        }
        flags.without.iter().copied().fold(builder, AgentBuilder::without)
    }
}
