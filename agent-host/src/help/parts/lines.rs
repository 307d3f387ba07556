//! Changes to a text. The model sees numbered lines and says what happens to which, and code makes the edit.

use std::ops::Range;

use mcp_core::extension::Role;
use serde_json::{Value, json};

use super::job::{Ended, Job, Outcome, changed};
use crate::context::tags::{enclosed, inert};
use crate::help::questions::{COMMON_STEMS, Topic};
use crate::tools::files::text::Text;
use crate::tools::files::{Halt, passages};
use crate::tools::search::stems;

const MIN_REPLACED_BYTES: usize = 3;
const MAX_FILES: usize = 3;
const MAX_TEXT_BYTES: usize = 8 << 20;
const EDIT: &str =
    r#"(change [0-9]{1,4}: "[^\n]{1,300}" to "[^\n]{0,400}"|remove [0-9]{1,4}|add after [0-9]{1,4}: [^\n]{1,400})"#;

/// What becomes of one line.
#[derive(Debug, PartialEq)]
enum Edit<'a> {
    Change { old: &'a str, new: &'a str },
    Remove,
    AddAfter(&'a str),
}

/// A line's number as it was shown, and its edit.
fn parse(line: &str) -> Option<(usize, Edit<'_>)> {
    let (head, rest) = line.split_once(": ").unwrap_or((line.trim_end(), ""));
    let (verb, number) = head.rsplit_once(' ')?;
    let edit = match verb {
        "remove" if rest.is_empty() => Edit::Remove,
        "add after" => Edit::AddAfter(rest),
        "change" => rest
            .trim_end()
            .strip_prefix('"')?
            .strip_suffix('"')?
            .split_once("\" to \"")
            .map(|(old, new)| Edit::Change { old, new })?,
        _ => return None,
    };
    Some((number.parse().ok()?, edit))
}

/// A text that is being edited.
struct Draft<'a> {
    text: &'a Text,
    old: Vec<&'a str>,
    /// What stands in the place of each old line.
    new: Vec<Vec<String>>,
}

impl<'a> Draft<'a> {
    fn new(text: &'a Text) -> Self {
        let old: Vec<_> = text.body.lines().collect();
        Self { text, new: old.iter().map(|line| vec![(*line).to_owned()]).collect(), old }
    }

    /// `None` if the line does not have the old text once.
    fn apply(&mut self, index: usize, edit: &Edit) -> Option<()> {
        // A document's paragraphs have an empty line between them.
        let is_blank = |at: Option<usize>| at.and_then(|at| self.old.get(at)).is_none_or(|line| line.trim().is_empty());
        let is_a_paragraph = self.old.len() > 1 && is_blank(index.checked_sub(1)) && is_blank(Some(index + 1));
        let lines = &mut self.new[index];
        match edit {
            Edit::Change { old, new } => {
                let line = lines.first_mut()?;
                let unescaped = [old, new].map(|text| text.replace("\\\"", "\""));
                let [old, new] = if line.contains(old) { [old, new].map(|text| (*text).to_owned()) } else { unescaped };
                (!old.is_empty() && line.matches(&old).count() == 1).then(|| *line = line.replace(&old, &new))?;
            }
            Edit::AddAfter(text) => {
                lines.extend(is_a_paragraph.then(String::new).into_iter().chain([(*text).to_owned()]))
            }
            // What has been added after it takes its place.
            Edit::Remove if lines.len() > 1 => drop(lines.drain(..=usize::from(is_a_paragraph))),
            Edit::Remove => {
                lines.clear();
                self.new.get_mut(index + 1).filter(|_| is_a_paragraph).into_iter().for_each(Vec::clear);
            }
        }
        Some(())
    }

    /// Its changes, for the user.
    fn told(&self) -> String {
        let mut lines = String::new();
        for (old, new) in self.old.iter().zip(&self.new).filter(|(old, new)| **new != [**old]) {
            let is_kept = new.first().is_some_and(|first| first == old);
            lines.extend((!is_kept && !old.is_empty()).then(|| format!("-{old}\n")));
            lines.extend(
                new.iter().skip(usize::from(is_kept)).filter(|line| !line.is_empty()).map(|line| format!("+{line}\n")),
            );
        }
        format!("Changed {}:\n\n````diff\n{lines}````", self.text.path)
    }

