//! The methods of llmbasedos, each a row over a real tool and behind the same checks.

mod call;
mod files;
mod services;

use std::sync::Arc;

use mcp_core::rmcp::ErrorData;
use mcp_core::rmcp::model::ErrorCode;
use serde_json::{Value, json};

use self::call::{Call, Reply, invalid};
use crate::caller::Caller;
use crate::counters::{Claim, UNLIMITED};
use crate::gate::Gateway;
use crate::models;
use crate::outbox::Outbox;

/// A method, the tool behind it, and its positional parameters. The first `required` must be given.
struct Row {
    method: &'static str,
    tool: &'static str,
    parameters: &'static [&'static str],
    required: usize,
}

const fn row(method: &'static str, tool: &'static str, parameters: &'static [&'static str], required: usize) -> Row {
    Row { method, tool, parameters, required }
}

#[rustfmt::skip]
const ROWS: [Row; 20] = [
    row("mcp.fs.list", "list_directory", &["path"], 1),
    row("mcp.fs.read", "read_text_file", &["path", "encoding"], 1),
    row("mcp.fs.write", "write_file", &["path", "content", "encoding", "append"], 2),
    row("mcp.fs.delete", "delete_path", &["path", "recursive"], 1),
    row("mcp.fs.embed", "index_folder", &["path", "recursive"], 1),
    row("mcp.fs.search", "semantic_search", &["query", "top_k", "path"], 1),
    row("mcp.mail.listAccounts", "list_accounts", &[], 0),
    row("mcp.mail.listFolders", "list_folders", &["account"], 1),
    row("mcp.mail.listMessages", "list_messages", &["account", "folder", "options"], 2),
    row("mcp.mail.getMessage", "get_message", &["account", "folder", "uid", "options"], 3),
    row("mcp.mail.parseIcalendar", "parse_icalendar", &["text"], 1),
    row("mcp.sync.listRemotes", "list_remotes", &[], 0),
    row("mcp.sync.listJobs", "list_jobs", &[], 0),
    row("mcp.sync.runJob", "run_job", &["options"], 1),
    row("mcp.sync.getJobStatus", "get_job_status", &["id"], 1),
    row("mcp.sync.stopJob", "stop_job", &["id"], 1),
    row("mcp.agent.listWorkflows", "list_workflows", &[], 0),
    row("mcp.agent.runWorkflow", "run_workflow", &["workflow", "inputs"], 1),
    row("mcp.agent.getWorkflowStatus", "get_workflow_status", &["id"], 1),
    row("mcp.agent.stopWorkflow", "stop_workflow", &["id"], 1),
];
const OWN: [&str; 3] = ["mcp.hello", "mcp.licence.check", "mcp.listCapabilities"];
const CHAT: &str = "mcp.llm.chat";

