//! Putting together the request for the model's next reply.

use llm_backend::{Message, Request, ToolChoice};

use super::{overview, system_prompt, whereabouts};
use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::conversation::entry::{Briefing, Entry};
use crate::error::Result;
use crate::help::examples;
use crate::tools::catalog::Catalog;
use crate::tools::offer::{self, Offer};
use crate::tools::own::decline_tool;

/// The conversation as this run's model may see it.
pub(crate) fn messages(cx: &RunContext, conversation: &Conversation) -> Vec<Message> {
    conversation.messages(|briefing| overview::worded(briefing, cx.profile.gets_passages))
}

/// Prepares what goes before the current request, unless that has been done. `recalled` is what memory has for it.
pub(crate) async fn brief(
    cx: &RunContext<'_>,
    catalog: &Catalog,
    conversation: &mut Conversation,
    request: &str,
    recalled: Option<String>,
) -> Result<overview::Overview> {
    let index = conversation.turn_start();
    if conversation.briefed == Some(index) {
        return Ok(overview::Overview::default());
    }
    let tool_hints = offer::choose(cx, catalog, conversation);
    let mut overview = cx.reporter.unless_cancelled(overview::of(cx, catalog, request)).await?;
    let mut briefing = std::mem::take(&mut overview.briefing);
    conversation.seen.add(std::mem::take(&mut overview.whole_files));
    if cx.profile.gets_overview && !catalog.other_servers().is_empty() {
        briefing.names.push_str(&whereabouts::places(cx, &catalog.other_servers()));
        briefing.hints.push_str(&whereabouts::time());
    }
    briefing.hints.insert_str(0, &tool_hints);
    briefing.recalled.extend(recalled.map(|facts| facts + "\n"));
    // What the model can still see is not said again.
    let covered = conversation.summary().1.min(index);
    let briefings = conversation.briefings();
    let last = briefings.range(covered..index).map(|(_, earlier)| earlier).rfind(|earlier| !earlier.names.is_empty());
    if last.is_some_and(|last| last.names == briefing.names) {
        briefing.names.clear();
    }
    conversation.briefed = Some(index);
    if briefing != Briefing::default() {
        conversation.push(Entry::Briefing { of: index, briefing })?;
    }
    Ok(overview)
}

pub(crate) fn next(cx: &RunContext, catalog: &Catalog, conversation: &Conversation, choice: ToolChoice) -> Request {
    let Offer { listed, unlisted } = offer::current(cx, catalog, conversation);
    let mut request = cx.blank_request();
    request.messages = vec![Message::system(system_prompt::text(cx, catalog))];
    if cx.profile.gets_examples {
        request.messages.extend(examples::messages(catalog));
    }
    // The next conversation in this folder is likely to begin with the same names.
    let index = request.messages.len();
    request.shared = vec![(index, 0)];
    let preamble = cx.setup.project.preamble(catalog.has_skills());
    request.shared.extend((!preamble.is_empty()).then_some((index, preamble.trim_end().len())));
    let briefings = conversation.briefings();
    if let (Some(first), (None, _)) = (briefings.values().next(), conversation.summary()) {
        request.shared.push((index, preamble.len() + first.names.trim_end().len()));
    }
    request.states_date = briefings.values().any(|briefing| !briefing.names.is_empty());
    request.messages.extend(messages(cx, conversation));
    // Here it leaves the tools and the examples the same in every project.
    if let Some(first) = request.messages.get_mut(index).and_then(Message::content_mut).filter(|_| !preamble.is_empty())
    {
        first.prepend(&preamble);
    }
    request.tools = listed;
    request.unlisted_tools = unlisted;
    request.unlisted_tools.extend((choice == ToolChoice::Required).then(decline_tool));
    request.tool_choice = choice;
    request
}
