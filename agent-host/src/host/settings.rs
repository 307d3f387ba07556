//! Flags, variables and the settings file become settings here, once, and in that order of precedence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;
use llm_backend::{Sampling, Thinking, ToolMode};

use super::file::{File, Named};
use super::profile::Overrides;
use super::{Options, defaults};
use crate::agent::setup::DEFAULT_MAX_STEPS;
use crate::error::{Error, Result, stored};
use crate::{AgentBuilder, Rules};

/// All that a [`Host`](crate::Host) goes by. Nothing else reads an option or the file.
pub struct Settings {
    pub(super) path: PathBuf,
    data_folder: Option<PathBuf>,
    pub(super) configs: Vec<PathBuf>,
    /// Whether the file has servers of its own.
    pub(super) has_servers: bool,
    pub(super) disabled_servers: Vec<String>,
    /// Those of the built-in file tools.
    pub(super) folders: Vec<Folder>,
    pub(super) tool_timeout: Option<Duration>,
    pub(super) model: Choice,
    pub(super) models: BTreeMap<String, Choice>,
    pub(super) embedding_model: Option<Choice>,
    pub(super) threads: Option<u32>,
    pub(super) gpu_layers: Option<u32>,
    pub(super) own_kernels: bool,
    pub(super) memory: bool,
    pub(super) memory_tokens: Option<usize>,
    sampling: Sampling,
    thinking: Thinking,
    max_tokens: Option<u32>,
    max_steps: Option<usize>,
    system_prompt: Option<String>,
    pub(super) hidden: Vec<String>,
    pub(super) command_network: bool,
    pub(super) command_variables: Vec<mcp_core::ToolGlob>,
    pub(super) command_folders: Vec<PathBuf>,
    pub(super) rules: Rules,
    /// The flags, and the top of the file.
    overrides: Overrides,
}

/// A relative path starts at the conversation's folder.
pub(super) struct Folder {
    pub path: PathBuf,
    pub is_read_only: bool,
}

/// One model, and how to use it.
#[derive(Clone)]
pub(super) struct Choice {
    pub source: Source,
    pub tool_mode: ToolMode,
    pub context: Option<u32>,
    /// The flags, and its own table.
    pub overrides: Overrides,
}

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    /// Each file is a path, or `OWNER/REPO:FILE`.
    Gguf {
        file: String,
        projector: Option<String>,
        /// Whether the user has named no model, so that this one was picked for the machine.
        is_picked: bool,
    },
    Endpoint {
        base_url: String,
        model: String,
        key: Key,
    },
}

/// Where an endpoint's key is. The variable comes first.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    pub variable: Option<String>,
    pub file: Option<PathBuf>,
}

fn no_home() -> Error {
    Error::Invalid("the home folder is unknown; set HOME".into())
}

impl Settings {
    pub(super) fn resolve(mut options: Options) -> Result<Self> {
        let path = match &options.settings {
            Some(path) => path.clone(),
            None => etcetera::choose_base_strategy()
                .map_err(|_| no_home())?
                .config_dir()
                .join("agent-host")
                .join("config.toml"),
        };
        let faulty = |reason: String| Error::Settings { path: path.clone(), reason };
        let file = if options.settings.is_some() || path.exists() {
            File::read(&path).map_err(faulty)?
        } else {
            File::default()
        };
        prefer_a_flags_gguf(&mut options);
        rules(&options, &File::default()).map_err(|error| Error::Usage(error.to_string()))?;

        let mut configs =
            options.from.iter().map(|app| app.config_path().ok_or_else(no_home)).collect::<Result<Vec<_>>>()?;
        configs.extend(options.config.iter().map(plumbing::home::expand));
        if configs.is_empty() {
            configs.clone_from(&file.config);
        }
        let mut folders: Vec<_> =
            if options.dir.is_empty() { &file.dir } else { &options.dir }.iter().map(|given| folder(given)).collect();
        if configs.is_empty() && folders.is_empty() {
            folders.push(folder(Path::new(".")));
        }
        Self::combine(options, file, path.clone(), configs, folders).map_err(|error| faulty(error.to_string()))
    }