    /// One replacement that makes all of its changes, with as many lines around as tell its place. `None` if it has none.
    fn replacement(&self) -> Option<Value> {
        let differs = |index: &usize| self.new[*index] != [self.old[*index]];
        let (first, last) = ((0..self.old.len()).find(differs)?, (0..self.old.len()).rfind(differs)?);
        let whole = self.old.join("\n");
        let around =
            |margin: usize| -> Range<usize> { first.saturating_sub(margin)..(last + 1 + margin).min(self.old.len()) };
        let is_unique = |span: &Range<usize>| {
            let text = self.old[span.clone()].join("\n");
            whole.find(&text) == whole.rfind(&text)
        };
        // With a line on each side, a removed line takes its end along.
        let least = usize::from(self.new[first..=last].iter().any(Vec::is_empty));
        let span = (0..usize::BITS).map(|step| around(least + (1 << step) - 1)).find(is_unique)?;
        Some(json!({"oldText": self.old[span.clone()].join("\n"), "newText": self.new[span].concat().join("\n")}))
    }
}

impl Job<'_> {
    /// `None` unless the user has given both texts, and wants them exchanged also in files besides `paths`.
    async fn replace_everywhere(&mut self, old: &str, new: &str, paths: &[String]) -> Result<Option<Ended>, Halt> {
        let said = self.request.words;
        if !said.contains(old) || !said.contains(new) || old.len() < MIN_REPLACED_BYTES {
            return Ok(None);
        }
        let is_elsewhere = self.request.paths(&[]).iter().any(|path| !paths.contains(path) && !path.ends_with('/'));
        if !is_elsewhere || Topic::Reach.ask(self.cx, "", self.own_words(), Some("all|one")).await? != "all" {
            return Ok(None);
        }
        let folder = if let ([only], false) = (&self.paths[..], self.names_each_file()) { only.as_str() } else { "." };
        // "Ann" is no part of "Annual".
        let edge = |letter: Option<char>| if letter.is_some_and(|it| it.is_ascii_alphanumeric()) { r"\b" } else { "" };
        let pattern = format!("{}{}{}", edge(old.chars().next()), regex::escape(old), edge(old.chars().next_back()));
        let arguments =
            json!({"path": folder, "pattern": pattern, "replacement": new.replace('$', "$$"), "regex": true});
        Ok(Some(changed(self.call(Role::Replace, arguments).await?)))
    }

    /// Several files are for the usual loop, which can replace a word in all at once, unless the request has other parts.
    pub(super) async fn edit_lines(&mut self, mut paths: Vec<String>) -> Outcome {
        if paths.len() > 1 && self.part.is_alone {
            paths.retain(|path| self.request.matching().any(|other| other == path));
        }
        if !(1..=if self.part.is_alone { 1 } else { MAX_FILES }).contains(&paths.len())
            || !self.cx.profile.gets_passages
        {
            return Ok(Ended::Free);
        }
        let (texts, unread) = self.files.texts(&paths, MAX_TEXT_BYTES).await?;
        // Of a folder, only the files with text can be meant.
        if texts.is_empty() || !unread.is_empty() && self.names_each_file() {
            return Ok(Ended::Free);
        }
        let room = self.cx.piece_bytes();
        let shown = passages::take(
            &mut passages::ranked(self.cx, &texts, &format!("{} {}", self.own_words(), self.words()), room).await?,
            room,
        );
        let mut drafts: Vec<_> = texts.iter().map(Draft::new).collect();
        // The draft and the line that each number stands for, and the lines of which only a part is shown.
        let (mut numbered, mut cut, mut given) = (Vec::new(), Vec::new(), String::new());
        for piece in &shown {
            let at = texts.iter().position(|text| std::ptr::eq(text, piece.of)).unwrap_or(0);
            let first = piece.of.body[..piece.span.start].matches('\n').count();
            let mut lines = String::new();
            for (index, line) in (first..).zip(piece.text().lines()).filter(|(_, line)| !line.trim().is_empty()) {
                numbered.push((at, index));
                cut.extend((line.trim() != drafts[at].old[index].trim()).then_some((at, index)));
                lines += &format!("{}| {line}\n", numbered.len());
            }
            given += &enclosed("file", &inert(&piece.of.path), &lines);
        }
        self.cx.reporter.progress("writing the change");
        let reply = Topic::Lines
            .ask(self.cx, &self.with_history(&given), self.own_words(), Some(&format!(r"{EDIT}(\n{EDIT}){{0,19}}")))
            .await?;
        let mut edits: Vec<_> = reply.lines().map(parse).collect();
        edits.sort_by_key(|edit| edit.as_ref().map(|(number, edit)| (*edit == Edit::Remove).then_some(*number)));
        edits.dedup();
        if let [Some((_, Edit::Change { old, new })), ..] = edits[..]
            && let Some(ended) = self.replace_everywhere(old, new, &paths).await?
        {
            return Ok(ended);
        }
        // A model that has begun to remove lines may go on to the end.
        let named = &(&stems(self.own_words()) - &stems(&paths.join(" "))) - &COMMON_STEMS;
        let is_named = |number: usize| {
            numbered
                .get(number.wrapping_sub(1))
                .is_some_and(|(at, index)| !stems(drafts[*at].old[*index]).is_disjoint(&named))
        };
        let removed: Vec<_> =
            edits.iter().flatten().filter(|(_, edit)| *edit == Edit::Remove).map(|(number, _)| *number).collect();
        let mut starts = removed.iter().filter(|number| !removed.contains(&number.wrapping_sub(1)));
        if removed.iter().any(|number| is_named(*number)) && starts.any(|number| !is_named(*number)) {
            edits.retain(|edit| !matches!(edit, Some((number, Edit::Remove)) if !is_named(*number)));
        }
        let mut apply = |edit: Option<(usize, Edit)>| {
            let (number, edit) = edit?;
            let named = *numbered.get(number.checked_sub(1)?)?;
            // The number is often one off, and the old text is the better sign.
            let (at, index) = match edit {
                Edit::Change { old, .. } if !drafts[named.0].old[named.1].contains(old) => {
                    let mut holders = numbered.iter().filter(|(at, index)| drafts[*at].old[*index].contains(old));
                    holders.next().filter(|_| holders.next().is_none()).copied().unwrap_or(named)
                }
                Edit::Remove if cut.contains(&named) => return None,
                _ => named,
            };
            drafts[at].apply(index, &edit)
        };
        if !edits.into_iter().all(|edit| apply(edit).is_some()) {
            return Ok(Ended::Free);
        }
        let mut said = Vec::new();
        for (draft, edit) in drafts.iter().filter_map(|draft| Some((draft, draft.replacement()?))) {
            match changed(self.call(Role::Edit, json!({"path": draft.text.path, "edits": [edit]})).await?) {
                Ended::Done(_) => said.push(draft.told()),
                failure => return Ok(failure),
            }
        }
        Ok(if said.is_empty() { Ended::Free } else { Ended::Done(said.join("\n\n")) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edited(body: &str, line: &str) -> Option<String> {
        let mut text = Text::new("a");
        text.body = body.to_owned();
        let (mut draft, (number, edit)) = (Draft::new(&text), parse(line)?);
        draft.apply(number.checked_sub(1).filter(|index| *index < draft.old.len())?, &edit)?;
        let replacement = draft.replacement()?;
        Some(body.replacen(replacement["oldText"].as_str()?, replacement["newText"].as_str()?, 1))
    }

    #[test]
    fn an_edit_reaches_its_own_line_among_lines_that_are_alike() {
        assert_eq!(edited("[a]\nx = 1\n[b]\nx = 1\n", r#"change 4: "1" to "2""#).unwrap(), "[a]\nx = 1\n[b]\nx = 2\n");
    }

    #[test]
    fn a_removed_line_leaves_no_gap() {
        assert_eq!(edited("a\nb\nc\n", "remove 3").unwrap(), "a\nb\n");
        assert_eq!(edited("a\n\nb\n\nc\n", "remove 3").unwrap(), "a\n\nc\n");
    }

    #[test]
    fn old_text_that_the_line_lacks_or_has_twice_is_no_edit() {
        assert_eq!(edited("9 to 9", r#"change 1: "9" to "6""#), None);
        assert_eq!(edited("9 to 5", r#"change 1: "4" to "6""#), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_added_line_comes_after_the_one_that_is_named(lines in prop::collection::vec("[aé]{1,2}", 1..6), at in 0..6usize) {
            let (at, mut wanted) = (at % lines.len(), lines.clone());
            wanted.insert(at + 1, "new".to_owned());
            prop_assert_eq!(edited(&lines.join("\n"), &format!("add after {}: new", at + 1)).unwrap(), wanted.join("\n"));
        }
    }
}
