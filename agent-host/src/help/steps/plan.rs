//! Asking which tools are to be called.

use llm_backend::{Request, Thinking};
use serde_json::json;

use super::Toolbox;
use super::toolbox::Choice;
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::help::questions::{Topic, reply_to};
use crate::model::question::{json_in, object_of};

const MAX_TOOLS: usize = 6;
const MAX_LATER_TOOLS: usize = 2;
const MAX_WORDS_LETTERS: usize = 400;
const TOOL_NAME: &str = "^[A-Za-z0-9_.-]{1,80}$";

#[derive(Default)]
pub(super) struct Plan {
    /// What is to be done, in the model's words.
    pub words: String,
    /// In order. One comes again only on the way to a new one.
    pub tools: Vec<String>,
}

/// The list of all tools is the same each time, whichever are on offer, so an embedded model reads it once.
pub(super) fn question(cx: &RunContext, toolbox: &Toolbox, given: &str, request: &str) -> Request {
    let tools = format!("Tools:\n{}", toolbox.lines());
    let mut question = Topic::Steps.request(cx, &format!("{tools}{given}"), request);
    question.shared.push((question.messages.len() - 1, tools.trim_end().len()));
    question
}

/// A model goes round in circles at the end of a list.
fn without_loops(mut tools: Vec<String>) -> Vec<String> {
    tools.dedup();
    let last_new = (0..tools.len()).rfind(|at| !tools[..*at].contains(&tools[*at]));
    tools.truncate(last_new.map_or(0, |at| at + 1).min(MAX_TOOLS));
    tools
}

/// The first plan has at least one tool, and is thought about if the user wants thinking. A later one may have none.
///
/// Held to the tools that are `offered`, a model that wants another picks any that begins alike. Without them it may make up
/// a name, which shows that no tool does the job.
pub(super) async fn ask(
    cx: &RunContext<'_>,
    mut question: Request,
    offered: Option<&[&Choice]>,
    is_first: bool,
) -> Result<Plan> {
    let names: Option<Vec<_>> = offered.map(|all| all.iter().map(|choice| choice.tool.name.as_str()).collect());
    let name = match &names {
        Some(names) if names.is_empty() => return Ok(Plan::default()),
        Some(names) => json!({"type": "string", "enum": names}),
        None => json!({"type": "string", "pattern": TOOL_NAME}),
    };
    cx.reporter.progress("planning");
    let most = if is_first { MAX_TOOLS } else { MAX_LATER_TOOLS };
    let tools = json!({"type": "array", "items": name, "minItems": u8::from(is_first), "maxItems": most});
    question.response_schema =
        Some(object_of(json!({"wanted": {"type": "string", "maxLength": MAX_WORDS_LETTERS}, "tools": tools})));
    if is_first && let Thinking::Budget(_) = cx.setup.request.thinking {
        (question.thinking, question.max_tokens) = (cx.setup.request.thinking, None);
    }
    let reply = json_in(&reply_to(cx, question).await?);
    let tools = reply["tools"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    // An endpoint's model may not keep to the schema.
    let tools = tools.filter(|name| names.as_ref().is_none_or(|names| names.contains(name))).map(str::to_owned);
    let words = reply["wanted"].as_str().unwrap_or_default().trim().to_owned();
    Ok(Plan { words, tools: without_loops(tools.collect()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_comes_again_only_before_a_new_one() {
        let kept = |names: &str| without_loops(names.split(' ').map(str::to_owned).collect()).join(" ");
        assert_eq!(kept("turn turn write turn read"), "turn write turn read");
        assert_eq!(kept("turn write turn write"), "turn write");
    }
}
