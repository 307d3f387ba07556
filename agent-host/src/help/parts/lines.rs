//! Changes to a text. The model sees numbered lines and says what happens to which, and code makes the edit.

use std::ops::Range;

use llm_backend::Request;
use mcp_core::extension::Role;
use serde_json::{Value, json};

use super::doubt::would_guess;
use super::job::{Ended, Job, Outcome, changed};
use crate::PlannedFile;
use crate::context::tags::{enclosed, inert};
use crate::evidence::{Claim, Known};
use crate::help::questions::{COMMON_STEMS, Topic, reply_to};
use crate::tools::files::text::Text;
use crate::tools::files::{Halt, passages};
use crate::tools::search::stems;

const MIN_REPLACED_BYTES: usize = 3;
const MAX_FILES: usize = 3;
const MAX_TEXT_BYTES: usize = 8 << 20;

/// The pattern of some edits of `text`. A model runs on inside its quotes, unless the first that it writes must end them.
fn pattern(text: &str) -> String {
    let (letter, number) = (if text.contains('"') { r"[^\n]" } else { r#"[^\n"]"# }, "[0-9]{1,4}");
    let edit = [
        format!(r#"change {number}: "{letter}{{1,300}}" to "{letter}{{0,400}}""#),
        format!(r"remove {number}|add after {number}: [^\n]{{1,400}}|sort {number} to {number}"),
    ];
    format!(r"({0})(\n({0})){{0,19}}", edit.join("|"))
}

/// What becomes of one line.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Edit<'a> {
    Change {
        old: &'a str,
        new: &'a str,
    },
    Remove,
    AddAfter(&'a str),
    /// It is put into alphabetical order with the lines up to this one.
    SortTo(usize),
}

/// A line's number as it was shown, and its edit. `None` is a line of the reply that is no edit.
type Numbered<'a> = Option<(usize, Edit<'a>)>;

fn parse(line: &str) -> Numbered<'_> {
    if let Some((first, last)) = line.strip_prefix("sort ").and_then(|rest| rest.trim_end().split_once(" to ")) {
        return Some((first.parse().ok()?, Edit::SortTo(last.parse().ok()?)));
    }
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

/// `new` without the words at its start and its end that `old` has there too.
fn added<'a>(old: &str, new: &'a str) -> &'a str {
    let same = |pairs: &mut dyn Iterator<Item = (&str, &str)>| -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(word, _)| word.len() + 1).sum()
    };
    let head = same(&mut old.split(' ').zip(new.split(' ')));
    let tail = same(&mut old.rsplit(' ').zip(new.rsplit(' ')));
    new.get(head..new.len().saturating_sub(tail)).unwrap_or_default()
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
            Edit::SortTo(last) => {
                // The last line is the surer one. Those before it count as long as they are of the same list.
                let bullet = |at: usize| self.old[at].chars().next().filter(|letter| !letter.is_alphanumeric());
                let filled =
                    (index..=*last.min(&(self.old.len() - 1))).rev().filter(|at| !self.old[*at].trim().is_empty());
                let own = filled.clone().next().and_then(bullet);
                let mut places: Vec<_> = filled.take_while(|at| bullet(*at) == own).collect();
                places.reverse();
                let mut sorted: Vec<_> = places.iter().map(|at| self.new[*at].clone()).collect();
                sorted.sort_by_cached_key(|lines| lines.concat().to_lowercase());
                places.into_iter().zip(sorted).for_each(|(at, lines)| self.new[at] = lines);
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
    fn told(&self, path: &str) -> String {
        let mut lines = String::new();
        for (old, new) in self.old.iter().zip(&self.new).filter(|(old, new)| **new != [**old]) {
            let is_kept = new.first().is_some_and(|first| first == old);
            lines.extend((!is_kept && !old.is_empty()).then(|| format!("-{old}\n")));
            lines.extend(
                new.iter().skip(usize::from(is_kept)).filter(|line| !line.is_empty()).map(|line| format!("+{line}\n")),
            );
        }
        format!("Changed {path}:\n\n````diff\n{lines}````")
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

    async fn is_wanted(&self, line: &str, edit: &str) -> Result<bool, Halt> {
        let given = format!("Line: {line}\nEdit: {edit}");
        Ok(Topic::Wanted.consider(self.cx, &given, self.own_words(), "yes|no").await? == "yes")
    }

    /// Whether `edits` bring in figures from nowhere. Those that the model has worked out come again if it is asked again.
    async fn makes_up_figures(&self, edits: &[Numbered<'_>], shown: &str, mut again: Request) -> Result<bool, Halt> {
        let known = Known::new([shown, self.request.words, &self.request.earlier].into_iter());
        let new = edits.iter().flatten().filter_map(|(_, edit)| match edit {
            Edit::Change { new, .. } => Some(known.lacks(new)),
            _ => None,
        });
        let figures: Vec<_> = new.flatten().filter(Claim::is_a_figure).collect();
        if figures.is_empty() {
            return Ok(false);
        }
        (again.sampling.temperature, again.sampling.seed) = (Some(1.0), Some(1));
        let second = Known::new([reply_to(self.cx, again).await?.as_str()].into_iter());
        Ok(!figures.iter().all(|figure| second.has(figure)))
    }

    /// A model that has made the change that the user spells out may run on: it repeats that for `lines` which lack the old text,
    /// and makes up others.
    async fn without_unasked<'e>(&self, edits: Vec<Numbered<'e>>, lines: &[&str]) -> Result<Vec<Numbered<'e>>, Halt> {
        let said = self.request.words.to_lowercase();
        let own = |old, new| added(old, new).trim_matches(|letter: char| letter.is_ascii_punctuation()).to_lowercase();
        let has = |number: usize, old: &str| lines.get(number.wrapping_sub(1)).is_some_and(|line| line.contains(old));
        let all: Vec<_> = (edits.iter().flatten())
            .filter_map(
                |(_, edit)| if let Edit::Change { old, new } = edit { Some((*old, own(old, new))) } else { None },
            )
            .filter(|(old, new)| !new.is_empty() && said.contains(new) && lines.iter().any(|line| line.contains(old)))
            .collect();
        // One that has only some of the user's words is an echo of that which has them all.
        let is_whole = |new: &String| all.iter().all(|(_, other)| other == new || !other.contains(new));
        let spelt: Vec<_> = all.iter().filter(|(_, new)| is_whole(new)).collect();
        let mut kept = Vec::new();
        for edit in &edits {
            let Some((number, Edit::Change { old, new })) = edit.filter(|_| !spelt.is_empty()) else {
                kept.push(*edit);
                continue;
            };
            let holders: Vec<_> = (1..=lines.len()).filter(|number| has(*number, old)).collect();
            let Some(&first) = holders.iter().find(|own| **own == number).or(holders.first()) else { continue };
            let is_the_same = |other: &&Numbered| other.is_some_and(|(_, edit)| edit == Edit::Change { old, new });
            let is_wanted = old != new
                && !kept.iter().any(|other| is_the_same(&other))
                && (spelt.contains(&&(old, own(old, new)))
                    || self.is_wanted(lines[first - 1], &format!("{old:?} to {new:?}")).await?);
            // What it changes in several lines, it means for all.
            let numbers = if edits.iter().filter(is_the_same).count() > 1 { holders } else { vec![first] };
            kept.extend(
                numbers.into_iter().filter(|_| is_wanted).map(|number| Some((number, Edit::Change { old, new }))),
            );
        }
        Ok(kept)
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
        let pattern = pattern(&format!("{given}{}", self.request.words));
        let rules = self.instructions_for(shown.iter().map(|piece| piece.of.path.as_str()));
        let given = self.with_history(&(rules + &given + &self.whole_message()));
        let question = |words| {
            let mut question = Topic::Lines.request(self.cx, &given, words);
            question.response_pattern = Some(pattern.clone());
            question
        };
        let reply = reply_to(self.cx, question(self.own_words())).await?;
        let mut edits: Vec<_> = reply.lines().map(parse).collect();
        edits.sort_by_key(|edit| edit.as_ref().map(|(number, edit)| (*edit == Edit::Remove).then_some(*number)));
        let edits = edits.iter().enumerate().filter(|(at, edit)| !edits[..*at].contains(edit));
        let mut edits: Vec<_> = edits.map(|(_, edit)| *edit).collect();
        if let [Some((_, Edit::Change { old, new })), ..] = edits[..]
            && self.destination.is_none()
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
        let lines: Vec<_> = numbered.iter().map(|(at, index)| drafts[*at].old[*index]).collect();
        let edits = self.without_unasked(edits, &lines).await?;
        if self.makes_up_figures(&edits, &lines.join("\n"), question(self.words())).await? {
            return Ok(would_guess(&paths));
        } else if let [Some((number, Edit::Remove)), ..] = edits[..]
            && let Some(line) = lines.get(number.wrapping_sub(1)).filter(|line| stems(line).is_disjoint(&named))
            && !self.is_wanted(line, "remove the line").await?
        {
            return Ok(Ended::because("It is not clear what is to go, so nothing was changed."));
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
                Edit::SortTo(last) => {
                    let (at, index) = *numbered.get(last.min(numbered.len()).checked_sub(1)?)?;
                    return (at == named.0).then(|| drafts[at].apply(named.1, &Edit::SortTo(index)))?;
                }
                _ => named,
            };
            drafts[at].apply(index, &edit)
        };
        if !edits.into_iter().all(|edit| apply(edit).is_some()) {
            return Ok(Ended::Free);
        }
        let mut said = Vec::new();
        for (draft, edit) in drafts.iter().filter_map(|draft| Some((draft, draft.replacement()?))) {
            let path = self.destination.clone().unwrap_or_else(|| draft.text.path.clone());
            if path != draft.text.path
                && let failure @ Ended::NotDone { .. } =
                    self.transfer(vec![PlannedFile::new(&draft.text.path, Some(path.clone()))]).await?
            {
                return Ok(failure);
            }
            match changed(self.call(Role::Edit, json!({"path": path, "edits": [edit]})).await?) {
                Ended::Done(_) => said.push(draft.told(&path)),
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
    fn only_the_lines_of_one_list_are_sorted() {
        assert_eq!(edited("Text\n## List\n- b\n- A\nEnd\n", "sort 1 to 3").unwrap(), "Text\n## List\n- A\n- b\nEnd\n");
    }

    #[test]
    fn what_a_change_adds_is_between_the_words_that_stay() {
        assert_eq!([added("at the Mill, at 9", "at the Old Barn, at 9"), added("a b", "a")], ["Old Barn,", ""]);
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
