//! What the user asks.

/// A request, with any material that goes with it. Make one from a string.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(crate) text: String,
    pub(crate) attachments: Vec<String>,
    pub(crate) own_words: bool,
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self { text, attachments: Vec::new(), own_words: true }
    }
}

impl From<&String> for Prompt {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Prompt {
    /// A request that someone else worded, such as a server's prompt. Memory takes nothing from it.
    pub fn quoted(text: impl Into<String>) -> Self {
        Self { own_words: false, ..Self::from(text.into()) }
    }

    /// Adds material, such as a file's text. The user did not say it, so memory takes nothing from it.
    #[must_use]
    pub fn attach(mut self, text: impl Into<String>) -> Self {
        self.attachments.push(text.into());
        self
    }
}