    /// Whatever fails here is the file's fault, since the options are typed already.
    fn combine(
        options: Options,
        file: File,
        path: PathBuf,
        configs: Vec<PathBuf>,
        folders: Vec<Folder>,
    ) -> Result<Self> {
        let mut models = BTreeMap::new();
        for (name, named) in &file.models {
            models.insert(name.clone(), choice(named.clone(), &options)?);
        }
        let embedding_model = options.embedding_model.as_ref().or(file.embedding_model.as_ref()).map(|name| {
            let mut named = file.models.get(name).cloned().unwrap_or_else(|| unlisted(name, &options, &file));
            named.base_url.take_if(|_| named.model.ends_with(".gguf"));
            choice(named, &options)
        });
        let overrides = flags(&options).or(&Overrides::new(file.profile, file.passages, &file.without)?);
        Ok(Self {
            path,
            configs,
            has_servers: !file.mcp_servers.is_empty(),
            disabled_servers: file.disabled_servers.clone(),
            folders,
            tool_timeout: options.tool_timeout.or(file.tool_timeout).map(Duration::from_secs),
            model: choice(default_model(&options, &file), &options)?,
            models,
            embedding_model: embedding_model.transpose()?,
            threads: options.threads.or(file.threads),
            gpu_layers: options.gpu_layers.or(file.gpu_layers),
            own_kernels: !options.no_own_kernels && file.own_kernels.unwrap_or(true),
            memory: options.memory.unwrap_or(file.memory),
            memory_tokens: file.memory_tokens,
            sampling: sampling(&options, &file),
            thinking: options.thinking.or(thinking(&file)?).unwrap_or_default(),
            max_tokens: options.max_tokens.or(file.max_tokens),
            max_steps: options.max_steps.or(file.max_steps).map(|steps| steps.max(1) as usize),
            rules: rules(&options, &file)?,
            overrides,
            hidden: [&options.hide[..], &file.hide].concat(),
            command_variables: (options.command_variable.iter().chain(&file.command_variables))
                .map(|glob| glob.parse().map_err(|error: mcp_core::BadGlob| Error::Usage(error.to_string())))
                .collect::<Result<_>>()?,
            command_folders: [&options.command_read[..], &file.command_read].concat(),
            command_network: options.command_network || file.command_network,
            system_prompt: options.system_prompt.or(file.system_prompt),
            data_folder: options.data_folder,
        })
    }

    /// The model that `name` means in place of the default one: a name from the file, a GGUF, or another model of the
    /// same endpoint.
    pub(super) fn other_model(&self, name: &str) -> Choice {
        let source = match (self.models.get(name), &self.model.source) {
            (Some(choice), _) => return choice.clone(),
            (_, Source::Gguf { file: own, .. } | Source::Endpoint { model: own, .. }) if own == name => {
                return self.model.clone();
            }
            (_, Source::Endpoint { base_url, key, .. }) if !name.ends_with(".gguf") => {
                Source::Endpoint { base_url: base_url.clone(), model: name.to_owned(), key: key.clone() }
            }
            _ => Source::Gguf { file: name.to_owned(), projector: defaults::projector(name), is_picked: false },
        };
        Choice { source, tool_mode: self.model.tool_mode, context: self.model.context, overrides: Overrides::default() }
    }

    /// Whether commands in the sandbox start with the network.
    pub fn has_command_network(&self) -> bool {
        self.command_network
    }

    /// The model that the file calls `name`, or the default one.
    pub(super) fn named(&self, name: Option<&str>) -> Result<&Choice> {
        let Some(name) = name else { return Ok(&self.model) };
        self.models.get(name).ok_or_else(|| {
            let names: Vec<_> = self.models.keys().collect();
            Error::Invalid(format!("There is no model of that name. Leave it out, or use one of: {names:?}"))
        })
    }

