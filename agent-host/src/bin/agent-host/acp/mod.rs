//! `acp`: an editor's agent, by the Agent Client Protocol.

mod approve;
mod content;
mod session;
mod updates;
mod wire;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Agent, Stdio, on_receive_notification, on_receive_request};
use agent_host::{Host, Options, Start};
use mcp_core::{Config, ServerSpec};
use parking_lot::Mutex;
use session::Open;
use wire::{Connection, Reply, failed, invalid};

use crate::front;
use crate::terminal::Status;

const MAX_SESSIONS: usize = 256;

struct State {
    host: Host,
    sessions: Mutex<HashMap<SessionId, Arc<Open>>>,
}

fn server(given: McpServer) -> Reply<ServerSpec> {
    let remote = |name: String, url: String, headers: Vec<HttpHeader>| {
        headers.into_iter().fold(ServerSpec::url(name, &url), |spec, header| spec.header(header.name, header.value))
    };
    Ok(match given {
        McpServer::Stdio(McpServerStdio { name, command, args, env, .. }) => {
            let spec = ServerSpec::command(name, command.to_string_lossy(), args);
            env.into_iter().fold(spec, |spec, variable| spec.env(variable.name, variable.value))
        }
        McpServer::Http(McpServerHttp { name, url, headers, .. })
        | McpServer::Sse(McpServerSse { name, url, headers, .. }) => remote(name, url, headers),
        _ => return Err(invalid("an MCP server must use stdio, HTTP or SSE")),
    })
}

impl State {
    async fn open(
        &self,
        folder: &Path,
        servers: Vec<McpServer>,
        start: Start,
        connection: Connection,
    ) -> Reply<Arc<Open>> {
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(invalid("cwd must be the absolute path of a folder"));
        } else if self.sessions.lock().len() >= MAX_SESSIONS {
            return Err(failed(format!("{MAX_SESSIONS} sessions are open. Restart the agent")));
        }
        let servers =
            servers.into_iter().map(|given| Ok(server(given)?.in_folder(folder))).collect::<Reply<Config>>()?;
        let session = self.host.open_with(folder, start, servers).await.map_err(failed)?;
        let open = Arc::new(Open::new(&self.host, session, connection));
        self.sessions.lock().insert(open.id().clone(), open.clone());
        Ok(open)
    }

    async fn load(&self, request: LoadSessionRequest, connection: Connection) -> Reply<Arc<Open>> {
        if let Ok(open) = self.find(&request.session_id)
            && open.is_blank().await
        {
            return Ok(open);
        }
        let earlier = self.sessions.lock().remove(&request.session_id);
        if let Some(earlier) = earlier {
            earlier.close().await;
        }
        let start = Start::Stored(request.session_id.to_string());
        let open = self.open(&request.cwd, request.mcp_servers, start, connection).await?;
        open.replay().await;
        Ok(open)
    }

    fn find(&self, id: &SessionId) -> Reply<Arc<Open>> {
        self.sessions.lock().get(id).cloned().ok_or_else(|| invalid("there is no open session with that id"))
    }
}

fn capabilities() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true).sse(true));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("agent-host", env!("CARGO_PKG_VERSION")))
}

/// A handler that waited would hold up the others, so each starts a task.
pub async fn serve(options: Options) -> anyhow::Result<u8> {
    let host = front::builder(options, &Status::new(), None).commands().build()?;
    let state = Arc::new(State { host, sessions: Mutex::default() });
    let [for_new, for_load, for_prompt, for_cancel] = [(); 4].map(|()| state.clone());
    let served = Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(capabilities()),
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: NewSessionRequest, responder, connection| {
                let state = for_new.clone();
                tokio::spawn(async move {
                    let open = state.open(&request.cwd, request.mcp_servers, Start::New, connection).await;
                    let _ = responder
                        .respond_with_result(open.clone().map(|open| NewSessionResponse::new(open.id().clone())));
                    if let Ok(open) = open {
                        open.greet().await;
                    }
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: LoadSessionRequest, responder, connection| {
                let state = for_load.clone();
                tokio::spawn(async move {
                    let open = state.load(request, connection).await;
                    let _ = responder.respond_with_result(open.clone().map(|_| LoadSessionResponse::new()));
                    if let Ok(open) = open {
                        open.greet().await;
                    }
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: PromptRequest, responder, _| {
                let open = match for_prompt.find(&request.session_id) {
                    Ok(open) => open,
                    Err(error) => return responder.respond_with_error(error),
                };
                // A cancellation that follows at once must find this.
                let cancel = open.next_work();
                tokio::spawn(async move {
                    responder.respond_with_result(open.prompt(request.prompt, &cancel).await.map(PromptResponse::new))
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notice: CancelNotification, _| {
                for_cancel.find(&notice.session_id).iter().for_each(|open| open.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new())
        .await;
    let sessions: Vec<_> = state.sessions.lock().drain().map(|(_, open)| open).collect();
    futures::future::join_all(sessions.iter().map(|open| open.close())).await;
    served?;
    Ok(0)
}
