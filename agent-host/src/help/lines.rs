//! Turning a small model's loose description of a place in a text into one exact edit, or a question.

use serde::Serialize;

use super::words;
use plumbing::text::clip;

const SHOWN_PLACES: usize = 6;
const SHOWN_BYTES: usize = 120;

/// One of `edit_file`'s edits.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Edit {
    old_text: String,
    new_text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    replace_all: bool,
}

impl Edit {
    pub fn new(old: &str, new: &str) -> Self {
        Self { old_text: old.to_owned(), new_text: new.to_owned(), line: None, replace_all: false }
    }

    fn at(self, index: usize) -> Self {
        Self { line: Some(index + 1), ..self }
    }
}

/// Several lines could be meant, or none.
#[derive(Debug, PartialEq)]
pub(super) struct Ambiguity {
    /// The choices, for the model.
    pub question: String,
    /// The headings that tell the lines apart, if they do.
    pub headings: Vec<String>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines that the one at `index` stands under, the nearest first: those less indented, and then a heading.
fn headings<'a>(lines: &[&'a str], index: usize) -> Vec<&'a str> {
    let mut depth = indent(lines[index]);
    let mut found = Vec::new();
    for line in lines[..index].iter().rev().filter(|line| line.contains(char::is_alphanumeric)) {
        let is_heading = line.starts_with(['#', '[']) || (depth == 0 && line.trim_end().ends_with(':'));
        if indent(line) < depth || is_heading {
            depth = indent(line);
            found.push(line.trim());
            if is_heading || depth == 0 {
                break;
            }
        }
    }
    found
}

/// The one of the lines at `places` that `section` picks, by its number or by words in it or above it.
fn choose(lines: &[&str], places: &[usize], section: &str) -> Result<usize, Ambiguity> {
    if let [only] = places {
        return Ok(*only);
    }
    let wanted = section.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase();
    let number = wanted.trim_start_matches("line ").parse::<usize>().ok();
    let is_meant = |index: &&usize| match number {
        Some(number) => number == **index + 1,
        None => {
            headings(lines, **index).iter().chain([&lines[**index]]).any(|line| line.to_lowercase().contains(&wanted))
        }
    };
    let meant: Vec<_> = places.iter().take_while(|_| !wanted.is_empty()).filter(is_meant).take(2).collect();
    if let [only] = meant[..] {
        return Ok(*only);
    }
    let mut question = format!(
        "Nothing was changed yet: the text is in {} lines. Call again with the section that fits the request:",
        places.len()
    );
    let shown = &places[..places.len().min(SHOWN_PLACES)];
    let heading = |index: &usize| {
        let nearest = headings(lines, *index).first().copied().unwrap_or_default();
        clip(nearest.trim_matches(|letter: char| !letter.is_alphanumeric()), SHOWN_BYTES)
    };
    let headings_tell = places.len() == shown.len()
        && shown.iter().all(|index| {
            let own = heading(index);
            own.contains(char::is_alphabetic) && shown.iter().filter(|other| heading(other).contains(own)).count() == 1
        });
    for index in shown {
        let section = if headings_tell { heading(index).to_owned() } else { (index + 1).to_string() };
        question.push_str(&format!(
            "\n\"section\": {section:?} for line {}: {}",
            index + 1,
            clip(lines[*index].trim(), SHOWN_BYTES)
        ));
    }
    Err(Ambiguity {
        question,
        headings: shown.iter().filter(|_| headings_tell).map(|index| heading(index).to_lowercase()).collect(),
    })
}

fn places(lines: &[&str], holds: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..lines.len()).filter(|index| holds(lines[*index])).collect()
}

/// What cannot be placed here goes to fs-server as it is, which matches loosely and shows the nearest lines.
pub(super) fn replace(text: &str, old: &str, new: &str, section: &str) -> Result<Edit, Ambiguity> {
    let lines: Vec<_> = text.lines().collect();
    if let Some((heading, old_rest)) = old.trim_end().rsplit_once('\n') {
        // A model names a heading and a line below it, and leaves out the lines between them.
        let new_rest = new.trim_end().strip_prefix(heading).and_then(|rest| rest.strip_prefix('\n'));
        return match new_rest.filter(|_| !text.replace("\r\n", "\n").contains(old) && text.contains(old_rest.trim())) {
            Some(new_rest) => {
                replace(text, old_rest.trim(), new_rest.trim(), heading.lines().next().unwrap_or_default())
            }
            None => Ok(Edit::new(old, new)),
        };
    }
    let found = places(&lines, |line| line.contains(old.trim_end_matches('\n')));
    if section.eq_ignore_ascii_case("all") {
        return Ok(Edit { replace_all: true, ..Edit::new(old, new) });
    } else if found.is_empty()
        && let Some(edit) = misquoted(&lines, old, new, section)
    {
        return edit;
    } else if found.len() < 2 {
        return Ok(Edit::new(old, new));
    }
    // Of equal lines one is meant, while a word in lines that differ may well be meant in all.
    let differ = found.iter().any(|index| lines[*index].trim() != lines[found[0]].trim());
    let for_all = if differ { "\n\"section\": \"all\" for all of them" } else { "" };
    Ok(Edit::new(old, new)
        .at(choose(&lines, &found, section)
            .map_err(|doubt| Ambiguity { question: doubt.question + for_all, ..doubt })?))
}

