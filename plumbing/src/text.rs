//! Cutting text, and reading a file of settings.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// At most `limit` bytes of `text`, cut between characters.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// Like [`clip`], with a mark if something was cut.
pub fn abridged(text: &str, limit: usize) -> String {
    if text.len() > limit { format!("{}…", clip(text, limit)) } else { text.to_owned() }
}

/// A key that sorts names as people do: without regard to case, and `ch2` before `ch10`.
pub fn natural_key(name: &str) -> Vec<(usize, String)> {
    let letters: Vec<_> = name.to_lowercase().chars().collect();
    let part = |run: &[char]| match String::from_iter(run) {
        digits if run[0].is_ascii_digit() => {
            let digits = digits.trim_start_matches('0');
            (digits.len(), digits.to_owned())
        }
        words => (usize::MAX, words),
    };
    letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}

/// The length of the quoted text at the start of `text`, in which a doubled `quote` stands for one. It is 0 if no quote
/// opens there, and `None` if that is never closed.
#[inline]
pub fn quoted_length(text: &[u8], quote: u8) -> Option<usize> {
    let mut end = 0;
    while text.get(end) == Some(&quote) {
        end += memchr::memchr(quote, &text[end + 1..])? + 2;
    }
    Some(end)
}

/// Claude Code keeps its history in the same file, which can reach tens of megabytes.
const MAX_BYTES: u64 = 256 << 20;

/// A settings file's text, in UTF-8 or UTF-16.
pub fn read_settings(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 256 MiB"));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [0, _, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    // A guessed legacy encoding could turn a path or key into another without a word.
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        let (lossy, _) = encoding.decode_without_bom_handling(&bytes[mark..]);
        let line = lossy.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        io::Error::other(format!("line {line} is not valid {}; save the file as UTF-8", encoding.name()))
    })?;
    Ok(if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}
