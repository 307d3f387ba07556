//! Ways of helping a small model. Each can be turned off, so that it can be measured.

mod examples;
mod instructions;
pub(crate) mod intent;
mod kind;
mod kit;
mod lines;
mod objection;
mod picture;
mod recovery;
mod tags;
mod words;

pub(crate) use examples::examples;
pub(crate) use instructions::system_prompt;
pub use kind::Help;
pub(crate) use kit::Kit;
pub(crate) use picture::worded;
