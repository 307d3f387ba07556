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
mod ask;
mod blocks;
mod calls;
mod changes;
mod command;
mod compact;
mod conversation;
mod entry;
mod error;
mod event;
mod failure;
mod files;
mod generate;
mod guard;
mod help;
mod host;
mod loose_json;
mod memory;
mod output;
mod own_tools;
mod permissions;
mod plan;
mod preview;
mod project;
mod prompt;
mod recorder;
mod respond;
mod sessions;
mod setup;
mod shell;
mod step;
mod target;
mod tool_search;
mod toolbox;
mod turn;
mod undo;
mod watch;
mod watching;

pub use agent::{Agent, AgentBuilder};
pub use approval::{Approval, ApprovalRequest, Approver, Rules};
pub use conversation::Conversation;
pub use error::Error;
pub use event::{Event, Outcome, StopReason};
pub use failure::Failure;
pub use fs_server::{Action, FileChange};
pub use futures::future::BoxFuture;
pub use help::Help;
pub use host::{Host, HostBuilder, Options, Session, Settings, Start, Startup, Workspace};
pub use memory::{Fact, Memory};
pub use permissions::{Permission, Permissions};
pub use project::{Project, Skill};
pub use prompt::{Attachment, Prompt};
pub use sessions::{SessionInfo, Sessions};
pub use shell::{Ending, Ran, Shell};
pub use step::{Step, StepState};
pub use tokio_util::sync::CancellationToken;
pub use undo::Undo;
pub use {llm_backend, mcp_core};
