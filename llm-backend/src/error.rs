//! What can go wrong.

/// Why a model could not be loaded, or could not reply.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model file is missing, damaged or of the wrong kind.
    #[error("cannot load the model {model}: {reason}")]
    #[non_exhaustive]
    Load {
        /// The model as it was named.
        model: String,
        /// The cause.
        reason: String,
    },
    /// The model could not be fetched from Hugging Face.
    #[error("cannot download the model {model}: {reason}")]
    #[non_exhaustive]
    Download {
        /// The model as it was named.
        model: String,
        /// The cause.
        reason: String,
    },
    /// A picture is damaged, too large or in an unknown format.
    #[error("cannot read the picture {name}: {reason}")]
    #[non_exhaustive]
    Picture {
        /// What it was called.
        name: String,
        /// The cause.
        reason: String,
    },
    /// The input does not fit the model's context.
    #[error("the prompt is too long for the model's context: {0}")]
    ContextOverflow(String),
    /// The request or a setting is not valid.
    #[error("{0}")]
    Invalid(String),
    /// The endpoint could not be reached, refused the request or broke off.
    #[error("{origin}: {reason}")]
    #[non_exhaustive]
    Endpoint {
        /// The endpoint's scheme, host and port.
        origin: String,
        /// The HTTP status, if there was one.
        status: Option<u16>,
        /// The cause.
        reason: String,
    },
    /// Too many requests are waiting.
    #[error("the model is busy and its queue is full; try again shortly")]
    Busy,
    /// The reply was stopped, as [`Request::stop_loops`](crate::Request::stop_loops) asks.
    #[error("the model kept repeating itself, so its reply was stopped")]
    Looping,
    /// The model failed while it ran.
    #[error("the model failed: {0}")]
    Inference(String),
}

/// An error and its causes, on one line.
pub(crate) fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    causes.reduce(|all, cause| if all.contains(&cause) { all } else { format!("{all}: {cause}") }).unwrap_or_default()
}
