//! What the user asks.

use llm_backend::Picture;

use crate::conversation::entry::Guidance;

/// Material that goes with a [`Prompt`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Attachment {
    /// Text, such as a file's.
    Text(String),
    /// A picture.
    Picture(Picture),
}

impl From<String> for Attachment {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Attachment {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Attachment {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Picture> for Attachment {
    fn from(picture: Picture) -> Self {
        Self::Picture(picture)
    }
}

/// A request, with any material that goes with it. Make one from a string.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(crate) text: String,
    pub(crate) attachments: Vec<String>,
    pub(crate) pictures: Vec<Picture>,
    pub(crate) own_words: bool,
    /// The skill that the user has started with it, which is among the attachments too.
    pub(crate) skill: Option<Guidance>,
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self { text, attachments: Vec::new(), pictures: Vec::new(), own_words: true, skill: None }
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

    /// Adds material, such as a file's text or a picture. The user did not say it, so memory takes nothing from it.
    #[must_use]
    pub fn attach(mut self, attachment: impl Into<Attachment>) -> Self {
        self.extend([attachment.into()]);
        self
    }
}

impl Extend<Attachment> for Prompt {
    fn extend<I: IntoIterator<Item = Attachment>>(&mut self, attachments: I) {
        for attachment in attachments {
            match attachment {
                Attachment::Text(text) => self.attachments.push(text),
                Attachment::Picture(picture) => self.pictures.push(picture),
            }
        }
    }
}
