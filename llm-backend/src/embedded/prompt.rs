//! From a request to tokens, with the points at which a later prompt is likely to branch off.

use llama_cpp_2::token::LlamaToken;

use super::tokenizer::Tokenizer;
use crate::parse::Parser;
use crate::template::ChatTemplate;
use crate::{Error, Message, Request, Role, Thinking, described, wire};

/// No token is this long, so a longer text need not be tokenised to know that it does not fit.
const MAX_BYTES_PER_TOKEN: usize = 256;
/// A shorter prefix is evaluated faster than it is worth storing.
const MIN_SHARED_TOKENS: usize = 200;

pub(super) struct Prompt {
    pub tokens: Vec<LlamaToken>,
    /// The lengths of the prefixes that other conversations share.
    pub shared: Vec<usize>,
    /// The length without the opening of the reply, which templates write differently once the reply is history.
    pub history: usize,
    pub ends_with_user: bool,
}

pub(super) fn common_prefix(a: &[LlamaToken], b: &[LlamaToken]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Conversations that are the same as `messages` up to each place at which others are likely to branch off.
fn openings(messages: &[Message], places: &[(usize, usize)]) -> Vec<Vec<Message>> {
    const OTHER: &str = "\u{1}";
    if places.is_empty() {
        let system = messages.iter().filter(|message| message.role == Role::System).cloned();
        return vec![
            vec![Message::system(OTHER), Message::user(OTHER)],
            system.chain([Message::user(OTHER)]).collect(),
        ];
    }
    let opening = |(index, length): &(usize, usize)| {
        let mut opening = messages.get(..=*index)?.to_vec();
        let text = &mut opening[*index].text;
        text.replace_range(text.floor_char_boundary(*length).., OTHER);
        Some(opening)
    };
    places.iter().filter_map(opening).collect()
}

impl Prompt {
    /// Also tells `parser` whether the reply starts inside reasoning.
    pub fn new(
        request: &Request,
        native: bool,
        template: &ChatTemplate,
        tokenizer: &Tokenizer,
        context: usize,
        parser: &mut Parser,
    ) -> Result<Self, Error> {
        let Request { messages, tools, thinking, .. } = tokenizer.disarmed(request.clone());
        let render = |messages: &[Message], open_reply| match native {
            true => template.render(&wire::regular(messages.to_vec()), &tools, thinking, open_reply),
            false => template.render(&described::messages(messages, &tools), &[], thinking, open_reply),
        };
        let mut text = render(&messages, true)?;
        parser.continue_from(&text);
        if let Some(end) = parser.reasoning_end().filter(|_| thinking == Thinking::Off) {
            text.push_str(&format!("\n{end}\n\n"));
            parser.continue_from(&text);
        }
        let overflow =
            |size: String| Error::ContextOverflow(format!("it has {size}, and the context holds {context} tokens"));
        if text.len() / MAX_BYTES_PER_TOKEN > context {
            return Err(overflow(format!("{} bytes", text.len())));
        }
        let tokens = tokenizer.prompt(&text);
        if tokens.len() >= context {
            return Err(overflow(format!("{} tokens", tokens.len())));
        } else if tokens.is_empty() {
            return Err(Error::Invalid("the model's chat template gave an empty prompt".into()));
        }
        let shared_with = |messages: &[Message], open_reply| {
            let other = render(messages, open_reply).map(|other| tokenizer.prompt(&other)).unwrap_or_default();
            common_prefix(&tokens, &other).min(tokens.len() - 1)
        };
        let mut shared = Vec::new();
        for opening in openings(&messages, &request.shared) {
            // The last shared token may merge with whatever follows it, so it is left out.
            let length = shared_with(&opening, true).saturating_sub(1);
            if length >= shared.last().map_or(MIN_SHARED_TOKENS, |last| last + MIN_SHARED_TOKENS / 8) {
                shared.push(length);
            }
        }
        let (history, ends_with_user) =
            (shared_with(&messages, false), messages.last().is_some_and(|last| last.role == Role::User));
        Ok(Self { tokens, shared, history, ends_with_user })
    }
}
