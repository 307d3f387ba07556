//! An MCP filesystem server that never damages a file and can undo every change.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let server = fs_server::FsServer::builder().folder("notes").deny(".env").build()?;
//! server.into_server().serve_stdio().await?;
//! # Ok(()) }
//! ```

mod archive;
mod builder;
mod call;
mod change;
mod cloud;
mod confinement;
mod content;
mod context;
mod details;
mod editor;
mod error;
mod file_change;
mod git_paths;
mod handler;
#[doc(hidden)]
pub mod indexing;
mod journal;
mod left;
mod os;
mod reply;
mod resources;
mod roots;
mod secrets;
mod settings;
mod snapshot;
mod table_cache;
mod task;
mod text;
mod tools;
mod unsaved;
mod walk;
#[doc(hidden)]
pub mod watch;

pub use builder::Builder;
#[doc(hidden)]
pub mod history {
    pub use crate::change::folder_history::{Comparison, Difference, FolderHistory, Recorded};
}
pub use content::{plain_text_of, text_of};
pub use details::{Cursor, Details, Diff, Origin, Outline, Query};
#[doc(hidden)]
pub use editor::Editor;
pub use error::{Error, ErrorKind};
pub use file_change::{Action, FileChange};
pub use handler::FsServer;
pub use journal::{Change, Journal};
pub use left::{Left, LeftReason};
pub use os::copy_attributes;
pub use secrets::is_secret_name;
pub use tools::ToolSet;