    /// The default model's file, or its name at the endpoint.
    pub fn model_name(&self) -> &str {
        let (Source::Gguf { file: name, .. } | Source::Endpoint { model: name, .. }) = &self.model.source;
        name
    }

    /// The names of the file's `[models]`.
    pub fn model_names(&self) -> impl Iterator<Item = &str> {
        self.models.keys().map(String::as_str)
    }

    /// Refuses a model that is no file, and so is likely to be a mistyped name from the settings.
    pub(super) fn check_name(&self, choice: &Choice) -> Result<()> {
        match &choice.source {
            Source::Gguf { file, .. }
                if !self.models.is_empty() && !file.contains(['/', '\\']) && !Path::new(file).exists() =>
            {
                let names = self.models.keys().cloned().collect::<Vec<_>>().join(", ");
                Err(Error::Invalid(format!("there is no model or file called `{file}`. The settings have: {names}")))
            }
            _ => Ok(()),
        }
    }

    /// The settings file, which need not exist.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the model's paths start in a conversation about `folder`: the first folder of the file tools, or else that.
    pub fn base(&self, folder: &Path) -> PathBuf {
        self.folders.first().map_or(folder.to_owned(), |first| folder.join(&first.path).components().collect())
    }

    /// Whether the built-in file tools run.
    pub fn has_file_tools(&self) -> bool {
        !self.folders.is_empty()
    }

    /// The MCP configs whose servers are started.
    pub fn configs(&self) -> &[PathBuf] {
        &self.configs
    }

    /// Where conversations, memory and tokens are kept.
    pub fn data_folder(&self) -> Result<PathBuf> {
        self.data_folder.clone().map_or_else(|| stored(store::data_folder("agent-host")), Ok)
    }

    /// The most replies in one run.
    pub fn max_steps(&self) -> usize {
        self.max_steps.unwrap_or(DEFAULT_MAX_STEPS)
    }

    /// Whether a rule lets the model's commands run unasked.
    pub fn allows_commands(&self) -> bool {
        self.rules.allows_commands
    }

    /// Whether facts are remembered from one conversation to the next.
    pub fn uses_memory(&self) -> bool {
        self.memory
    }

    /// Gives an agent the settings of its loop, its rules and its sampling. A limit that is not set stays as it is.
    pub fn apply(&self, builder: AgentBuilder) -> AgentBuilder {
        let mut builder = builder.sampling(self.sampling.clone()).thinking(self.thinking).rules(self.rules.clone());
        if let Some(steps) = self.max_steps {
            builder = builder.max_steps(steps);
        }
        if let Some(tokens) = self.max_tokens {
            builder = builder.max_tokens(tokens);
        }
        if let Some(text) = &self.system_prompt {
            builder = builder.system_prompt(text);
        }
        builder.0.overrides = self.overrides.clone().or(&builder.0.overrides);
        builder
    }
}

fn folder(given: &Path) -> Folder {
    match given.to_str().and_then(|text| text.strip_suffix(":ro")) {
        Some(path) => Folder { path: plumbing::home::expand(path), is_read_only: true },
        None => Folder { path: plumbing::home::expand(given), is_read_only: false },
    }
}

/// A GGUF named by a flag runs here, whatever endpoint a variable names.
fn prefer_a_flags_gguf(options: &mut Options) {
    let is_inherited = |variable, value: &Option<String>| std::env::var(variable).ok() == *value;
    if options.model.as_ref().is_some_and(|model| model.ends_with(".gguf"))
        && !is_inherited("AGENT_HOST_MODEL", &options.model)
        && is_inherited("AGENT_HOST_BASE_URL", &options.base_url)
    {
        options.base_url = None;
    }
}

