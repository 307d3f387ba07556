//! Answers from the text of documents.

use std::collections::HashSet;

use mcp_core::extension::{Role, Source};
use plumbing::text::clip;
use serde_json::json;

use super::job::{Ended, Job, Outcome};
use super::names::is_a_table;
use crate::context::tags::{self, enclosed};
use crate::evidence::Known;
use crate::help::questions::{Topic, checked_reply};
use crate::model::question::NONE;
use crate::tools::files::text::{Piece, Text};
use crate::tools::files::{FIND_PASSAGES, Halt, READ_IN_PIECES, passages, pieces};

/// A search goes on through less likely passages for this many questions, each of a few seconds.
const ROUNDS: usize = 12;
const REPEATED_LINE_BYTES: usize = 40;
/// A table with more is not read, but queried.
const READ_TABLE_BYTES: u64 = 1200;
/// When the named files do not have the answer, the rest of the folder is searched, if it has no more files than this.
const SEARCHED_FILES: usize = 300;
/// A file with no answer is shown to the user if it has no more than this.
const QUOTED_FILE_BYTES: usize = 300;
const HEADING_BYTES: usize = 80;
const MAX_CONDENSINGS: usize = 4;

const QUOTED: &str = r"NONE|Quote: [^\n]{2,500}\nAnswer: [^\n]{1,600}";
/// Of a quoted line, so many words in a row must be in the text.
const QUOTED_WORDS: usize = 4;

/// Where `text` has the line that the model has quoted, or the start or the end of that.
fn position(quote: &str, text: &str) -> Option<usize> {
    let words: Vec<_> = quote.trim_matches(['"', ' ', '.']).split_whitespace().collect();
    let stretches = words.windows(QUOTED_WORDS.min(words.len().max(1))).map(|stretch| stretch.join(" "));
    [words.join(" ")]
        .into_iter()
        .chain(stretches)
        .filter(|stretch| !stretch.is_empty())
        .find_map(|stretch| text.find(&stretch))
}

/// The one of `pieces` that has `quote`, and where.
fn holder<'p, 't>(pieces: &'p [Piece<'t>], quote: &str) -> Option<(&'p Piece<'t>, usize)> {
    let exact = pieces.iter().find_map(|piece| Some((piece, piece.text().find(quote)?)));
    exact.or_else(|| pieces.iter().find_map(|piece| Some((piece, position(quote, piece.text())?))))
}

fn quoted(text: &str) -> String {
    format!("> {}", text.trim().replace('\n', "\n> "))
}

