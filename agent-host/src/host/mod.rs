//! The host: settings in, agents out. Every front end goes through it.

mod attachments;
mod checking;
mod defaults;
mod edit;
mod file;
mod models;
mod options;
pub(crate) mod profile;
mod session;
mod settings;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use edit::SettingsEdit;
use llm_backend::{Location, Message, Model, ModelFile, Request};
use mcp_core::rmcp::ClientHandler;
use mcp_core::{Config, Hub, HubBuilder, Login};
pub use models::{ModelInfo, Startup};
pub use options::Options;
pub use session::{Session, Start};
pub use settings::Settings;
use settings::{Choice, Source};
use tokio::sync::{Mutex, OnceCell};
pub use workspace::{ListedServer, Workspace};

use crate::agent::setup::DEFAULT_CONTEXT;
use crate::error::{Error, Result};
use crate::help::questions::Examples;
use crate::model::LazyEmbedder;
use crate::{Agent, AgentBuilder, Approver, Memory, Notes, Permissions, Project, Sessions};

/// Makes agents from the user's settings. It loads each model once, and has no folder of its own.
///
/// ```no_run
/// use agent_host::{Host, Options, Start};
///
/// # async fn example() -> Result<(), agent_host::Error> {
/// let host = Host::new(Options::from_variables()?)?;
/// let mut session = host.open("notes".as_ref(), Start::New).await?;
/// let outcome = session.agent.run(&mut session.conversation, "What is here?", &|_| {}, &Default::default()).await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Host {
    options: Options,
    settings: Arc<Settings>,
    front: Front,
    models: Arc<Mutex<Models>>,
    /// The one that sessions open with, if not the default.
    first_model: Option<String>,
    memory: Arc<OnceCell<Memory>>,
    embedder: Option<Arc<LazyEmbedder>>,
}

/// By their names. `None` is the default one.
type Models = HashMap<Option<String>, Arc<dyn Model>>;

/// What the front end provides.
#[derive(Clone)]
struct Front {
    approver: Option<Arc<dyn Approver>>,
    offers_commands: bool,
    with_handler: Arc<dyn Fn(HubBuilder) -> HubBuilder + Send + Sync>,
    report: Arc<models::Report>,
}

/// Sets up a [`Host`].
#[must_use]
pub struct HostBuilder {
    options: Options,
    front: Front,
    model: Option<Arc<dyn Model>>,
}

impl HostBuilder {
    /// Sets whom agents ask. With nobody, a call that needs approval is refused.
    pub fn approver(mut self, approver: Arc<dyn Approver>) -> Self {
        self.front.approver = Some(approver);
        self
    }

    /// Offers `run_command` to agents that have an approver. Call it only if that is a person.
    pub fn commands(mut self) -> Self {
        self.front.offers_commands = true;
        self
    }

    /// Sets who answers the servers' own questions.
    pub fn handler(mut self, handler: impl ClientHandler + Clone) -> Self {
        self.front.with_handler = Arc::new(move |builder| builder.handler(handler.clone()));
        self
    }

    /// Sets who hears of downloads, loading and servers' faults.
    pub fn on_startup(mut self, report: impl Fn(Startup) + Send + Sync + 'static) -> Self {
        self.front.report = Arc::new(report);
        self
    }

    /// Uses this in place of the settings' default model.
    pub fn model(self, model: Arc<dyn Model>) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Reads the settings. It starts no server, and loads no model.
    pub fn build(self) -> Result<Host> {
        let settings = Arc::new(Settings::resolve(self.options.clone())?);
        let embedder = models::for_passages(&settings, self.model.is_none(), self.front.report.clone()).map(Arc::new);
        let models = Arc::new(Mutex::new(self.model.map(|model| (None, model)).into_iter().collect()));
        Ok(Host {
            options: self.options,
            settings,
            front: self.front,
            models,
            first_model: None,
            memory: Arc::default(),
            embedder,
        })
    }
}

fn absolute(folder: &Path) -> Result<PathBuf> {
    std::path::absolute(folder).map_err(|error| Error::Invalid(format!("{}: {error}", folder.display())))
}

impl Host {
    /// A host with nobody to ask.
    pub fn new(options: Options) -> Result<Self> {
        Self::builder(options).build()
    }

    /// Starts from these options.
    pub fn builder(options: Options) -> HostBuilder {
        let front = Front {
            approver: None,
            offers_commands: false,
            with_handler: Arc::new(|builder| builder),
            report: Arc::new(|_| {}),
        };
        HostBuilder { options, front, model: None }
    }

    /// The same host and models, with `handler` to answer its servers' questions.
    #[must_use]
    pub fn with_handler(&self, handler: impl ClientHandler + Clone) -> Self {
        let with_handler = Arc::new(move |builder: HubBuilder| builder.handler(handler.clone()));
        Self { front: Front { with_handler, ..self.front.clone() }, ..self.clone() }
    }

