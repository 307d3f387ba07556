//! Telling from its start whether a file may be a document.

use memchr::memmem;

/// How much of a file [`Kind::of`] looks at.
pub const SAMPLE_BYTES: usize = 16 << 10;

/// How the parts of an Office, OpenDocument or EPUB package are named. They come in any order.
const PARTS: [&str; 17] = [
    "[content_types].xml",
    "_rels/",
    "docprops/",
    "word/",
    "xl/",
    "ppt/",
    "customxml/",
    "mimetype",
    "meta-inf/container.xml",
    "meta-inf/manifest.xml",
    "oebps/",
    "configurations2/",
    "thumbnails/",
    "content.xml",
    "meta.xml",
    "settings.xml",
    "styles.xml",
];
const FIRST_KEYS: [&str; 3] = ["\"cells\"", "\"metadata\"", "\"nbformat"];

/// A family of formats that start alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A PDF.
    Pdf,
    /// A zip file of XML parts.
    Package,
    /// Office's binary container, which also wraps a package that has a password.
    Compound,
    /// Rich Text Format.
    Rtf,
    /// Jupyter's.
    Notebook,
    /// One saved message, or a mailbox of them.
    Mail,
}

/// The version is all that is on its line, but for a comment.
fn is_pdf_header(text: &[u8]) -> bool {
    let Some(version) = text.strip_prefix(b"%PDF-") else { return false };
    let after = version.iter().find(|byte| !byte.is_ascii_digit() && !b". ".contains(byte));
    after.is_some_and(|byte| !byte.is_ascii_alphabetic())
}

fn is_part(entry: &[u8]) -> bool {
    const NAME_AT: usize = 30;
    let is_named = |name: &&str| {
        entry.get(NAME_AT..NAME_AT + name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name.as_bytes()))
    };
    PARTS.iter().any(is_named)
}

/// Readers take a header anywhere in the first kilobyte. A text that only quotes one, and an archive, are no PDFs.
fn is_late_pdf(start: &[u8]) -> bool {
    let Some(at) = memmem::find(&start[..start.len().min(1024)], b"%PDF-") else { return false };
    !start[..at].contains(&0)
        && is_pdf_header(&start[at..])
        && std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
}

/// Whether `start` has a message's headers, with one that only a mail program writes. A draft that is typed has none.
fn is_mail(start: &[u8]) -> bool {
    let mut lines = start.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).peekable();
    // git dates each of its patches so.
    if lines
        .next_if(|first| first.starts_with(b"From "))
        .is_some_and(|first| first.ends_with(b"Mon Sep 17 00:00:00 2001"))
    {
        return false;
    }
    fn name(line: &[u8]) -> Option<&[u8]> {
        Some(&line[..memchr::memchr(b':', line)?])
            .filter(|name| !name.is_empty() && name.iter().all(u8::is_ascii_graphic))
    }
    let is_folded = |line: &[u8]| line.starts_with(b" ") || line.starts_with(b"\t");
    if lines.peek().copied().and_then(name).is_none() {
        return false;
    }
    let names: Vec<_> =
        lines.take_while(|line| !line.is_empty()).filter(|line| !is_folded(line)).map_while(name).collect();
    let has = |any: &[&str]| names.iter().any(|name| any.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(name)));
    has(&["received"]) && has(&["return-path", "delivered-to"])
        || has(&["from", "subject"]) && has(&["mime-version", "message-id", "received", "content-type"])
}

impl Kind {
    /// Whether its file is text too, which can be read and changed as such.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Notebook | Self::Mail)
    }

    /// Whether `start` begins with a PDF's header. Some PDFs are all ASCII.
    pub fn is_pdf(start: &[u8]) -> bool {
        is_pdf_header(start)
    }

    /// What a file that begins with `start` may be. Reading it can still find that it is no document.
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = &start[..start.len().min(SAMPLE_BYTES)];
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        if is_pdf_header(text) {
            Some(Self::Pdf)
        } else if text.starts_with(b"{\\rtf") {
            Some(Self::Rtf)
        } else if start.starts_with(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1") {
            Some(Self::Compound)
        } else if start.starts_with(b"PK\x03\x04") {
            memmem::find_iter(start, b"PK\x03\x04").any(|at| is_part(&start[at..])).then_some(Self::Package)
        } else if is_mail(text) {
            Some(Self::Mail)
        } else if is_late_pdf(start) {
            Some(Self::Pdf)
        } else {
            let keys = text.strip_prefix(b"{")?.trim_ascii_start();
            FIRST_KEYS.iter().find(|key| keys.starts_with(key.as_bytes()))?;
            let has = |word: &str| memmem::find(keys, word.as_bytes()).is_some();
            (has("\"cell_type\"") || has("\"nbformat\"")).then_some(Self::Notebook)
        }
    }
}
