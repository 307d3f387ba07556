//! Asking which tools are to be called.

use llm_backend::{Request, Thinking};
use serde_json::json;

use super::Toolbox;
use super::toolbox::Choice;
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::help::questions::{Topic, reply_to};
use crate::model::question::{json_in, object_of};

const MAX_TOOLS: usize = 5;
const MAX_LATER_TOOLS: usize = 2;
const MAX_WORDS_LETTERS: usize = 400;

#[derive(Default)]
pub(super) struct Plan {
    /// What is to be done, in the model's words.
    pub words: String,
    /// Each once, in order. An endpoint's model may name others than those on offer, which are left out.
    pub tools: Vec<String>,
}

/// The list of all tools is the same each time, whichever are on offer, so an embedded model reads it once.
pub(super) fn question(cx: &RunContext, toolbox: &Toolbox, given: &str, request: &str) -> Request {
    let tools = format!("Tools:\n{}", toolbox.lines());
    let mut question = Topic::Steps.request(cx, &format!("{tools}{given}"), request);
    question.shared.push((question.messages.len() - 1, tools.trim_end().len()));
    question
}

/// The first plan has at least one tool, and is thought about if the user wants thinking. A later one may have none.
pub(super) async fn ask(
    cx: &RunContext<'_>,
    mut question: Request,
    offered: &[&Choice],
    is_first: bool,
) -> Result<Plan> {
    let names: Vec<_> = offered.iter().map(|choice| choice.tool.name.as_str()).collect();
    if names.is_empty() {
        return Ok(Plan::default());
    }
    cx.reporter.progress("planning");
    let tools = json!({"type": "array", "items": {"type": "string", "enum": names}, "minItems": u8::from(is_first), "maxItems": if is_first { MAX_TOOLS } else { MAX_LATER_TOOLS }});
    question.response_schema =
        Some(object_of(json!({"wanted": {"type": "string", "maxLength": MAX_WORDS_LETTERS}, "tools": tools})));
    if is_first && let Thinking::Budget(_) = cx.setup.request.thinking {
        (question.thinking, question.max_tokens) = (cx.setup.request.thinking, None);
    }
    let reply = json_in(&reply_to(cx, question).await?);
    let mut seen = std::collections::HashSet::new();
    let tools = reply["tools"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    let tools =
        tools.filter(|name| names.contains(name) && seen.insert(*name)).take(MAX_TOOLS).map(str::to_owned).collect();
    Ok(Plan { words: reply["wanted"].as_str().unwrap_or_default().trim().to_owned(), tools })
}