    /// The same host, whose sessions open with the model that [`Self::switch_model`] takes `name` for. `None` is the default one.
    #[must_use]
    pub fn opening_with(&self, name: Option<&str>) -> Self {
        Self { first_model: name.map(str::to_owned), ..self.clone() }
    }

    /// What the options and the file came to.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A host with the settings as the file has them now. The default model stays loaded, if it is the same.
    pub fn reread(&self) -> Result<Self> {
        self.with_options(self.options.clone())
    }

    /// Writes `edit` into the settings file, and gives a host that goes by it, whatever the options said of the same thing.
    pub fn edited(&self, edit: &SettingsEdit) -> Result<Self> {
        let mut options = self.options.clone();
        edit.write(&self.settings, &mut options)?;
        self.with_options(options)
    }

    fn with_options(&self, options: Options) -> Result<Self> {
        let mut host = HostBuilder { options, front: self.front.clone(), model: None }.build()?;
        let loading = |Settings { model, threads, gpu_layers, own_kernels, .. }: &Settings| {
            (model.source.clone(), model.tool_mode, model.context, *threads, *gpu_layers, *own_kernels)
        };
        if let (true, Ok(loaded)) = (loading(&self.settings) == loading(&host.settings), self.models.try_lock()) {
            host.models =
                Arc::new(Mutex::new(loaded.get(&None).map(|model| (None, model.clone())).into_iter().collect()));
        }
        Ok(host)
    }

    /// The servers that the configs and the settings have for `folder`, also those that are switched off.
    pub fn servers(&self, folder: &Path) -> Vec<ListedServer> {
        workspace::listed(&self.settings, folder)
    }

    /// Starts the settings' servers for `folder`. One that fails does not stop the others.
    pub async fn workspace(&self, folder: &Path) -> Result<Workspace> {
        self.start_servers(folder, &self.settings.configs, Config::default()).await
    }

    async fn start_servers(&self, folder: &Path, configs: &[PathBuf], further: Config) -> Result<Workspace> {
        let folder = absolute(folder)?;
        let (config, files) = workspace::servers(&self.settings, &folder, configs, &further)?;
        let hub = self.hub_builder()?.connect(&config).await;
        for server in hub.status() {
            let warnings = server.warnings.iter().map(|warning| format!("server `{}`: {warning}", server.name));
            for text in server.error.iter().map(ToString::to_string).chain(warnings) {
                (self.front.report)(Startup::Warning(text));
            }
        }
        let configs = configs.iter().map(|path| absolute(path)).collect::<Result<_>>()?;
        let base = self.settings.base(&folder);
        let permissions = Permissions::new(&self.settings.data_folder()?, &base);
        let (shell, watch) = workspace::shell_and_watch(&self.settings, &folder)?;
        Ok(Workspace { folder, base, hub, files, configs, further, permissions, shell, watch })
    }

    /// An agent with the settings, the memory and the approver. `model` is a name in the settings, or the default one.
    pub async fn agent(&self, workspace: &Workspace, model: Option<&str>) -> Result<AgentBuilder> {
        self.builder_for(workspace, self.model(model).await?, self.settings.named(model)?).await
    }

    async fn builder_for(&self, workspace: &Workspace, model: Arc<dyn Model>, choice: &Choice) -> Result<AgentBuilder> {
        let mut project = Project::read_unhidden(
            &workspace.base,
            model.context_size().unwrap_or(DEFAULT_CONTEXT),
            workspace.watch.clone(),
        );
        project.add_skills_of(&workspace.hub).await;
        if !project.files().is_empty() {
            (self.front.report)(Startup::Instructions(project.files().to_vec()));
        }
        project.warnings().iter().for_each(|text| (self.front.report)(Startup::Warning(text.clone())));
        let mut builder = self.settings.apply(Agent::builder(model, workspace.hub.clone()));
        if let Some(mut shell) =
            workspace.shell.clone().filter(|_| self.front.offers_commands || self.settings.rules.allows_commands)
        {
            shell.readable.extend(project.skills().iter().filter_map(|skill| skill.folder().map(Path::to_owned)));
            builder = builder.commands(shell);
        }
        builder = builder.project(project);
        builder.0.overrides = choice.overrides.clone().or(&builder.0.overrides);
        builder.0.embedder.clone_from(&self.embedder);
        builder.0.examples = Arc::new(Examples::read(&self.settings.path.with_file_name("examples.toml"))?);
        builder.0.notes = self.notes()?;
        builder.0.folder = Some(workspace.base.clone());
        builder.0.watch.clone_from(&workspace.watch);
        builder.0.configs.clone_from(&workspace.configs);
        builder.0.permissions = workspace.permissions.clone();
        if let Some(memory) = self.memory_if_on().await? {
            builder = builder.memory(memory);
        }
        if let Some(approver) = &self.front.approver {
            builder = builder.approver(approver.clone());
        }
        Ok(builder)
    }

