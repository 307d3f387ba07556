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