impl Job<'_> {
    /// The model's words for `given`. What that does not bear out is questioned once, and then marked.
    async fn retold(&mut self, given: &str) -> Result<String, Halt> {
        let given = self.with_history(format!("{}\n{given}", self.request.background).trim_start());
        let question = Topic::Tell.request(self.cx, &given, self.own_words());
        let known = Known::new([given.as_str(), self.request.words].into_iter());
        let (answer, unknown) = checked_reply(self.cx, question, &known, "Tell it again, from what is given.").await?;
        self.found.not_found.extend(unknown);
        Ok(answer)
    }

    /// The model's answer from `shown`, and its quote. There is none unless the line that it quotes is there. If the answer has
    /// more than `shown` has, the quote stands in its place.
    async fn answer_from(&self, shown: &str, words: &str) -> Result<Option<(String, String)>, Halt> {
        let given = self.with_history(format!("{}\n{shown}", self.request.background).trim_start());
        let reply = Topic::Answer.ask(self.cx, &given, words, Some(QUOTED)).await?;
        let parts = reply
            .strip_prefix("Quote:")
            .and_then(|rest| rest.split_once("Answer:"))
            .map(|(quote, answer)| (quote.trim(), answer.trim()));
        let Some((quote, answer)) = parts.filter(|(_, answer)| !answer.contains(NONE)) else { return Ok(None) };
        let is_loose = position(quote, shown).is_none();
        // It may have run two lines together, but must have made up no word.
        if is_loose && !quote.split(|letter: char| !letter.is_alphanumeric()).all(|word| shown.contains(word)) {
            return Ok(None);
        }
        let known = Known::new([given.as_str(), self.request.words].into_iter());
        let answer = match (known.lacks(answer).is_empty(), known.lacks(quote).is_empty()) {
            (true, true) if !is_loose && !answer.contains(quote.trim_end_matches('.')) => {
                format!("{answer}\n\n> {quote}")
            }
            (true, _) => answer.to_owned(),
            (false, true) => format!("> {quote}"),
            (false, false) => return Ok(None),
        };
        Ok(Some((answer, quote.to_owned())))
    }

    /// The answer from the short files that came with the request, if they have one.
    pub(super) async fn glance(&mut self) -> Result<Option<String>, Halt> {
        let Source { passages, unreadable, absent, .. } = self.request.source;
        let is_enough =
            passages.first().is_some_and(|best| best.is_whole) && unreadable.is_empty() && absent.is_empty();
        if !is_enough || !self.cx.profile.gets_passages {
            return Ok(None);
        }
        let shown: String = passages.iter().map(|passage| tags::passage(passage, "")).collect();
        Ok(match self.answer_from(&shown, self.own_words()).await? {
            Some((answer, _)) if self.is_answered_by(&answer).await? => Some(answer),
            _ => None,
        })
    }

    /// Takes the next of `ranked`, and gives them as they are shown. A long line that is in `seen` is not read again.
    fn next_passages<'t>(&self, ranked: &mut Vec<Piece<'t>>, seen: &mut HashSet<String>) -> (Vec<Piece<'t>>, String) {
        let is_short = ranked.iter().map(|piece| piece.span.len()).sum::<usize>() <= self.cx.piece_bytes();
        let room = if is_short { self.cx.piece_bytes() } else { self.cx.passage_bytes() };
        let (mut taken, mut shown) = (Vec::new(), String::new());
        while !ranked.is_empty() && shown.len() < room * 2 / 3 {
            for piece in passages::take(ranked, room - shown.len()) {
                let is_new = |line: &&str| {
                    !line.trim().is_empty() && (line.len() < REPEATED_LINE_BYTES || seen.insert((*line).to_owned()))
                };
                let lines: Vec<_> = piece.text().lines().filter(is_new).collect();
                shown.extend((!lines.is_empty()).then(|| enclosed("file", &piece.label(), &lines.join("\n"))));
                taken.push(piece);
            }
        }
        (taken, shown)
    }

    /// An amendment or a second thought may overrule what `first` says, so the passages after it that are most like `quote` are
    /// asked too. This is the line of theirs that answers, if one does.
    async fn later_answer(
        &self,
        first: &Piece<'_>,
        quote: &str,
        seen: &mut HashSet<String>,
    ) -> Result<Option<String>, Halt> {
        // An amendment names the section that it overrules.
        let opening = first.text().lines().filter(|line| !line.trim().is_empty()).take(2).collect::<Vec<_>>().join(" ");
        let wanted = format!("{} {quote} {}", self.words(), clip(&opening, HEADING_BYTES));
        let mut later =
            passages::ranked(self.cx, std::slice::from_ref(first.of), &wanted, self.cx.piece_bytes()).await?;
        later.retain(|piece| piece.span.start >= first.span.end);
        let (taken, shown) = self.next_passages(&mut later, seen);
        let found = if shown.is_empty() { None } else { self.answer_from(&shown, self.own_words()).await? };
        Ok(found.filter(|(_, other)| other != quote).and_then(|(_, other)| {
            let (piece, at) = taken.iter().find_map(|piece| Some((piece, position(&other, piece.text())?)))?;
            let place = piece.place_at(at).map(|place| format!(" ({place})")).unwrap_or_default();
            Some(format!("\n\nFurther on it also says this, which may overrule that:\n\n> {other}{place}"))
        }))
    }

    /// The answer from the likeliest passages of `texts` that have one, and whether all of them were read.
    async fn search(
        &mut self,
        texts: &[Text],
        unread: &[String],
        rounds: usize,
    ) -> Result<(Option<String>, bool), Halt> {
        let question = format!("{} {}", self.own_words(), self.words());
        let mut ranked = passages::ranked(self.cx, texts, &question, self.cx.piece_bytes()).await?;
        let mut seen = HashSet::new();
        for round in 0..rounds {
            let (mut taken, shown) = self.next_passages(&mut ranked, &mut seen);
            self.cx.reporter.progress(if round == 0 { "reading" } else { "reading further" });
            let mut found = None;
            // The likeliest passages are worth a second question, in the model's own words.
            for words in [self.own_words(), self.words()].into_iter().take(if round == 0 { 2 } else { 1 }) {
                if found.is_none() && !shown.is_empty() {
                    found = self.answer_from(&shown, words).await?;
                }
            }
            let Some((mut answer, mut quote)) = found else { continue };
            // Figures from another excerpt than the quote's may be about something else, so what is around the quote is read alone.
            if let Some((piece, at)) = holder(&taken, &quote).filter(|_| taken.len() > 1)
                && !Known::new([piece.text(), self.request.words].into_iter()).lacks(&answer).is_empty()
            {
                let around = piece.around(at, self.cx.passage_bytes());
                let mixes_files = taken.iter().any(|other| !std::ptr::eq(other.of, piece.of));
                match self.answer_from(&around.shown(), self.own_words()).await? {
                    Some(closer) => (answer, quote) = closer,
                    None if mixes_files => answer = format!("{} says:\n\n{}", around.of.path, quoted(around.text())),
                    None => {}
                }
                taken = vec![around];
            }
            let holder = holder(&taken, &quote);
            answer.extend(holder.and_then(|(piece, at)| piece.place_at(at)).map(|place| format!(" ({place})")));
            if let Some((piece, _)) = holder.filter(|_| !ranked.is_empty()) {
                answer.extend(self.later_answer(piece, &quote, &mut seen).await?);
            }
            let pieces = holder.map_or(&taken[..], |(piece, _)| std::slice::from_ref(piece));
            // The answer has been found, so what could not be read is no part of the request that is left.
            let mut output = passages::output(pieces, unread.to_vec());
            output.grounds.unread.clear();
            self.enter_named(FIND_PASSAGES, json!({"paths": [pieces[0].of.path], "question": self.words()}), output)?;
            return Ok((Some(answer), false));
        }
        Ok((None, ranked.is_empty()))
    }

    /// What sounds like general knowledge may be in a long file that has the request's words.
    pub(super) async fn look_in_matching_files(&mut self) -> Result<Option<String>, Halt> {
        let mut paths: Vec<_> =
            self.request.source.passages.iter().filter(|it| !it.is_whole).map(|it| it.path.clone()).collect();
        paths.dedup();
        let texts = self.files.texts(&paths, passages::MAX_BYTES).await?.0;
        Ok(if texts.is_empty() { None } else { self.search(&texts, &[], 1).await?.0 })
    }

    pub(super) async fn look(&mut self) -> Outcome {
        let is_large = self.all.iter().all(|file| is_a_table(&file.path) && file.extension != "log")
            && self.all.iter().map(|file| file.bytes).sum::<u64>() > READ_TABLE_BYTES;
        if is_large { self.calculate().await } else { self.look_in_text_or_tables().await }
    }

    /// What no text says may have to be worked out from a table that has the request's words.
    async fn look_in_text_or_tables(&mut self) -> Outcome {
        let ended = self.look_in_text().await?;
        let is_further = |path: &&String| is_a_table(path) && self.all.iter().all(|file| file.path != **path);
        match self.request.matching().find(is_further).cloned() {
            Some(table)
                if matches!(ended, Ended::NotDone { .. }) && !self.all.iter().any(|file| is_a_table(&file.path)) =>
            {
                self.paths = vec![table];
                self.all = self.list(&self.paths).await?;
                Box::pin(self.calculate()).await
            }
            _ => Ok(ended),
        }
    }

    pub(super) async fn look_in_text(&mut self) -> Outcome {
        let mut paths: Vec<_> = self.all.iter().take(passages::MAX_FILES).map(|file| file.path.clone()).collect();
        let (texts, mut unread) = self.files.texts(&paths, passages::MAX_BYTES).await?;
        if texts.is_empty() && self.names_each_file() {
            // It may be a picture, or hold secrets, and the usual loop has tools for both.
            return Ok(if self.cx.setup.model.is_blind() && self.request.source.withheld.is_empty() {
                Ended::because(unread.join(" "))
            } else {
                Ended::Free
            });
        }
        let (mut answer, mut is_all) = self.search(&texts, &unread, ROUNDS).await?;
        if answer.is_none() && unread.is_empty() {
            let others = self.list(&[".".to_owned()]).await.ok().filter(|all| all.len() <= SEARCHED_FILES);
            let others: Vec<_> = others.map_or_else(
                || self.request.matching().cloned().collect(),
                |all| all.into_iter().map(|file| file.path).collect::<Vec<_>>(),
            );
            let others: Vec<_> = others.into_iter().filter(|path| !paths.contains(path)).collect();
            let texts = self.files.texts(&others, passages::MAX_BYTES).await?.0;
            answer = self.search(&texts, &[], 1).await?.0;
        }
        let named = |sentence: &&String| self.request.source.unreadable.iter().any(|path| sentence.contains(path));
        if let Some(answer) = answer {
            let is_whole = self.is_answered_by(&answer).await?;
            let text =
                [answer].into_iter().chain(unread.iter().filter(named).cloned()).collect::<Vec<_>>().join("\n\n");
            return Ok(if is_whole { Ended::Done(text) } else { Ended::InPart(text) });
        }
        is_all &= paths.len() == self.all.len();
        paths.clone_from(&self.paths);
        unread.truncate(3);
        let place = format!(
            "{}{}",
            if is_all { "" } else { "the likeliest parts of " },
            if paths == ["."] { "the files".to_owned() } else { paths.join(", ") }
        );
        let mut text = format!(
            "I could not find this in {place}: \"{}\". {}",
            self.words().trim_end_matches('.'),
            unread.join(" ")
        )
        .trim_end()
        .to_owned();
        if let [only] = &texts[..]
            && (1..=QUOTED_FILE_BYTES).contains(&only.body.trim().len())
        {
            text += &format!(" This is all that it says:\n\n{}", quoted(&only.body));
        }
        Ok(Ended::NotDone { text, why: "no answer was found".to_owned() })
    }

    /// All of the files' text if it is short, or else notes on all of it that are.
    pub(super) async fn gist(&mut self) -> Result<String, Halt> {
        let arguments = pieces::Arguments { paths: self.paths.clone(), question: self.words().to_owned() };
        let output = pieces::run(self.files, arguments).await?;
        if output.grounds.excerpts.is_empty() {
            return Err(Halt::because(output.text.trim()));
        }
        let mut notes = Text::new("notes");
        notes.body.clone_from(&output.text);
        self.enter_named(READ_IN_PIECES, json!({"paths": self.paths, "question": self.words()}), output)?;
        let room = self.cx.piece_bytes() * 2;
        for _ in 0..MAX_CONDENSINGS {
            if notes.body.len() > room {
                notes.body = pieces::notes(self.cx, &notes.pieces(room, false), self.words()).await?.join("\n");
            }
        }
        Ok(clip(&notes.body, room).to_owned())
    }

    pub(super) async fn summarize(&mut self) -> Outcome {
        if self.destination.is_some() {
            return self.write().await;
        }
        let gist = self.gist().await?;
        Ok(Ended::Done(Some(self.retold(&gist).await?).filter(|told| !told.is_empty()).unwrap_or(gist)))
    }

    pub(super) async fn compare(&mut self) -> Outcome {
        let [a, b] = &self.all.clone()[..] else { return self.calculate().await };
        if is_a_table(&a.path) && is_a_table(&b.path) {
            return self.compare_tables().await;
        }
        let arguments = json!({"a": a.path, "b": b.path});
        let mut output = self.files.peek(Role::Compare, arguments.clone()).await?;
        let only_in = |sign: char| {
            let lines = output
                .text
                .lines()
                .skip(3)
                .filter_map(|line| line.strip_prefix(sign))
                .filter(|line| !line.trim().is_empty());
            lines.collect::<Vec<_>>().join("\n")
        };
        let sides = [(&a.path, only_in('-')), (&b.path, only_in('+'))];
        let whole = output.text.clone();
        output.grounds.excerpts =
            sides.iter().map(|(path, _)| (crate::Source::file(path, []), String::new())).collect();
        self.enter(Role::Compare, arguments, output)?;
        if sides.iter().all(|(_, lines)| lines.is_empty()) {
            return Ok(Ended::Done(whole));
        }
        let room = self.cx.passage_bytes();
        let given: String = sides
            .iter()
            .map(|(path, lines)| enclosed("file", &format!("{path} (the lines that only it has)"), clip(lines, room)))
            .collect();
        let answer = Some(self.retold(&given).await?).filter(|told| !told.is_empty());
        let quoted = |(path, lines): &(&String, String)| {
            let rest = if lines.len() > room { "\n…" } else { "" };
            (!lines.is_empty()).then(|| format!("Only in {path}:\n> {}{rest}", clip(lines, room).replace('\n', "\n> ")))
        };
        Ok(Ended::Done(answer.into_iter().chain(sides.iter().filter_map(quoted)).collect::<Vec<_>>().join("\n\n")))
    }
}
