//! Ways of helping a small model. Each can be turned off, so that it can be measured.

mod examples;
pub(crate) mod intent;
mod kit;
mod lines;
mod picture;
mod recovery;
mod words;

pub(crate) use examples::examples;
pub(crate) use kit::Kit;
pub(crate) use picture::worded;
pub(crate) use recovery::{Recovery, decline_tool, unwrap_decline};

use crate::files::Files;
use crate::{Agent, Error};

/// A way of helping the model, which [`AgentBuilder::without`](crate::AgentBuilder::without) turns off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Help {
    /// Each request comes with the date, the folder's names, and the passages that match it.
    Picture,
    /// A model on this machine gets a few plain file tools, with the rest a search away.
    FewTools,
    /// An embedded model is shown a few exchanges with those tools.
    Examples,
    /// A failed call gets advice and is not run again, and an answer that comes too soon is questioned once.
    Recovery,
}

impl std::str::FromStr for Help {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "picture" => Ok(Self::Picture),
            "few-tools" => Ok(Self::FewTools),
            "examples" => Ok(Self::Examples),
            "recovery" => Ok(Self::Recovery),
            _ => Err(Error::Invalid(format!("unknown help `{text}`; use picture, few-tools, examples or recovery"))),
        }
    }
}

/// What the system prompt says about work on files.
pub(crate) fn guidance(agent: &Agent) -> String {
    if Files::all(agent).is_empty() {
        return String::new();
    }
    let mut text = "\nYou work in the user's folder, and paths start there.".to_owned();
    if agent.gives(Help::Picture) && agent.sends_passages() {
        text.push_str(picture::GUIDANCE);
    }
    text.push_str(
        "\nAnswer general questions from your own knowledge. Never make up a path, or what a file says. Change only what the user asked for. If you cannot do a job, say so.",
    );
    if let Some(kit) = Kit::of(agent) {
        text.push_str(&kit.guidance());
    }
    text
}
