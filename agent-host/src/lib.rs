//! An agent: a model that uses MCP tools, step by step, until it can answer.
//!
//! A [`Host`] reads the settings as the `agent-host` command does, and makes agents from them. An [`Agent`] can also be
//! put together by hand. Its loop does no terminal or network I/O itself: it reports through [`Event`]s, and asks an
//! [`Approver`] before any call that could change something.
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
mod context;
mod conversation;
mod error;
mod event;
mod evidence;
mod help;
mod host;
mod model;
mod tools;
mod turn;
pub mod wording;

pub use agent::prompt::{Attachment, Prompt};
pub use agent::step::{Step, StepState};
pub use agent::{Agent, AgentBuilder};
pub use approval::permissions::{Permission, Permissions};
pub use approval::rules::Rules;
pub use approval::{Approval, ApprovalRequest, Approver};
pub use context::memory::{Fact, Memory};
pub use context::notes::{NoteFile, Notes};
pub use context::project::{Project, Skill};
pub use conversation::Conversation;
pub use conversation::history::{History, PastChange};
pub use conversation::past::{PastCall, PastTurn};
pub use conversation::sessions::{SessionInfo, Sessions};
pub use conversation::undo::Undo;
pub use error::Error;
pub use event::{Event, Outcome, StopReason};
pub use evidence::{Excerpt, Source};
pub use fs_server::history::{Comparison, Difference};
pub use fs_server::{Action, Editor, FileChange, Left, LeftReason};
pub use futures::future::BoxFuture;
pub use help::Help;
pub use host::profile::ModelSize;
pub use host::{
    Host, HostBuilder, ListedServer, ModelInfo, Options, Session, Settings, SettingsEdit, Start, Startup, Workspace,
};
pub use tokio_util::sync::CancellationToken;
pub use tools::failure::Failure;
pub use tools::file_plan::{FileAction, FilePlan, PlannedFile};
pub use tools::server_call::{CallOutcome, ServerCall};
pub use tools::shell::{Ending, Ran, Shell};
pub use tools::table::Table;
pub use {llm_backend, mcp_core};