fn values(text: &str) -> Vec<&str> {
    let pieces = text.split(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter));
    pieces.filter(|piece| !piece.is_empty()).collect()
}

/// A model often has a line's words right and its syntax wrong: `size="3"` for `<size>3</size>`. If `new` changes one
/// word of `old`, that word is changed in a line that has all of its words, side by side.
fn misquoted(lines: &[&str], old: &str, new: &str, section: &str) -> Option<Result<Edit, Ambiguity>> {
    let wanted = values(old);
    let (from, to) = wanted.iter().copied().zip(values(new)).find(|(from, to)| from != to)?;
    if wanted.len() < 2 || old.replacen(from, to, 1) != new {
        return None;
    }
    let fits =
        |line: &str| line.matches(from).count() == 1 && values(line).windows(wanted.len()).any(|run| run == wanted);
    let found = places(lines, fits);
    let edit = |index: usize| Edit::new(lines[index], &lines[index].replacen(from, to, 1)).at(index);
    (!found.is_empty()).then(|| choose(lines, &found, section).map(edit))
}

/// Whether `word` is in lines that differ, and is nowhere a part of another word.
pub(super) fn is_used_throughout(text: &str, word: &str) -> bool {
    let lines: std::collections::HashSet<_> = text.lines().filter(|line| line.contains(word)).map(str::trim).collect();
    lines.len() > 1 && words::places(text, word).count() == text.matches(word).count()
}

/// Removes the line that reads as `wanted`, or else the one that holds it.
pub(super) fn remove(text: &str, wanted: &str, section: &str) -> Result<Edit, Ambiguity> {
    let lines: Vec<_> = text.lines().collect();
    let folded = wanted.trim().to_lowercase();
    let mut found = places(&lines, |line| line.trim().to_lowercase() == folded);
    if found.is_empty() {
        found = places(&lines, |line| words::has(&line.to_lowercase(), &folded));
    }
    let block = format!("\n{}\n", wanted.trim_matches('\n'));
    if found.is_empty() && format!("\n{}\n", lines.join("\n")).contains(&block) {
        return Ok(Edit::new(&block[1..], ""));
    } else if found.is_empty() {
        return Err(Ambiguity {
            question: "No line has that text, so nothing was changed.".into(),
            headings: Vec::new(),
        });
    }
    let index = choose(&lines, &found, section)?;
    Ok(Edit::new(&format!("{}\n", lines[index]), "").at(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_another_syntax() {
        let text = "<a>\n  <size>3</size>\n</a>\n<b>\n  <size>3</size>\n  <age>3</age>\n  <size>3.5</size>\n</b>\n";
        let edit = Edit::new("  <age>3</age>", "  <age>4</age>").at(5);
        assert_eq!(replace(text, "age=\"3\"", "age=\"4\"", ""), Ok(edit));
        assert!(replace(text, "size: 3", "size: 4", "").unwrap_err().question.contains("in 2 lines"));
        for (old, new) in [("age: 9", "age: 4"), ("age: 3", "age = 4"), ("width: 3", "width: 4")] {
            assert_eq!(replace(text, old, new, ""), Ok(Edit::new(old, new)));
        }
    }

    const TEXT: &str = "cache:\n  size: 8\n  ttl: 60\nqueue:\n  size: 4\n  ttl: 60\n";

    #[test]
    fn one_of_two_equal_lines_is_picked_by_heading_or_number_and_never_guessed() {
        let second = Ok(Edit::new("ttl: 60", "ttl: 5").at(5));
        assert_eq!(replace(TEXT, "ttl: 60", "ttl: 5", "Queue"), second);
        assert_eq!(replace(TEXT, "ttl: 60", "ttl: 5", "6"), second);
        assert_eq!(replace(TEXT, "queue:\n  ttl: 60", "queue:\n  ttl: 5", ""), second);
        for vague in ["", "ttl", "5", "store"] {
            let question = replace(TEXT, "ttl: 60", "ttl: 5", vague).unwrap_err().question;
            assert!(question.contains("\"cache\" for line 3") && question.contains("\"queue\" for line 6"));
        }
        assert_eq!(replace("[a]\nx=1\n[b]\nx=1\n", "x=1", "x=2", "[b]"), Ok(Edit::new("x=1", "x=2").at(3)));
    }

    #[test]
    fn a_whole_line_is_removed_and_an_equal_one_beats_one_that_holds_the_words() {
        assert_eq!(remove("oat milk\nMilk\n", "milk", ""), Ok(Edit::new("Milk\n", "").at(1)));
        assert_eq!(remove("- [ ] pay rent\n- [ ] sweep\n", "rent", ""), Ok(Edit::new("- [ ] pay rent\n", "").at(0)));
        assert!(remove("oat milk\nsoy milk\n", "milk", "").is_err());
        assert!(remove("steak\n", "tea", "").is_err() && remove("APP_DEBUG=1\nPORT=80\n", "DEBUG=1", "").is_err());
    }
}