    /// The model that the settings call `name`, or the default one.
    pub async fn model(&self, name: Option<&str>) -> Result<Arc<dyn Model>> {
        self.load(name, self.settings.named(name)?).await
    }

    async fn load(&self, name: Option<&str>, choice: &Choice) -> Result<Arc<dyn Model>> {
        let is_default =
            |name: &&str| choice.source == self.settings.model.source && !self.settings.models.contains_key(*name);
        let key = name.filter(|name| !is_default(name)).map(str::to_owned);
        let mut loaded = self.models.lock().await;
        if let Some(model) = loaded.get(&key) {
            return Ok(model.clone());
        }
        self.settings.check_name(choice)?;
        let model = models::chat_model(choice, &self.settings, &*self.front.report).await?;
        loaded.insert(key, model.clone());
        Ok(model)
    }

    /// Tries the default model, and says in a line how it is. It downloads nothing, and sends an endpoint a few words.
    pub async fn check_model(&self) -> Result<String> {
        let name = match &self.settings.model.source {
            Source::Gguf { file, .. } if ModelFile::new(file).needs_download() => {
                return Ok(format!("{file} will be downloaded when it is first used"));
            }
            Source::Gguf { file: name, .. } | Source::Endpoint { model: name, .. } => name,
        };
        let model = self.model(None).await?;
        let mut request = Request::new(vec![Message::user("Say OK.")]);
        request.max_tokens = Some(if model.location() == Location::InProcess { 1 } else { 16 });
        model.complete(request).await?;
        let device = model.device().map(|device| format!(". It runs on {device}")).unwrap_or_default();
        Ok(match model.context_size() {
            Some(tokens) => format!("{name} answers, with a context of {tokens} tokens{device}"),
            None => format!("{name} answers. It does not tell its context size; --context sets that"),
        })
    }

    /// Fetches the default model, and gives its path. One behind an endpoint has none.
    pub async fn download(&self) -> Result<Option<PathBuf>> {
        let Source::Gguf { file, .. } = &self.settings.model.source else { return Ok(None) };
        self.settings.check_name(&self.settings.model)?;
        let path = models::fetch(file, &*self.front.report).await?;
        path.metadata().map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
        Ok(Some(path))
    }

    /// The stored conversations.
    pub fn sessions(&self) -> Result<Sessions> {
        Sessions::open(&self.settings.data_folder()?)
    }

    /// What has been learnt of servers.
    pub fn notes(&self) -> Result<Notes> {
        Ok(Notes::new(self.settings.data_folder()?.join("notes")))
    }

    /// Deletes the embedded models' cached states of conversations, which hold their text.
    pub fn forget_states(&self) -> Result<()> {
        #[cfg(feature = "embedded")]
        llm_backend::Embedded::forget_conversations()
            .map_err(|error| Error::Storage(format!("a model's cached state could not be deleted: {error}")))?;
        Ok(())
    }

    /// The memory with its embedding model, whether or not agents use it.
    pub async fn memory(&self) -> Result<Memory> {
        let open = async || {
            let embedder = models::embedder(&self.settings, &*self.front.report).await?;
            let mut memory = Memory::open(&self.settings.data_folder()?)?.embedder(embedder);
            if let Some(tokens) = self.settings.memory_tokens {
                memory = memory.budget_tokens(tokens);
            }
            Ok(memory)
        };
        self.memory.get_or_try_init(open).await.cloned()
    }

    async fn memory_if_on(&self) -> Result<Option<Memory>> {
        if self.settings.memory { self.memory().await.map(Some) } else { Ok(None) }
    }

    /// Signs in to the server called `server`, and keeps its tokens.
    pub async fn login(&self, folder: &Path, server: &str, login: Login) -> Result<()> {
        let (config, _) =
            workspace::servers(&self.settings, &absolute(folder)?, &self.settings.configs, &Config::default())?;
        let Some(spec) = config.servers().iter().find(|spec| spec.name() == server) else {
            return Err(Error::Usage(format!("the config has no server called `{server}`; give --config or --from")));
        };
        let hub = self.hub_builder()?.login(login).connect(&Config::from_iter([spec.clone()])).await;
        let failure = hub.status().into_iter().find_map(|status| status.error);
        hub.close().await;
        failure.map_or(Ok(()), |error| Err(error.into()))
    }

    fn hub_builder(&self) -> Result<HubBuilder> {
        let mut builder = Hub::builder().token_dir(self.settings.data_folder()?.join("tokens"));
        if let Some(timeout) = self.settings.tool_timeout {
            builder = builder.call_timeout(timeout);
        }
        Ok((self.front.with_handler)(builder))
    }
}
