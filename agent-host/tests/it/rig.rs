use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use agent_host::llm_backend::{Location, Request, Scripted};
use agent_host::mcp_core::{Config, Hub, ServerSpec};
use agent_host::{Agent, AgentBuilder, Approval, ApprovalRequest, Approver, Conversation, Outcome, Rules};
use fs_server::{FsServer, Journal};
use futures::future::BoxFuture;
use serde_json::{Value, json};

pub struct Rig {
    pub root: PathBuf,
    pub hub: Hub,
    pub location: Location,
    pub conversation: Conversation,
    _scratch: tempfile::TempDir,
}

pub struct Run {
    pub outcome: Outcome,
    pub requests: Vec<Request>,
}

pub fn call(name: &str, arguments: Value) -> String {
    format!("<tool_call>{}</tool_call>", json!({"name": name, "arguments": arguments}))
}

pub fn allow_all(builder: AgentBuilder) -> AgentBuilder {
    builder.rules(Rules::default().allow("*").unwrap())
}

impl Rig {
    pub async fn new(location: Location, files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("work");
        std::fs::create_dir(&root).unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), text).unwrap();
        }
        let server = FsServer::builder().folder(&root).journal(Journal::new(scratch.path().join("journal")));
        let hub = Hub::connect(&Config::from_iter([ServerSpec::embedded("files", server.build().unwrap())])).await;
        Self { root, hub, location, conversation: Conversation::new(), _scratch: scratch }
    }

    /// Runs with every tool allowed.
    pub async fn run(&mut self, prompt: &str, replies: &[&str]) -> Run {
        self.run_with(allow_all, prompt, replies).await
    }

    pub async fn run_with(
        &mut self,
        set_up: impl FnOnce(AgentBuilder) -> AgentBuilder,
        prompt: &str,
        replies: &[&str],
    ) -> Run {
        let model = Arc::new(Scripted::new(replies.iter().copied()).located(self.location));
        let agent = set_up(Agent::builder(model.clone(), self.hub.clone())).build();
        let outcome = agent.run(&mut self.conversation, prompt, &|_| {}, &Default::default()).await;
        assert_eq!(model.requests().len(), replies.len(), "{outcome:?}");
        Run { outcome, requests: model.requests() }
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap()
    }
}

impl Run {
    /// The last message of a request.
    pub fn last(&self, request: usize) -> &str {
        &self.requests[request].messages.last().unwrap().text
    }

    pub fn sent(&self, text: &str) -> bool {
        self.requests.iter().flat_map(|request| &request.messages).any(|message| message.text.contains(text))
    }

    pub fn changes(&self) -> Vec<String> {
        self.outcome.changes.iter().map(ToString::to_string).collect()
    }
}

/// Always gives one answer, and keeps what it was asked.
pub struct Person {
    answer: Approval,
    pub asked: Mutex<Vec<ApprovalRequest>>,
}

impl Person {
    pub fn who_says(answer: Approval) -> Arc<Self> {
        Arc::new(Self { answer, asked: Mutex::default() })
    }
}

impl Approver for Person {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Approval> {
        self.asked.lock().unwrap().push(request);
        Box::pin(std::future::ready(self.answer.clone()))
    }
}
