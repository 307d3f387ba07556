//! `acp`: an editor's agent, by the Agent Client Protocol.

mod approve;
mod buffers;
mod content;
mod elicit;
mod options;
mod progress;
mod session;
mod sessions;
mod turn;
mod updates;
mod wire;

use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Agent, JsonRpcResponse, on_receive_notification, on_receive_request};
use agent_host::Options;
use session::{Common, Open};
use sessions::Sessions;
use wire::{Reply, failed, invalid};

use crate::front;
use crate::terminal::Status;

/// The registry lists only agents that have a way to sign in. We have no accounts, so ours checks the model.
const CHECK_MODEL: &str = "check-model";

fn capabilities() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .delete(SessionDeleteCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .session_capabilities(sessions)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true).sse(true));
    let check = AuthMethodAgent::new(CHECK_MODEL, "Check the model")
        .description("No account is needed. `agent-host web` lets you pick another model, or enter an endpoint's key");
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(vec![AuthMethod::Agent(check)])
        .agent_info(Implementation::new("agent-host", env!("CARGO_PKG_VERSION")))
}

/// Answers with `response`, and only then starts the session.
async fn begin<T: JsonRpcResponse>(
    sessions: &Sessions,
    open: Reply<Arc<Open>>,
    responder: Responder<T>,
    response: impl FnOnce(&Open) -> T,
) {
    let _ = responder.respond_with_result(open.clone().map(|open| response(&open)));
    if let Ok(open) = open {
        sessions.make_room().await;
        open.start().await;
    }
}

/// A handler that waited would hold up the others, so this one runs as a task.
macro_rules! in_a_task {
    ($sessions:ident, |$request:ident: $kind:ty, $responder:ident, $connection:pat_param| $body:expr) => {{
        let $sessions = $sessions.clone();
        async move |$request: $kind, $responder, $connection| {
            let $sessions = $sessions.clone();
            tokio::spawn(async move { $body });
            Ok(())
        }
    }};
}

pub async fn serve(options: Options) -> anyhow::Result<u8> {
    let (status, (progress, startup)) = (Status::new(), tokio::sync::watch::channel(String::new()));
    let host =
        agent_host::Host::builder(options).commands().on_startup(move |step| match progress::of_startup(&step) {
            Some(text) => drop(progress.send(text)),
            None => front::show(&step, &status),
        });
    let host = host.build()?;
    let sessions =
        Arc::new(Sessions::new(Common { store: host.sessions()?, host, editor: Default::default(), startup }));
    let [for_initialize, for_list, for_option, for_prompt, for_cancel] = [(); 5].map(|()| sessions.clone());
    let served = Agent
        .v1()
        .on_receive_request(
            async move |request: InitializeRequest, responder, _| {
                *for_initialize.common.editor.lock() = request.client_capabilities;
                responder.respond(capabilities())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: AuthenticateRequest, responder, _| {
                let checked = match &*request.method_id.0 {
                    CHECK_MODEL => sessions.common.host.check_model().await.map_err(failed),
                    _ => Err(invalid("there is no such way to sign in")),
                };
                Responder::respond_with_result(responder, checked.map(|_| AuthenticateResponse::new()))
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: NewSessionRequest, responder, connection| {
                let open = sessions.open(None, request.cwd, request.mcp_servers, connection).await;
                begin(&sessions, open, responder, |open| {
                    NewSessionResponse::new(open.id().clone()).config_options(open.options())
                })
                .await;
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: LoadSessionRequest, responder, connection| {
                let open = sessions.open(Some(&request.session_id), request.cwd, request.mcp_servers, connection).await;
                if let Ok(open) = &open {
                    open.replay().await;
                }
                begin(&sessions, open, responder, |open| LoadSessionResponse::new().config_options(open.options()))
                    .await;
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: ResumeSessionRequest, responder, connection| {
                let open = sessions.open(Some(&request.session_id), request.cwd, request.mcp_servers, connection).await;
                begin(&sessions, open, responder, |open| ResumeSessionResponse::new().config_options(open.options()))
                    .await;
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: CloseSessionRequest, responder, _| {
                sessions.close(&request.session_id).await;
                Responder::respond(responder, CloseSessionResponse::new())
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            in_a_task!(sessions, |request: DeleteSessionRequest, responder, _| {
                let deleted = sessions.delete(&request.session_id).await;
                Responder::respond_with_result(responder, deleted.map(|()| DeleteSessionResponse::new()))
            }),
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: ListSessionsRequest, responder, _| {
                responder.respond_with_result(for_list.list(&request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: SetSessionConfigOptionRequest, responder, _| {
                let options = for_option
                    .find(&request.session_id)
                    .and_then(|open| open.set_option(&request).map(|()| open.options()));
                responder.respond_with_result(options.map(SetSessionConfigOptionResponse::new))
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
                let (cancel, sessions) = (open.next_work(), for_prompt.clone());
                tokio::spawn(async move {
                    if !open.is_awake() {
                        sessions.make_room().await;
                    }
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
        .connect_to(wire::stdio())
        .await;
    sessions.close_all().await;
    served?;
    Ok(0)
}
