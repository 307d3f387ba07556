//! What can go wrong between a client and a server.

use std::time::Duration;

/// Why a server could not be used. The text names the server, the cause and the next step.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server's entry in the config is unusable.
    #[error("server `{server}`: {reason}; correct that, or disable the server in its config")]
    #[non_exhaustive]
    Config {
        /// The server's name.
        server: String,
        /// What is wrong with the entry.
        reason: String,
    },
    /// The server could not be started or reached. No call was sent.
    #[error("server `{server}` did not start: {reason}")]
    #[non_exhaustive]
    Start {
        /// The server's name.
        server: String,
        /// The cause, with a program's exit status and last output.
        reason: String,
    },
    /// The server has stopped. The next call starts it again.
    #[error("server `{server}` has stopped")]
    #[non_exhaustive]
    Stopped {
        /// The server's name.
        server: String,
    },
    /// The server wants the user to sign in, or to grant more. No call was run.
    #[error("server `{server}` refused access: {reason}")]
    #[non_exhaustive]
    Unauthorized {
        /// The server's name.
        server: String,
        /// What is missing.
        reason: String,
    },
    /// The connection ended before the reply. The call is not repeated.
    #[error("server `{server}` stopped before it replied, so the call may or may not have run: {reason}")]
    #[non_exhaustive]
    Lost {
        /// The server's name.
        server: String,
        /// The cause, with a program's exit status and last output.
        reason: String,
    },
    /// Neither a reply nor progress came in time. The call was cancelled.
    #[error("server `{server}` did not reply in {after:?}, so the call was cancelled; it may have run in part")]
    #[non_exhaustive]
    Timeout {
        /// The server's name.
        server: String,
        /// The wait that ran out.
        after: Duration,
    },
    /// The server replied with a JSON-RPC error, or with something unreadable.
    #[error("server `{server}` replied with error {}: {}", error.code.0, error.message)]
    #[non_exhaustive]
    Rpc {
        /// The server's name.
        server: String,
        /// The error.
        error: Box<rmcp::ErrorData>,
    },
    /// A file is not one of a skill's, or is not what the skill's entry lists.
    #[error("server `{server}`: {reason}")]
    #[non_exhaustive]
    SkillFile {
        /// The server's name.
        server: String,
        /// Which file, and what is wrong with it.
        reason: String,
    },
    /// No server has this name.
    #[error("there is no server called `{0}`")]
    UnknownServer(String),
    /// No server offers a tool of this name.
    #[error("there is no tool called `{0}`")]
    UnknownTool(String),
}

/// An error with its causes, less those that it already quotes.
pub(super) fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    without_url_secrets(&text)
}

/// Cuts each URL down to its origin, since keys are often put in the path or query.
fn without_url_secrets(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([' ', ')', ':', ',']);
        let start = ["http://", "https://", "ws://", "wss://"].iter().find_map(|scheme| bare.find(scheme))?;
        let origin = url::Url::parse(&bare[start..]).ok()?.origin().ascii_serialization();
        Some(format!("{}{origin}{}", &bare[..start], &word[bare.len()..]))
    };
    text.split_inclusive(' ').map(|part| word(part).unwrap_or_else(|| part.to_owned())).collect()
}

/// Why one attempt to connect failed.
pub(super) enum Failure {
    /// The server wants authorization; this is its `WWW-Authenticate` header.
    Challenge(String),
    /// Trying another era may help.
    Handshake(String),
    /// The server speaks the modern era, but answered the probe too late.
    SlowModern,
    Other(String),
}
