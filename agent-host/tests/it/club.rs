//! A server like many in the wild: it has no annotations, and sends its errors as plain text.

use std::sync::Arc;

use agent_host::llm_backend::Location;
use agent_host::mcp_core::ServerSpec;
use agent_host::mcp_core::rmcp::model::*;
use agent_host::mcp_core::rmcp::service::RequestContext;
use agent_host::mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::Rig;

#[derive(Clone, Default)]
pub struct Club {
    /// The tools that have been called.
    pub called: Arc<Mutex<Vec<String>>>,
}

impl Club {
    /// A rig with only this server.
    pub async fn rig(&self, location: Location) -> Rig {
        let mut rig = Rig::new(location, &[]).await;
        rig.connect([ServerSpec::embedded("club", self.clone())]).await;
        rig
    }

    pub fn has_had(&self, tool: &str) -> bool {
        self.called.lock().iter().any(|called| called == tool)
    }
}

impl ServerHandler for Club {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name, description, schema: Value| Tool::new(name, description, schema.as_object().unwrap().clone());
        let properties = json!({"member_id": {"type": "integer"}, "deadline": {"type": "string"}});
        Ok(ListToolsResult::with_all_items(vec![
            tool("list_members", "Lists the members. They come in order.", json!({"type": "object"})),
            tool(
                "mark_paid",
                "Marks a fee as paid.",
                json!({"type": "object", "properties": properties, "required": ["member_id"]}),
            ),
        ]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.called.lock().push(call.name.to_string());
        let members = json!([{"id": 17, "name": "Ruth Hale"}, {"id": 21, "name": "Tina Brighton"}]);
        let text = match call.arguments.unwrap_or_default().get("member_id").and_then(Value::as_u64) {
            None => format!("{members:#}"),
            Some(17 | 21) => "1 row changed".to_owned(),
            Some(_) => "0 rows changed".to_owned(),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}
