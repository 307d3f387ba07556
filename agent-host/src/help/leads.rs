//! What the host adds to another server's result that is empty, or too long to show.

use crate::tools::items;
use crate::tools::output::Output;

const MATCHING_BYTES: usize = 1000;
pub(crate) const EMPTY: &str = "Nothing was found. A name may be spelt otherwise, or a filter be too narrow.";

/// The model sees the first `room` bytes of `output`.
pub(crate) fn after(output: &Output, request: &str, room: usize) -> String {
    if output.is_error() || !output.pictures.is_empty() {
        String::new()
    } else if output.text.len() > room {
        let found = items::matching(&output.text, request, MATCHING_BYTES.min(room / 2));
        if found.is_empty() {
            found
        } else {
            format!("\n[The parts of all of it that best match the request:]\n{found}")
        }
    } else if !output.text.trim().is_empty() && items::is_empty(&output.text) {
        format!("\n[{EMPTY}]")
    } else {
        String::new()
    }
}
