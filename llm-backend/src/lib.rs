//! Chat models whose tool calls run, and whose broken calls never do.
//!
//! A [`Model`] turns a [`Request`] into a stream of [`Event`]s. [`Remote`] speaks to any
//! OpenAI-compatible endpoint, `Embedded` runs a GGUF file in this process, and [`Scripted`] replays
//! text for tests. All three read replies with the same parser.
//!
//! ```
//! use llm_backend::{Message, Model, Request, Scripted};
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let model = Scripted::new(["<think>An easy one.</think>Four."]);
//! let reply = model.complete(Request::new(vec![Message::user("What is 2 + 2?")])).await.unwrap();
//! assert_eq!(reply.text, "Four.");
//! # });
//! ```

mod described;
mod download;
#[cfg(feature = "embedded")]
mod embedded;
mod error;
mod loops;
mod model;
mod parse;
mod remote;
mod request;
mod scripted;
mod template;
mod wire;

pub use download::ModelFile;
#[cfg(feature = "embedded")]
pub use embedded::{Embedded, EmbeddedBuilder, EmbeddedEmbedder, quantize};
pub use error::Error;
pub use model::{Embedder, Embeddings, Event, EventStream, Finish, Location, Model, Reply, Usage};
pub use remote::{Remote, RemoteBuilder};
pub use request::{Message, Request, Role, Sampling, Thinking, Tool, ToolCall, ToolChoice, ToolMode};
pub use scripted::Scripted;
