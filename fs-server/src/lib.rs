//! An MCP filesystem server that never damages a file and can undo every change.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let server = fs_server::FsServer::builder().folder("notes").deny(".env").build()?;
//! server.into_server().serve_stdio().await?;
//! # Ok(()) }
//! ```

mod builder;
mod change;
mod error;
mod file_change;
mod handler;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod internal;
mod journal;
mod os;
mod resources;
mod roots;
mod sandbox;
mod secrets;
mod survey;
mod task;
mod text;
mod tools;
mod walk;

pub use builder::Builder;
pub use change::Change;
pub use error::Error;
pub use file_change::{Action, FileChange};
pub use handler::FsServer;
pub use journal::Journal;
pub use secrets::is_secret_name;
pub use tools::{CHANGE_ID, CHANGES};