fn default_model(options: &Options, file: &File) -> Named {
    let name = options.model.as_deref().or(file.model.as_deref()).unwrap_or_default();
    let mut named = file.models.get(name).cloned().unwrap_or_else(|| unlisted(name, options, file));
    // A table's key goes to no other endpoint.
    if options.base_url.is_some() && options.base_url != named.base_url {
        named.base_url.clone_from(&options.base_url);
        (named.api_key_env, named.api_key_file) = (None, None);
        // Nor does its leave to send passages.
        named.passages = named.passages.filter(|sends| !sends);
    }
    named.api_key_env = options.api_key_env.clone().or(named.api_key_env);
    named.projector = options.projector.clone().or(named.projector);
    named
}

/// A model that has no table of its own.
fn unlisted(name: &str, options: &Options, file: &File) -> Named {
    // The file's endpoint does not apply to a GGUF, its key goes to no other endpoint, and its projector fits no other model.
    let own_url = file.base_url.clone().filter(|_| !name.ends_with(".gguf"));
    let is_own_endpoint = options.base_url.is_none() || options.base_url == file.base_url || file.base_url.is_none();
    Named {
        model: name.to_owned(),
        projector: file.projector.clone().filter(|_| file.model.as_deref().is_none_or(|own| own == name)),
        base_url: options.base_url.clone().or(own_url),
        api_key_env: options.api_key_env.clone().or(file.api_key_env.clone().filter(|_| is_own_endpoint)),
        tool_mode: file.tool_mode.clone(),
        context: file.context,
        ..Named::default()
    }
}

fn flags(options: &Options) -> Overrides {
    Overrides { size: options.profile, passages: options.passages, without: options.without.clone() }
}

fn choice(named: Named, options: &Options) -> Result<Choice> {
    let Named { model, projector, base_url, api_key_env, api_key_file, tool_mode, context, profile, passages, without } =
        named;
    let key = Key { variable: api_key_env, file: api_key_file };
    let source = match base_url {
        // A server that has one model takes any name.
        Some(base_url) if model.is_empty() => Source::Endpoint { base_url, model: "default".into(), key },
        Some(base_url) => Source::Endpoint { base_url, model, key },
        None => {
            let is_picked = model.is_empty();
            let file = if is_picked { defaults::model() } else { model };
            Source::Gguf { projector: projector.or_else(|| defaults::projector(&file)), file, is_picked }
        }
    };
    let tool_mode = options.tool_mode.or(tool_mode.as_deref().map(str::parse).transpose()?).unwrap_or_default();
    let overrides = flags(options).or(&Overrides::new(profile, passages, &without)?);
    Ok(Choice { source, tool_mode, context: options.context.or(context), overrides })
}

fn sampling(options: &Options, file: &File) -> Sampling {
    let mut sampling = Sampling::default();
    sampling.temperature = options.temperature.or(file.temperature);
    sampling.seed = options.seed.or(file.seed);
    sampling.top_p = file.top_p;
    sampling.top_k = file.top_k;
    sampling.min_p = file.min_p;
    sampling.repeat_penalty = file.repeat_penalty;
    sampling.presence_penalty = file.presence_penalty;
    sampling.frequency_penalty = file.frequency_penalty;
    sampling
}

fn thinking(file: &File) -> Result<Option<Thinking>> {
    Ok(match &file.thinking {
        None => None,
        Some(toml::Value::Boolean(true)) => Some(Thinking::On),
        Some(toml::Value::Boolean(false)) => Some(Thinking::Off),
        Some(toml::Value::String(text)) => Some(text.parse()?),
        Some(other) => Some(other.to_string().parse()?),
    })
}

fn rules(options: &Options, file: &File) -> Result<Rules> {
    let mut rules = if options.yes { Rules::default().allow("*")? } else { Rules::default() };
    for glob in file.allow.iter().chain(&options.allow) {
        rules = rules.allow(glob)?;
    }
    for glob in file.deny.iter().chain(&options.deny) {
        rules = rules.deny(glob)?;
    }
    Ok(rules)
}
