//! The system prompt.

use plumbing::text::clip;

use super::{Help, Kit, picture};
use crate::files::Files;
use crate::setup::Setup;

const MAX_INSTRUCTION_BYTES: usize = 1500;

/// What the system prompt says about work on files.
fn guidance(setup: &Setup) -> String {
    if Files::all(setup).is_empty() {
        return String::new();
    }
    let mut text = "\nYou work in the user's folder, and paths start there.".to_owned();
    if setup.gives(Help::Picture) && setup.sends_passages() {
        text.push_str(picture::GUIDANCE);
    }
    text.push_str(
        "\nAnswer general questions from your own knowledge. Never make up a path, or what a file says. Change only what the user asked for. If you cannot do a job, say so.",
    );
    if let Some(kit) = Kit::of(setup) {
        text.push_str(&kit.guidance());
        if setup.shell().is_some() {
            text.push_str("\nCall run_command only to run tests or a program, when the user asks for that. Change files with the other tools.");
        }
    }
    text
}

/// The system prompt, with what trusted servers say about their use. It has no date, so that it can be cached.
pub(crate) fn system_prompt(setup: &Setup) -> String {
    let tools = setup.tools();
    let mut prompt = setup.system_prompt.clone();
    prompt.push_str(&guidance(setup));
    let own_length = prompt.len();
    for status in setup.hub.status() {
        let trusted = tools.iter().any(|tool| tool.server == status.name && tool.trusted);
        if let Some(text) = status.info.as_ref().and_then(|info| info.instructions.as_deref()).filter(|_| trusted)
            && prompt.len() < own_length + setup.context_size() / 4
        {
            prompt.extend(["\n", clip(text.trim(), MAX_INSTRUCTION_BYTES)]);
        }
    }
    prompt
}
