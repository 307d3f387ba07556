//! An agent inside a Rust program: a GGUF model answers about the current folder.
//!
//! ```toml
//! [dependencies]
//! agent-host = { git = "URL of this repository" }
//! fs-server = { git = "URL of this repository" }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

use std::sync::Arc;

use agent_host::llm_backend::{Embedded, Sampling};
use agent_host::mcp_core::{Config, Hub, ServerSpec};
use agent_host::{Agent, CancellationToken, Conversation, Event};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, model, prompt] =
        std::env::args().collect::<Vec<_>>().try_into().map_err(|_| "usage: embedded-agent GGUF PROMPT")?;
    let files = fs_server::FsServer::builder().folder(".").build()?;
    let hub = Hub::connect(&Config::from_iter([ServerSpec::embedded("files", files)])).await;
    let mut sampling = Sampling::default();
    sampling.temperature = Some(0.0);
    // With no approver and no rules, only the tools that read can run.
    let agent = Agent::builder(Arc::new(Embedded::builder(model).load().await?), hub).sampling(sampling).build();

    let show = |event| {
        if let Event::ToolCall { name, .. } = event {
            eprintln!("calling {name}");
        }
    };
    let outcome = agent.run(&mut Conversation::new(), prompt, &show, &CancellationToken::new()).await;
    println!("{}", outcome.answer);
    outcome.error.map_or(Ok(()), |error| Err(error.into()))
}
