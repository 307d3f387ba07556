//! An agent: a model that uses MCP tools, step by step, until it can answer.
//!
//! The loop decides, and does no terminal or network I/O itself. It reports through [`Event`]s, and asks
//! an [`Approver`] before any call that could change something.
//!
//! ```
//! use std::sync::Arc;
//! use agent_host::{Agent, Conversation, llm_backend::Scripted, mcp_core::{Config, Hub}};
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let agent = Agent::builder(Arc::new(Scripted::new(["Hello."])), Hub::connect(&Config::default()).await).build();
//! let outcome = agent.run(&mut Conversation::new(), "Say hello", &|_event| {}, &Default::default()).await;
//! assert_eq!(outcome.answer, "Hello.");
//! # });
//! ```

mod agent;
mod approval;
mod calls;
mod changes;
mod compact;
mod conversation;
mod error;
mod event;
mod files;
mod guard;
mod help;
mod memory;
mod plan;
mod preview;
mod prompt;
mod results;
mod sessions;
mod toolbox;
mod turn;
mod undo;

pub use agent::{Agent, AgentBuilder};
pub use approval::{Approval, ApprovalRequest, Approver, Rules};
pub use conversation::Conversation;
pub use error::Error;
pub use event::{Event, Outcome, StopReason};
pub use fs_server::{Action, FileChange};
pub use help::Help;
pub use memory::{Fact, Memory};
pub use plan::{Step, StepState};
pub use prompt::Prompt;
pub use sessions::{SessionInfo, Sessions};
pub use tokio_util::sync::CancellationToken;
pub use undo::Undo;
pub use {llm_backend, mcp_core};

/// At most `limit` bytes of `text`, cut between characters.
fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}
