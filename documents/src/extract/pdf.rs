//! PDFs, page by page.

use std::collections::BTreeMap;

use pdf_inspector::types::ItemType;
use pdf_inspector::{MarkdownOptions, PdfError, PdfOptions};

use crate::Text;
use crate::error::{Error, Result};

/// A page that has a picture and fewer letters than this, such as a scanner's stamp, may be a scan.
const FEW_LETTERS: usize = 100;
const NAMED_PAGES: usize = 50;

#[derive(Default)]
struct Page {
    markdown: String,
    has_picture: bool,
}

fn options() -> MarkdownOptions {
    MarkdownOptions {
        detect_bold: false,
        detect_italic: false,
        detect_underline: false,
        detect_code: false,
        format_urls: false,
        include_page_numbers: true,
        remove_page_numbers: false,
        strip_headers_footers: false,
        ..MarkdownOptions::default()
    }
}

/// Puts the text after each of pdf-inspector's marks into its page, if that is more than the page has.
fn distribute(markdown: &str, pages: &mut BTreeMap<u32, Page>) {
    let mut found = BTreeMap::<u32, String>::new();
    let mut number = 1;
    for line in markdown.lines() {
        let marked = line.strip_prefix("<!-- Page ").and_then(|rest| rest.strip_suffix(" -->")?.parse().ok());
        match marked.filter(|marked| pages.contains_key(marked)) {
            Some(marked) => number = marked,
            None => found.entry(number).or_default().extend([line, "\n"]),
        }
    }
    for (number, markdown) in found {
        if let Some(page) = pages.get_mut(&number).filter(|page| letters(&page.markdown) < letters(&markdown)) {
            page.markdown = markdown;
        }
    }
}

fn letters(text: &str) -> usize {
    text.chars().filter(|letter| letter.is_alphanumeric()).count()
}

/// Reads the pages that have little text yet. This way finds fewer tables, but passes over no page.
fn fill(bytes: &[u8], pages: &mut BTreeMap<u32, Page>) {
    let mut items = pdf_inspector::extract_text_with_positions_mem(bytes).unwrap_or_default();
    items.retain(|item| pages.get(&item.page).is_some_and(|page| letters(&page.markdown) < FEW_LETTERS));
    for picture in items.iter().filter(|item| matches!(item.item_type, ItemType::Image)) {
        pages.entry(picture.page).or_default().has_picture = true;
    }
    distribute(&pdf_inspector::to_markdown_from_items(items, options()), pages);
}

/// The file with its invisible text shown, if it has any. OCR puts its words behind a scan in that way.
fn revealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let invisible = regex::bytes::Regex::new(r"(?-u)\b3\s+Tr\b").ok()?;
    let mut document = lopdf::Document::load_mem(bytes).ok()?;
    let mut has_any = false;
    for stream in document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        if !stream.dict.has(b"Width")
            && let Ok(content) = stream.get_plain_content()
            && invisible.is_match(&content)
        {
            stream.set_plain_content(invisible.replace_all(&content, b"0 Tr").into_owned());
            has_any = true;
        }
    }
    let mut saved = Vec::new();
    (has_any && document.save_to(&mut saved).is_ok()).then_some(saved)
}

fn listed(numbers: &[u32]) -> String {
    let named: Vec<_> = numbers.iter().take(NAMED_PAGES).map(u32::to_string).collect();
    let rest =
        if numbers.len() > NAMED_PAGES { format!(" and {} more", numbers.len() - NAMED_PAGES) } else { String::new() };
    format!("{}{rest}", named.join(", "))
}

pub(super) fn text(bytes: &[u8]) -> Result<Text> {
    let is_cut = memchr::memmem::rfind(&bytes[bytes.len().saturating_sub(64 << 10)..], b"%%EOF").is_none();
    let read = pdf_inspector::process_pdf_mem_with_options(bytes, PdfOptions::new().markdown(options()));
    let read = read.map_err(|error| match error {
        PdfError::Encrypted => Error::Locked,
        _ if is_cut => Error::Cut,
        other => Error::damaged(other),
    })?;
    let mut pages: BTreeMap<_, _> = (1..=read.page_count).map(|number| (number, Page::default())).collect();
    distribute(&read.markdown.unwrap_or_default(), &mut pages);
    let is_sparse = |page: &Page| letters(&page.markdown) < FEW_LETTERS;
    let is_doubted = |number: &u32| read.pages_needing_ocr.contains(number);
    if pages.iter().any(|(number, page)| page.markdown.trim().is_empty() || (is_sparse(page) && is_doubted(number))) {
        fill(bytes, &mut pages);
    }
    if pages.values().any(|page| page.has_picture && is_sparse(page)) {
        revealed(bytes).inspect(|bytes| fill(bytes, &mut pages));
    }

    let mut text = Text::default();
    let mut scans = Vec::new();
    let mut pictured = Vec::new();
    for (number, page) in &pages {
        text.begin(format!("Page {number}"));
        text.add(&page.markdown);
        if page.markdown.trim().is_empty() && (page.has_picture || is_doubted(number)) {
            scans.push(*number);
        } else if page.has_picture && is_sparse(page) {
            pictured.push(*number);
        }
    }
    if pages.values().all(|page| page.markdown.trim().is_empty()) && (is_cut || !scans.is_empty()) {
        return Err(if is_cut { Error::Cut } else { Error::Scan });
    } else if pages.is_empty() {
        return Err(Error::damaged("it has no pages"));
    }
    for (numbers, what) in
        [(scans, "are scans or pictures, with no text"), (pictured, "are mostly pictures, which are not read")]
    {
        text.gaps.extend((!numbers.is_empty()).then(|| format!("These pages {what}: {}.", listed(&numbers))));
    }
    text.gaps.extend(
        read.has_encoding_issues
            .then(|| "Some of its fonts do not say what their letters are, so words may be garbled.".to_owned()),
    );
    text.gaps.extend(is_cut.then(|| "The file is cut off, so pages may be missing.".to_owned()));
    Ok(text)
}
