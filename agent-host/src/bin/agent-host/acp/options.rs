//! What the user can set for a session in the editor.

use agent_client_protocol::v1::schema::*;
use agent_host::{ModelInfo, Settings, Shell};

use super::wire::{Reply, invalid};

#[derive(Clone, PartialEq)]
pub struct Choices {
    /// As `Host::switch_model` takes it. `None` is the default one.
    pub model: Option<String>,
    pub has_network: bool,
}

fn value_of(model: &ModelInfo) -> String {
    model.listed_as.clone().unwrap_or_else(|| model.name.clone())
}

fn offered(model: &ModelInfo) -> SessionConfigSelectOption {
    let value = value_of(model);
    let name = value.rsplit(['/', '\\', ':']).next().filter(|_| model.endpoint.is_none()).unwrap_or(&value).to_owned();
    SessionConfigSelectOption::new(value, name).description(match &model.endpoint {
        Some(origin) => format!("All that it reads goes to {origin}"),
        None if model.needs_download => "Runs on this machine, once it has been downloaded".to_owned(),
        None => "Runs on this machine".to_owned(),
    })
}

impl Choices {
    pub fn new(settings: &Settings) -> Self {
        Self { model: None, has_network: settings.has_command_network() }
    }

    pub fn options(&self, settings: &Settings) -> Vec<SessionConfigOption> {
        let models = settings.models();
        let current = self.model.clone().or_else(|| models.first().map(value_of)).unwrap_or_default();
        let model =
            SessionConfigOption::select("model", "Model", current, models.iter().map(offered).collect::<Vec<_>>());
        let states =
            [("off", "No network"), ("on", "Network")].map(|(value, name)| SessionConfigSelectOption::new(value, name));
        let network = SessionConfigOption::select(
            "network",
            "Commands",
            if self.has_network { "on" } else { "off" },
            states.to_vec(),
        );
        let network =
            Shell::has_sandbox().then(|| network.description("Whether commands in the sandbox may use the network"));
        [model.category(SessionConfigOptionCategory::Model)].into_iter().chain(network).collect()
    }

    pub fn set(&mut self, settings: &Settings, request: &SetSessionConfigOptionRequest) -> Reply<()> {
        let value = request.value.as_value_id().map_or("", |value| &value.0);
        match (&*request.config_id.0, value) {
            ("network", "on" | "off") if Shell::has_sandbox() => self.has_network = value == "on",
            ("model", _) if let Some(model) = settings.models().iter().find(|model| value_of(model) == value) => {
                self.model = (!model.is_in_use).then(|| value.to_owned());
            }
            _ => return Err(invalid("there is no such option, or it has no such value")),
        }
        Ok(())
    }
}
