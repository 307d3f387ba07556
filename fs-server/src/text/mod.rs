//! Text as people save it: encodings, line endings and edits. Nothing here touches the disk.

mod edit;
mod encoding;
mod indent;
mod loose;

pub(crate) use edit::{Edit, apply_edits, with_endings_of};
pub(crate) use encoding::Charset;

/// At most `limit` bytes of `text`, cut between characters.
pub(crate) fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}
