//! Summarising older turns when the context fills up.

use llm_backend::{Message, Request, Thinking};

use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::conversation::entry::Entry;
use crate::error::{Error, Result};
use crate::model::{Audience, generate};
use crate::tools::offer;
use plumbing::text::clip;

const INSTRUCTIONS: &str = "Summarise the conversation below so that its work can go on without it. Keep the user's requests, \
    the facts found, names and paths, what has been done and what is left. Write only the summary.";

const BYTES_PER_TOKEN: usize = 4;

/// In bytes. A picture counts as the text that would take as many tokens.
fn message_size(message: &Message) -> usize {
    let calls = message.calls().iter();
    let calls =
        calls.map(|call| call.name.len() + serde_json::to_string(&call.arguments).map_or(0, |text| text.len()) + 40);
    let pictures = message.pictures().map(|picture| picture.tokens() * BYTES_PER_TOKEN);
    let reasoning = if let Message::Assistant(turn) = message { turn.reasoning.len() } else { 0 };
    message.text().len() + reasoning + calls.chain(pictures).sum::<usize>() + 16
}

/// A request's size in bytes.
pub(crate) fn size(request: &Request) -> usize {
    request.messages.iter().map(message_size).chain(request.tools.iter().map(offer::size)).sum()
}

pub(crate) fn written(message: Message) -> String {
    let calls = message.calls().iter();
    let calls =
        calls.map(|call| format!("\n(calls {} {})", call.name, serde_json::Value::from(call.arguments.clone())));
    let pictures = message.pictures().map(|picture| format!("\n(shows the picture {picture})"));
    let speaker = match message {
        Message::Assistant(_) => "Assistant",
        Message::Tool { .. } => "Tool result",
        Message::System(_) | Message::User(_) => "User",
    };
    format!("{speaker}: {}{}\n\n", message.text(), calls.chain(pictures).collect::<String>())
}

/// Whether the request would leave less than a fifth of the context for the reply.
pub(crate) fn is_nearly_full(cx: &RunContext, conversation: &Conversation, request: &Request) -> bool {
    let bytes = size(request);
    let tokens = match conversation.measured {
        Some(known) if known.bytes <= bytes => known.tokens as usize + (bytes - known.bytes) / 3,
        _ => bytes / BYTES_PER_TOKEN,
    };
    tokens > cx.context_size() / 5 * 4
}

/// Keeps a prompt that does not fit, with all before it summarised, out of later requests and their summaries.
pub(crate) fn set_prompt_aside(conversation: &mut Conversation) -> Result<()> {
    if !matches!(conversation.unanswered(), Some((_, Entry::User { .. }))) {
        return Ok(());
    }
    let earlier = conversation.summary().0.unwrap_or_default();
    let text = format!("{earlier}\nThe user sent a message that was too long to read.").trim_start().to_owned();
    let kept = conversation.kept_guidance().to_owned();
    conversation.push(Entry::Summary { text, covers: conversation.entries.len(), kept })
}

/// The instructions that came before the entry `cut`, as many of the latest as fit in `room`. The others are only named.
fn guidance_before(conversation: &Conversation, cut: usize, mut room: usize) -> String {
    let mut names = std::collections::HashSet::new();
    let mut kept = String::new();
    for (_, given) in conversation.guidance().filter(|(index, given)| names.insert(&given.name) && *index < cut) {
        let text = match room.checked_sub(given.text.len()) {
            Some(_) => format!("{}\n\n", given.text.trim_end()),
            None => {
                format!("The instructions of {} no longer fit here. Read them again if you need them.\n\n", given.name)
            }
        };
        room = room.saturating_sub(text.len());
        kept.insert_str(0, &text);
    }
    kept
}

/// Summarises all but the last `keep_bytes`. Returns false if there is nothing to summarise.
pub(crate) async fn compact(cx: &RunContext<'_>, conversation: &mut Conversation, keep_bytes: usize) -> Result<bool> {
    let entries = &conversation.entries;
    let (earlier, covered) = conversation.summary();
    // A reply stays with its results, and a request that has no reply yet stays whole.
    let mut cut = conversation.unanswered().map_or(entries.len(), |(index, _)| index);
    let mut kept = 0;
    for (index, entry) in entries.iter().enumerate().skip(covered).rev() {
        kept += entry.message().as_ref().map_or(0, message_size);
        // The newest results stay if anything does, since the model has yet to see them.
        if (kept <= keep_bytes || (keep_bytes > 0 && cut == entries.len()))
            && matches!(entry, Entry::User { .. } | Entry::Step { .. } | Entry::Assistant { .. })
        {
            cut = index;
        }
    }
    let old = &entries[covered..cut.max(covered)];
    if old
        .iter()
        .enumerate()
        .all(|(index, entry)| entry.message().is_none() || covered + index == conversation.turn_start())
    {
        return Ok(false);
    }
    let dropped = conversation.dropped();
    let standing = (covered..).zip(old).filter(|(index, _)| !dropped.contains(index));
    let text: String = standing.filter_map(|(_, entry)| entry.message()).map(written).collect();
    let mut summary = earlier.unwrap_or_default().to_owned();
    cx.reporter.progress("summarising the conversation");

    let context = cx.context_size();
    let mut rest = text.as_str();
    let mut piece = context * 3 / 2;
    let mut max_tokens = Some((context / 8).clamp(32, 2000) as u32);
    while !rest.is_empty() {
        let part = clip(rest, piece);
        let before = if summary.is_empty() { String::new() } else { format!("Earlier: {summary}\n\n") };
        let mut request = Request::new(vec![
            Message::system(INSTRUCTIONS),
            Message::user(format!("{before}{part}\nWrite the summary now.")),
        ]);
        request.sampling = cx.setup.request.sampling.clone();
        request.max_tokens = max_tokens;
        request.thinking = Thinking::Off;
        match generate(cx, conversation, request, Audience::Host).await {
            Err(Error::Model(llm_backend::Error::ContextOverflow(_))) if piece > 512 => piece /= 2,
            // Some models think although they are told not to, and spend the whole allowance on that.
            Ok(reply) if reply.text.is_empty() && max_tokens.is_some() => max_tokens = None,
            Ok(reply) if reply.text.is_empty() => {
                return Err(Error::Invalid("the model gave an empty summary, so nothing was dropped".into()));
            }
            reply => (summary, rest) = (reply?.text, &rest[part.len()..]),
        }
    }
    // At four bytes a token, this is a quarter of the context.
    let kept = guidance_before(conversation, cut, context);
    conversation.push(Entry::Summary { text: summary, covers: cut, kept })?;
    conversation.measured = None;
    cx.reporter.notice("older turns were summarised to make room in the context");
    Ok(true)
}
