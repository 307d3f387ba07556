//! A server's questions, asked at the terminal.

use mcp_core::rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, JsonObject,
};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::Value;

use super::{Asker, BOLD, styled};

fn choices(schema: &Value) -> Vec<&str> {
    let listed = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

/// The value that `text` means under `schema`, if it is a valid one.
fn value(text: &str, schema: &Value) -> Option<Value> {
    let within = |number: f64, low: &str, high: &str| {
        schema[low].as_f64().is_none_or(|low| number >= low) && schema[high].as_f64().is_none_or(|high| number <= high)
    };
    match schema["type"].as_str() {
        Some("boolean") => match text.to_lowercase().as_str() {
            "y" | "yes" | "true" => Some(true.into()),
            "n" | "no" | "false" => Some(false.into()),
            _ => None,
        },
        Some("integer") => {
            text.parse::<i64>().ok().filter(|number| within(*number as f64, "minimum", "maximum")).map(Into::into)
        }
        Some("number") => text
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && within(*number, "minimum", "maximum"))
            .map(Into::into),
        Some("array") => text.split(',').map(|item| value(item.trim(), &schema["items"])).collect(),
        _ => {
            let listed = choices(schema).is_empty() || choices(schema).contains(&text);
            (listed && within(text.chars().count() as f64, "minLength", "maxLength")).then(|| text.into())
        }
    }
}

impl Asker {
    async fn fill(&self, request: &Value) -> Option<ElicitResult> {
        let message = format!(
            "A server asks: {} {}",
            request["message"].as_str().unwrap_or_default(),
            request["url"].as_str().unwrap_or_default()
        );
        if !self
            .ask(styled(BOLD, message.trim_end()) + "\n", "Answer it? [y/n]: ")
            .await?
            .to_lowercase()
            .starts_with('y')
        {
            return Some(ElicitResult::new(ElicitationAction::Decline));
        }
        let form = &request["requestedSchema"];
        let mut content = JsonObject::new();
        for (name, schema) in form["properties"].as_object().into_iter().flatten() {
            let required = form["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
            let options = [choices(schema), choices(&schema["items"])].concat().join(", ");
            let hint = if options.is_empty() {
                schema["description"].as_str().or(schema["type"].as_str()).unwrap_or("text")
            } else {
                &options
            };
            let default = schema.get("default").map(|default| format!(" [{default}]")).unwrap_or_default();
            loop {
                let text = self.ask(String::new(), &format!("  {name} ({hint}){default}: ")).await?;
                let answer = if text.is_empty() { schema.get("default").cloned() } else { value(&text, schema) };
                if answer.is_some() || (text.is_empty() && !required) {
                    content.extend(answer.map(|answer| (name.clone(), answer)));
                    break;
                }
            }
        }
        let mut result = ElicitResult::new(ElicitationAction::Accept);
        result.content = form.is_object().then(|| content.into());
        Some(result)
    }
}

/// Roots are not offered, because some servers let them replace the folders that the user configured.
impl ClientHandler for Asker {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_elicitation().build();
        ClientConfig::new(capabilities, Implementation::new("agent-host", env!("CARGO_PKG_VERSION")))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = serde_json::to_value(request).unwrap_or_default();
        Ok(self.fill(&request).await.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
