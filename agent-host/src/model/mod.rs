//! Asking the model: for a reply that the user sees, or for one typed answer that the host needs.

mod embedder;
mod generate;
pub(crate) mod question;

pub(crate) use embedder::LazyEmbedder;
pub(crate) use generate::{Audience, generate};
