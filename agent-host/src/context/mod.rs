//! What the model is shown: the system prompt, a project's instructions, the folder, memory and summaries.

pub(crate) mod memory;
pub(crate) mod notes;
pub(crate) mod overview;
pub(crate) mod project;
pub(crate) mod request;
pub(crate) mod summary;
mod system_prompt;
pub(crate) mod tags;
pub(crate) mod whereabouts;
