//! Writing prompts with a model's own chat template.

#[cfg(feature = "embedded")]
mod chat;
#[cfg(feature = "embedded")]
mod jinja;
mod json;
#[cfg(test)]
#[cfg(feature = "embedded")]
mod tests;

#[cfg(feature = "embedded")]
pub(crate) use chat::{CallStyle, ChatTemplate, Ending};
pub(crate) use json::python_json;
