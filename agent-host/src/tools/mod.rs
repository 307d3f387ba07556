//! The tools on offer, and the one path that every call takes. Start at `call.rs`.

pub(crate) mod blocks;
pub(crate) mod call;
pub(crate) mod catalog;
mod command;
mod conventions;
mod correction;
pub(crate) mod failure;
pub(crate) mod file_plan;
pub(crate) mod files;
mod guidance;
pub(crate) mod items;
pub(crate) mod offer;
pub(crate) mod output;
pub(crate) mod own;
mod preview;
pub(crate) mod results;
pub(crate) mod search;
pub(crate) mod server_call;
pub(crate) mod shell;
pub(crate) mod sources;
pub(crate) mod table;
mod target;
pub(crate) mod watch;
