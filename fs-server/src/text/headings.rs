//! Which lines stand under a heading: a Markdown one, an INI or TOML section, or a line that others are indented under.

use std::ops::Range;

use super::words;

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_section(line: &str) -> bool {
    line.starts_with('[') && line.split([';', '#']).next().is_some_and(|head| head.trim_end().ends_with(']'))
}

fn markdown_level(line: &str) -> Option<usize> {
    let level = line.bytes().take_while(|byte| *byte == b'#').count();
    (level > 0 && line[level..].starts_with(' ')).then_some(level)
}

/// Such as `Monday:`, above lines that are not indented.
fn is_label(line: &str) -> bool {
    line.trim_end().ends_with(':')
}

/// A heading without its markup.
pub(super) fn name(line: &str) -> &str {
    line.trim_matches(|letter: char| !letter.is_alphanumeric())
}

/// The line at `index` and those that stand under it. It is empty if none does.
fn extent(lines: &[&str], index: usize) -> Range<usize> {
    let head = lines[index];
    let below = &lines[index + 1..];
    let is_blank = |line: &str| line.trim().is_empty();
    let is_inside = |line: &str| indent(line) > indent(head);
    let count = |belongs: &dyn Fn(&str) -> bool| below.iter().take_while(|line| belongs(line)).count();
    let length = if is_section(head) {
        count(&|line| !is_section(line))
    } else if let Some(level) = markdown_level(head) {
        count(&|line| markdown_level(line).is_none_or(|other| other > level) && !is_section(line))
    } else if is_blank(head) {
        0
    } else if below.iter().find(|line| !is_blank(line)).is_some_and(|line| is_inside(line)) {
        count(&|line| is_blank(line) || is_inside(line))
    } else if is_label(head) {
        let ends_it = |line: &str| is_label(line) || is_section(line) || markdown_level(line).is_some();
        count(&|line| !is_blank(line) && !ends_it(line) && indent(line) >= indent(head))
    } else {
        0
    };
    if length == 0 { index..index } else { index..index + 1 + length }
}

/// For each line, whether it stands under `heading`. A heading with that very name beats those that hold its words.
/// Where there is none, it may be the label at the start of a row.
pub(super) fn under(lines: &[&str], heading: &str) -> Vec<bool> {
    let wanted = name(heading).to_lowercase();
    let names: Vec<_> = lines.iter().map(|line| name(line).to_lowercase()).collect();
    let marked = |is_meant: &dyn Fn(&str) -> bool| {
        let mut marks = vec![false; lines.len()];
        for (index, name) in names.iter().enumerate() {
            if !marks[index] && is_meant(name) {
                marks[extent(lines, index)].fill(true);
            }
        }
        marks
    };
    let is_label = |name: &String| name.starts_with(&wanted) && words::stands_alone(name, 0..wanted.len());
    if wanted.is_empty() {
        return vec![false; lines.len()];
    } else if names.contains(&wanted) {
        return marked(&|name| name == wanted);
    }
    let marks = marked(&|name| words::has(name, &wanted));
    if marks.contains(&true) { marks } else { names.iter().map(is_label).collect() }
}

/// The nearest line above the one at `index` that may be its heading.
pub(super) fn nearest<'a>(lines: &[&'a str], index: usize) -> Option<&'a str> {
    let depth = indent(lines[index]);
    // Below a section, a line with `#` is a comment.
    let is_markdown = !lines[..index].iter().any(|line| is_section(line));
    let is_heading = |line: &str| match markdown_level(line) {
        Some(_) => is_markdown,
        None => indent(line) < depth || is_section(line) || (depth == 0 && is_label(line)),
    };
    lines[..index].iter().rev().copied().find(|line| !name(line).is_empty() && is_heading(line))
}
