//! A server's questions, asked at the terminal.

use mcp_core::Origin;
use mcp_core::rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, JsonObject,
};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use super::{Asker, BOLD, clean, complain, open_in_browser, styled};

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

fn accepted(content: Option<JsonObject>) -> ElicitResult {
    let mut result = ElicitResult::new(ElicitationAction::Accept);
    result.content = content.map(Into::into);
    result
}

impl Asker {
    async fn agrees(&self, preface: String, question: &str) -> Option<bool> {
        Some(self.ask(preface, &format!("{question} [y/n]: ")).await?.to_lowercase().starts_with('y'))
    }

    /// `None` if the user interrupts.
    async fn answer(&self, server: &str, request: &Value) -> Option<ElicitResult> {
        let message = format!("The server `{server}` asks: {}", request["message"].as_str().unwrap_or_default());
        let preface = styled(BOLD, message.trim_end()) + "\n";
        let answer = match request["url"].as_str() {
            Some(url) => self.visit(preface, url).await?,
            None if self.agrees(preface, "Answer it?").await? => self.fill(&request["requestedSchema"]).await?,
            None => None,
        };
        Some(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Decline)))
    }

    /// The address is shown whole and with its real host, and is opened only if the user agrees.
    async fn visit(&self, preface: String, url: &str) -> Option<Option<ElicitResult>> {
        let Some(url) = url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            complain(&format!("{preface}Its address is not a web page, so that is declined."));
            return Some(None);
        };
        let host = url.host_str().unwrap_or_default();
        let caution = if host.contains("xn--") { ", whose name may imitate another's" } else { "" };
        if !self.agrees(format!("{preface}  {url}\n"), &format!("Open this page of {host}{caution}?")).await? {
            return Some(None);
        }
        open_in_browser(url.as_str());
        self.ask(String::new(), "Press Enter when you have finished there. ").await?;
        Some(Some(accepted(None)))
    }

    /// Asks for each field, and sends nothing until the user has seen all the answers together.
    async fn fill(&self, form: &Value) -> Option<Option<ElicitResult>> {
        let mut content = JsonObject::new();
        loop {
            for (name, schema) in form["properties"].as_object().into_iter().flatten() {
                let required = form["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
                let earlier = content.get(name).or(schema.get("default")).cloned();
                content.extend(self.field(name, schema, earlier, required).await?.map(|value| (name.clone(), value)));
            }
            if content.is_empty() {
                return Some(Some(accepted(Some(content))));
            }
            let answers: String = content.iter().map(|(name, value)| clean(&format!("  {name} = {value}\n"))).collect();
            let choice = self.ask(format!("Your answers:\n{answers}"), "Send them? [y]es, [e]dit or [n]o: ").await?;
            match choice.to_lowercase().chars().next() {
                Some('y') => return Some(Some(accepted(Some(content)))),
                Some('n') => return Some(None),
                _ => {}
            }
        }
    }

    async fn field(&self, name: &str, schema: &Value, default: Option<Value>, required: bool) -> Option<Option<Value>> {
        let options = [choices(schema), choices(&schema["items"])].concat().join(", ");
        let hint = if options.is_empty() {
            schema["description"].as_str().or(schema["type"].as_str()).unwrap_or("text")
        } else {
            &options
        };
        let shown = default.as_ref().map(|default| format!(" [{default}]")).unwrap_or_default();
        loop {
            let text = self.ask(String::new(), &format!("  {name} ({hint}){shown}: ")).await?;
            let answer = if text.is_empty() { default.clone() } else { value(&text, schema) };
            if answer.is_some() || (text.is_empty() && !required) {
                return Some(answer);
            }
        }
    }
}

/// Roots are not offered, because some servers let them replace the folders that the user configured.
impl ClientHandler for Asker {
    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"elicitation": {"form": {}, "url": {}}})).unwrap_or_default();
        ClientConfig::new(capabilities, Implementation::new("agent-host", env!("CARGO_PKG_VERSION")))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = serde_json::to_value(request).unwrap_or_default();
        let server = context.extensions.get::<Origin>().map_or("", |origin| &origin.server);
        Ok(self.answer(server, &request).await.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
