//! Copies of a folder, by which what another program has done to it can be found and taken back.
//!
//! Before the program runs, `capture` brings the folder's `store` up to date. Afterwards `compare` finds each path that
//! differs. To undo that, `plan` decides which paths can go back without a loss, and `restore` puts them back.

pub(crate) mod area;
pub(crate) mod capture;
pub(crate) mod compare;
mod databases;
mod derived;
pub(crate) mod git;
mod git_index;
pub(crate) mod listing;
pub(crate) mod node;
pub(crate) mod observation;
pub(crate) mod plan;
pub(crate) mod restore;
pub(crate) mod run;
mod scan;
pub(crate) mod store;
