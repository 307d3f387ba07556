//! Writing prompts with a model's own chat template.

#[cfg(feature = "embedded")]
mod chat;
#[cfg(feature = "embedded")]
mod jinja;
#[cfg_attr(not(feature = "embedded"), expect(dead_code))]
mod json;
#[cfg(test)]
#[cfg(feature = "embedded")]
mod tests;

#[cfg(feature = "embedded")]
pub(crate) use chat::{CallStyle, ChatTemplate};
pub(crate) use json::python_json;
