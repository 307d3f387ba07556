//! An agent on an OpenAI-compatible endpoint, with an approver of its own. It builds without llama.cpp.
//!
//! ```toml
//! [dependencies]
//! agent-host = { git = "URL of this repository", default-features = false }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

use std::sync::Arc;

use agent_host::{Approval, ApprovalRequest, Approver, BoxFuture, CancellationToken, Host, Options, Start};

/// Lets the model write and edit, but not move or delete.
struct OnlyWriting;

impl Approver for OnlyWriting {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Approval> {
        let only_writes = matches!(request.name.as_str(), "write_file" | "edit_file") && request.secrets.is_empty();
        let approval = if only_writes { Approval::Once } else { Approval::Deny("Only writing is allowed.".into()) };
        Box::pin(async { approval })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().collect();
    let [_, base_url, model, folder, prompt] = &words[..] else {
        return Err("usage: endpoint-agent URL MODEL FOLDER PROMPT".into());
    };
    // What is not set here comes from the user's settings file.
    let mut options = Options::default();
    options.base_url = Some(base_url.clone());
    options.model = Some(model.clone());
    let host = Host::builder(options).approver(Arc::new(OnlyWriting)).build()?;

    let mut session = host.open(folder.as_ref(), Start::New).await?;
    let outcome = session.agent.run(&mut session.conversation, prompt, &|_| {}, &CancellationToken::new()).await;
    session.workspace.close().await;
    println!("{}", outcome.answer);
    for change in &outcome.changes {
        println!("{change}");
    }
    outcome.error.map_or(Ok(()), |error| Err(error.into()))
}
