//! Which lines stand under a heading: a Markdown one, an INI or TOML section, or a line that others are indented under.

use std::ops::Range;

/// The extensions of files in which a line with `#` is a heading. In any other it is a comment.
const PROSE: [&str; 10] = ["docx", "ipynb", "markdown", "md", "mdx", "org", "qmd", "rmd", "text", "txt"];
/// What ends the first cell of a row.
const SEPARATORS: [&str; 7] = [",", ";", "|", "\t", ":", "=", "  "];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Section,
    /// A Markdown heading of this level.
    Heading(usize),
    Comment,
    Other,
}

/// A file's lines, and what each is.
pub(super) struct Outline<'a> {
    pub lines: Vec<&'a str>,
    roles: Vec<Role>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// Such as `Monday:`, above lines that are not indented.
fn is_label(line: &str) -> bool {
    line.trim_end().ends_with(':')
}

/// The name in `[prod]`. An indented `[1, 2]` is a list.
fn section(line: &str) -> Option<&str> {
    let inside = line.split([';', '#']).next()?.trim().strip_prefix('[')?.strip_suffix(']')?.trim_matches(['[', ']']);
    let is_list = !inside.starts_with(char::is_alphabetic) || inside.contains(',');
    (indent(line) == 0 || !is_list).then_some(inside)
}

fn markdown_level(line: &str) -> Option<usize> {
    let level = line.bytes().take_while(|byte| *byte == b'#').count();
    (level > 0 && line[level..].starts_with(' ')).then_some(level)
}

/// The level of the heading that this line underlines.
fn underline_level(line: &str) -> Option<usize> {
    let line = line.trim_end();
    ['=', '-'].iter().position(|mark| line.len() > 1 && line.chars().all(|letter| letter == *mark)).map(|at| at + 1)
}

/// A heading without its markup. The signs in `C++` or `C#` are part of the name.
pub(super) fn name(line: &str) -> &str {
    let line = line.trim();
    let text = match (section(line), markdown_level(line)) {
        (Some(inside), _) => inside,
        (_, Some(level)) => line.trim_end_matches('#').strip_suffix(' ').unwrap_or(line).get(level..).unwrap_or(""),
        _ => ["- ", "* "].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line),
    };
    text.trim_end_matches([':', '=', '{', '[', '(', ' ']).trim_matches(['"', '\'', '*', '`', '<', '>', ':', ' '])
}

/// The text before a row's first separator.
fn first_cell(line: &str) -> Option<&str> {
    let row = line.trim().trim_start_matches('|').trim_start();
    SEPARATORS.iter().filter_map(|separator| row.find(separator)).min().map(|end| name(&row[..end]))
}

impl<'a> Outline<'a> {
    pub fn new(lines: Vec<&'a str>, extension: Option<&str>) -> Self {
        let mut is_markdown = extension.is_none_or(|own| PROSE.iter().any(|other| own.eq_ignore_ascii_case(other)));
        let is_prose = is_markdown && extension.is_some_and(|own| !own.eq_ignore_ascii_case("txt"));
        let mut is_fenced = false;
        let mut role = |index: usize| {
            let line = lines[index];
            if ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)) {
                is_fenced = !is_fenced;
            }
            let underlined = || underline_level(lines.get(index + 1)?).filter(|_| !is_blank(line));
            match markdown_level(line).or_else(underlined) {
                Some(level) if is_markdown && !is_fenced => Role::Heading(level),
                _ if line.trim_start().starts_with(['#', ';']) => Role::Comment,
                _ if section(line).is_some() && !is_fenced && !is_prose => {
                    is_markdown = false;
                    Role::Section
                }
                _ => Role::Other,
            }
        };
        Self { roles: (0..lines.len()).map(&mut role).collect(), lines }
    }

    /// The line at `index` and those that stand under it. It is empty if none does.
    fn extent(&self, index: usize) -> Range<usize> {
        let head = self.lines[index];
        let below = || (index + 1..self.lines.len()).map(|at| (self.lines[at], self.roles[at]));
        let count =
            |belongs: &dyn Fn(&str, Role) -> bool| below().take_while(|(line, role)| belongs(line, *role)).count();
        let says_nothing = |line: &str, role| is_blank(line) || role == Role::Comment;
        let is_inside = |line: &str| indent(line) > indent(head);
        let first = || below().find(|(line, role)| !says_nothing(line, *role));
        let length = match self.roles[index] {
            Role::Section => count(&|_, role| role != Role::Section),
            Role::Heading(level) => count(&|_, role| match role {
                Role::Heading(other) => other > level,
                other => other != Role::Section,
            }),
            role if says_nothing(head, role) => 0,
            _ if first().is_some_and(|(line, _)| is_inside(line)) => {
                count(&|line, role| says_nothing(line, role) || is_inside(line))
            }
            _ if is_label(head) => count(&|line, role| {
                matches!(role, Role::Other | Role::Comment)
                    && !is_blank(line)
                    && !is_label(line)
                    && indent(line) >= indent(head)
            }),
            _ => 0,
        };
        if length == 0 { index..index } else { index..index + 1 + length }
    }

    /// For each line, whether it stands under a heading of that very name. Where there is none, it may be the first
    /// cell of a row.
    pub fn under(&self, heading: &str) -> Vec<bool> {
        let wanted = name(heading).to_lowercase();
        let is_meant = |name: &str| !wanted.is_empty() && name.to_lowercase() == wanted;
        let mut marks = vec![false; self.lines.len()];
        for (index, line) in self.lines.iter().enumerate() {
            if !marks[index] && is_meant(name(line)) {
                marks[self.extent(index)].fill(true);
            }
        }
        if marks.contains(&true) {
            return marks;
        }
        let rows = self.lines.iter().zip(&self.roles);
        rows.map(|(line, role)| *role == Role::Other && first_cell(line).is_some_and(is_meant)).collect()
    }

    /// The nearest line above the one at `index` that may be its heading.
    pub fn nearest(&self, index: usize) -> Option<&'a str> {
        let depth = indent(self.lines[index]);
        let is_heading = |line: &str, role| match role {
            Role::Section | Role::Heading(_) => true,
            Role::Comment => false,
            Role::Other => indent(line) < depth || (depth == 0 && is_label(line)),
        };
        let mut above = (0..index).rev().map(|at| (self.lines[at], self.roles[at]));
        above.find(|(line, role)| !name(line).is_empty() && is_heading(line, *role)).map(|(line, _)| line)
    }
}
