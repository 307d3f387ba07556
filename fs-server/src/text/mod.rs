//! Text as people save it: encodings, line endings and edits. Nothing here touches the disk.

mod align;
mod batch;
mod edit;
mod encoding;
mod headings;
mod indent;
pub(crate) mod locate;
mod loose;
mod replace;
mod splice;
mod tolerant;
mod words;

pub(crate) use edit::{apply_edits, with_endings_of};
pub(crate) use encoding::Charset;
pub(crate) use locate::Scope;
pub(crate) use replace::Replacement;
pub(crate) use splice::Edit;

/// After this, a diff is finished in a coarser way.
pub(crate) const DIFF_TIME: std::time::Duration = std::time::Duration::from_secs(2);

/// Whether lines end in a lone CR, as on old Macs. In a text that has LF too, a CR is part of its line.
pub(crate) fn ends_lines_in_cr(text: &[u8]) -> bool {
    memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text).is_some()
}

/// The name of the one line ending that a text uses, if it has exactly one.
pub(crate) fn line_ending(text: &str) -> Option<&'static str> {
    let feeds = text.matches('\n').count();
    let pairs = text.matches("\r\n").count();
    match (feeds, pairs) {
        (0, _) => text.contains('\r').then_some("CR"),
        (_, 0) => Some("LF"),
        _ => (feeds == pairs).then_some("CRLF"),
    }
}

pub(crate) fn unified_diff(name: &str, old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    diff.unified_diff().header(name, name).to_string().replace("\r\n", "\n")
}
