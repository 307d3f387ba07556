//! The names of the helps.

use crate::Error;

/// A way of helping the model, which [`AgentBuilder::without`](crate::AgentBuilder::without) turns off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Help {
    /// Each request comes with an overview: the date, the folder's names, and the passages that match it.
    Picture,
    /// A model that is not large gets the servers' plain tools, with the rest a search away.
    FewTools,
    /// A small model is shown a few exchanges with those tools.
    Examples,
    /// A failed call gets advice and is not run again, and a small model's answer is checked against what it did.
    Recovery,
    /// The host splits a small model's request into parts, and works through each with short questions.
    Parts,
    /// Those questions come with the worked examples that are most like the request.
    SimilarExamples,
    /// A small model writes several queries, and the result on which most agree is taken.
    Candidates,
    /// An embedded small model's SQL is held to the real tables and columns.
    SqlGrammar,
}

impl std::str::FromStr for Help {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "picture" => Ok(Self::Picture),
            "few-tools" => Ok(Self::FewTools),
            "examples" => Ok(Self::Examples),
            "recovery" => Ok(Self::Recovery),
            "parts" => Ok(Self::Parts),
            "similar-examples" => Ok(Self::SimilarExamples),
            "candidates" => Ok(Self::Candidates),
            "sql-grammar" => Ok(Self::SqlGrammar),
            _ => Err(Error::Invalid(format!(
                "unknown help `{text}`; use picture, few-tools, examples, recovery, parts, similar-examples, candidates or sql-grammar"
            ))),
        }
    }
}
