//! A server's questions, asked in the editor.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{CreateElicitationRequest, ElicitationCapabilities};
use mcp_core::Origin;
use mcp_core::rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use super::updates::Updates;
use crate::form;

#[derive(Clone)]
pub struct Elicitor {
    pub updates: Arc<Updates>,
    pub modes: Option<ElicitationCapabilities>,
}

impl Elicitor {
    fn takes(&self, mode: &str) -> bool {
        self.modes
            .as_ref()
            .is_some_and(|modes| if mode == "url" { modes.supports_url() } else { modes.supports_form() })
    }

    /// The two protocols have the same forms and answers. `None` if the editor cannot ask this.
    async fn ask(&self, server: &str, asked: &Value) -> Option<ElicitResult> {
        let message = format!("The server {server:?} asks: {}", asked["message"].as_str()?);
        let mut request = match asked["url"].as_str() {
            Some(url) => {
                json!({"mode": "url", "url": form::web_address(url)?.as_str(), "elicitationId": uuid::Uuid::new_v4().to_string()})
            }
            None => json!({"mode": "form", "requestedSchema": asked["requestedSchema"]}),
        };
        (request["message"], request["sessionId"]) = (message.into(), json!(self.updates.id));
        if !self.takes(request["mode"].as_str()?) {
            return None;
        }
        let request: CreateElicitationRequest = serde_json::from_value(request).ok()?;
        let answer = json!(self.updates.connection.send_request(request).block_task().await.ok()?);
        Some(match answer["action"].as_str()? {
            "accept" => form::accepted(answer["content"].as_object().cloned()),
            "decline" => ElicitResult::new(ElicitationAction::Decline),
            _ => ElicitResult::new(ElicitationAction::Cancel),
        })
    }
}

impl ClientHandler for Elicitor {
    fn get_info(&self) -> ClientConfig {
        let modes: Value =
            ["form", "url"].into_iter().filter(|mode| self.takes(mode)).map(|mode| (mode, json!({}))).collect();
        let mut info = form::client_info();
        info.capabilities.elicitation = serde_json::from_value(modes.clone()).ok().filter(|_| modes != json!({}));
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let server = context.extensions.get::<Origin>().map_or("", |origin| &origin.server);
        let answer = context.ct.run_until_cancelled(self.ask(server, &json!(request))).await.flatten();
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