impl Call<'_> {
    fn rows(&self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter().filter(|row| self.find(row.tool).is_some())
    }

    fn capabilities(&self) -> Value {
        let rows: Vec<_> = self.rows().collect();
        let service = |row: &Row| row.method.split('.').nth(1);
        let method = |row: &&Row| {
            let items: Value = row.parameters.iter().map(|name| json!({"description": name})).collect();
            let schema =
                json!({"type": "array", "items": items, "minItems": row.required, "maxItems": row.parameters.len()});
            json!({"method": row.method, "description": self.find(row.tool).and_then(|tool| tool.tool.description), "params_schema": schema})
        };
        let group = |rows: &[&Row]| json!({"service_name": service(rows[0]), "description": "", "version": env!("CARGO_PKG_VERSION"), "capabilities": rows.iter().map(method).collect::<Value>()});
        rows.chunk_by(|a, b| service(a) == service(b)).map(group).collect()
    }

    async fn licence(&self, methods: Vec<&str>) -> Reply {
        let rights = &self.rights;
        let tier = self.rights.tier();
        let (name, milliseconds) = models::today(&self.rights.user);
        let requests = self
            .gateway
            .count(rights, 0)
            .await?
            .zip(tier.requests)
            .map(|(grant, limit)| (i64::from(limit) - grant.used).max(0));
        let tokens =
            self.gateway.take(Claim { name: &name, least: 0, most: 0, limit: UNLIMITED, milliseconds }).await?.used;
        Ok(json!({
            "tier": rights.tier_name, "user_identifier": rights.user, "key_id": rights.key, "is_valid": true, "expires_at": rights.expires,
            "allowed_capabilities": methods, "allowed_llm_models": models::permitted(rights).collect::<Vec<_>>(),
            "rate_limit_requests": tier.requests, "rate_limit_window_seconds": tier.window_seconds(), "requests_remaining": requests,
            "max_llm_tokens_per_request": tier.tokens_per_request, "max_llm_tokens_per_day": tier.tokens_per_day,
            "llm_tokens_today_remaining": tier.tokens_per_day.map(|limit| limit.saturating_sub(tokens.max(0).unsigned_abs())),
        }))
    }

    /// A streamed reply is several results with the request's id.
    async fn chat(&self, params: &[Value], id: &Value, outbox: &Outbox) -> Reply {
        let mut request = params.get(1).and_then(Value::as_object).cloned().unwrap_or_default();
        request.insert(
            "messages".into(),
            params
                .first()
                .filter(|messages| messages.is_array())
                .ok_or_else(|| invalid("the parameters are [messages, options]"))?
                .clone(),
        );
        let streams = request.get("stream") == Some(&true.into());
        let mut replies = models::start(self.gateway.clone(), self.caller.clone(), request);
        while let Some(reply) = replies.recv().await.transpose()? {
            if !streams {
                return Ok(reply);
            }
            outbox
                .send(
                    json!({"jsonrpc": "2.0", "id": id, "result": {"type": "llm_chunk", "content": reply}}).to_string(),
                )
                .await;
        }
        Ok(json!({"type": "llm_stream_end"}))
    }

    async fn dispatch(&self, request: &Value, outbox: &Outbox) -> Reply {
        let method = request["method"].as_str().unwrap_or_default();
        let params = match &request["params"] {
            Value::Array(params) => &params[..],
            other if other.is_null() || *other == json!({}) => &[],
            _ => return Err(invalid("the parameters must be a list")),
        };
        let methods = || {
            let mut methods: Vec<_> = self
                .rows()
                .map(|row| row.method)
                .chain(OWN)
                .chain(models::permitted(&self.rights).next().map(|_| CHAT))
                .collect();
            methods.sort_unstable();
            methods
        };
        let row = match (method, ROWS.iter().find(|row| row.method == method)) {
            (_, Some(row)) => row,
            ("mcp.hello", _) => return Ok(methods().into()),
            ("mcp.listCapabilities", _) => return Ok(self.capabilities()),
            ("mcp.licence.check", _) => return self.licence(methods()).await,
            (CHAT, _) => return self.chat(params, &request["id"], outbox).await,
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "no such method; mcp.hello lists them", None)),
        };
        if !(row.required..=row.parameters.len()).contains(&params.len()) {
            return Err(invalid(format!(
                "the parameters are {:?}, of which the first {} are required",
                row.parameters, row.required
            )));
        }
        let named =
            Value::Object(row.parameters.iter().map(|name| (*name).to_owned()).zip(params.iter().cloned()).collect());
        match row.tool {
            "list_directory" | "read_text_file" | "write_file" | "delete_path" => {
                files::call(self, row.tool, named).await
            }
            tool => Ok(services::result(
                tool,
                &self.tool(tool, services::arguments(tool, named)?).await?.structured_content.unwrap_or_default(),
            )),
        }
    }
}

pub async fn answer(gateway: Arc<Gateway>, caller: Caller, request: Value, outbox: Outbox) {
    let outcome = async {
        Call { rights: gateway.rights(&caller)?, gateway: &gateway, caller: &caller }.dispatch(&request, &outbox).await
    };
    let outcome = outcome.await.and_then(|result| outbox.backlog.admit(&result).map(|()| result));
    let (key, value) = outcome.map_or_else(|error| ("error", json!(error)), |result| ("result", result));
    if let Some(id) = request.get("id") {
        outbox.send(json!({"jsonrpc": "2.0", "id": id, key: value}).to_string()).await;
    }
}
