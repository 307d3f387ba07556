//! Answers from the text of documents.

use mcp_core::extension::Role;
use plumbing::text::clip;
use serde_json::json;

use super::Topic;
use super::job::{Ended, Job, Outcome};
use crate::Source;
use crate::context::tags::enclosed;
use crate::evidence::{Known, marked};
use crate::model::question::NONE;
use crate::tools::files::text::{Piece, Text};
use crate::tools::files::{FIND_PASSAGES, Halt, READ_IN_PIECES, passages, pieces};

/// A search goes on through less likely passages for this many questions, each of a few seconds.
const ROUNDS: usize = 8;
/// A table with more is not read, but queried.
const READ_TABLE_BYTES: u64 = 1200;
/// When the named files do not have the answer, the rest of the folder is searched, if it has no more files than this.
const SEARCHED_FILES: usize = 300;
const MAX_CONDENSINGS: usize = 4;

impl Job<'_> {
    /// The model's answer from `given`, or `None` if that does not have one. What `given` does not bear out is questioned once.
    pub(super) async fn answer_from(&mut self, given: &str) -> Result<Option<String>, Halt> {
        let given = self.with_history(format!("{}\n{given}", self.request.background).trim_start());
        let mut question = Topic::Answer.request(self.cx, &given, self.words());
        let known = Known::new([given.as_str(), self.request.words].into_iter());
        let unknown =
            |answer: &str| known.lacks(answer).iter().map(|claim| claim.text().to_owned()).collect::<Vec<_>>();
        let mut answer = super::examples::reply_to(self.cx, question.clone()).await?;
        if let doubted @ [_, ..] = &unknown(&answer)[..] {
            let doubt = format!("{} Answer again, from what is given.", marked(doubted));
            question.messages.extend([llm_backend::Message::assistant(&answer), llm_backend::Message::user(doubt)]);
            answer = super::examples::reply_to(self.cx, question).await?;
        }
        let answer = Some(answer).filter(|answer| !answer.is_empty() && !answer.starts_with(NONE));
        self.found.not_found.extend(answer.iter().flat_map(|answer| unknown(answer)));
        Ok(answer)
    }

    /// The answer from the likeliest passages of `texts` that have one, and whether all of them were read.
    async fn search(
        &mut self,
        texts: &[Text],
        unread: &[String],
        rounds: usize,
    ) -> Result<(Option<String>, bool), Halt> {
        let question = format!("{}{}", self.request.earlier, self.words());
        let mut ranked = passages::ranked(self.cx, texts, &question, self.cx.piece_bytes()).await?;
        for round in 0..rounds {
            let is_short = ranked.iter().map(|piece| piece.span.len()).sum::<usize>() <= self.cx.piece_bytes();
            let room = if round == 0 && !is_short { self.cx.passage_bytes() } else { self.cx.piece_bytes() };
            let taken = passages::take(&mut ranked, room);
            self.cx.reporter.progress(if round == 0 { "reading" } else { "reading further" });
            if !taken.is_empty()
                && let Some(answer) = self.answer_from(&taken.iter().map(Piece::shown).collect::<String>()).await?
            {
                let mut paths: Vec<_> = taken.iter().map(|piece| &piece.of.path).collect();
                paths.dedup();
                // The answer has been found, so what could not be read is no part of the request that is left.
                let mut output = passages::output(&taken, unread.to_vec());
                output.grounds.unread.clear();
                self.enter_named(FIND_PASSAGES, json!({"paths": paths, "question": self.words()}), output)?;
                return Ok((Some(answer), false));
            }
        }
        Ok((None, ranked.is_empty()))
    }

    pub(super) async fn look(&mut self) -> Outcome {
        let is_large = self.all.iter().all(|file| file.is_a_table() && file.extension != "log")
            && self.all.iter().map(|file| file.bytes).sum::<u64>() > READ_TABLE_BYTES;
        if is_large { self.calculate().await } else { self.look_in_text().await }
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
            return Ok(Ended::Done(
                [answer].into_iter().chain(unread.iter().filter(named).cloned()).collect::<Vec<_>>().join("\n\n"),
            ));
        }
        is_all &= paths.len() == self.all.len();
        paths.clone_from(&self.paths);
        unread.truncate(3);
        let place = format!(
            "{}{}",
            if is_all { "" } else { "the likeliest parts of " },
            if paths == ["."] { "the files".to_owned() } else { paths.join(", ") }
        );
        let text = format!("I could not find that in {place}. {}", unread.join(" "));
        Ok(Ended::NotDone { text: text.trim_end().to_owned(), why: "no answer was found".to_owned() })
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
        if self.part.destination.is_some() {
            return self.write().await;
        }
        let gist = self.gist().await?;
        Ok(self.answer_from(&gist).await?.map_or(Ended::Done(gist), Ended::Done))
    }

    pub(super) async fn compare(&mut self) -> Outcome {
        let [a, b] = &self.all.clone()[..] else { return self.calculate().await };
        if a.is_a_table() && b.is_a_table() {
            return self.calculate().await;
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
        output.grounds.excerpts = sides.iter().map(|(path, _)| (Source::file(path, []), String::new())).collect();
        self.enter(Role::Compare, arguments, output)?;
        if sides.iter().all(|(_, lines)| lines.is_empty()) {
            return Ok(Ended::Done(whole));
        }
        let room = self.cx.passage_bytes();
        let given: String = sides
            .iter()
            .map(|(path, lines)| enclosed("file", &format!("{path} (the lines that only it has)"), clip(lines, room)))
            .collect();
        let answer = self.answer_from(&given).await?;
        let quoted = |(path, lines): &(&String, String)| {
            let rest = if lines.len() > room { "\n…" } else { "" };
            (!lines.is_empty()).then(|| format!("Only in {path}:\n> {}{rest}", clip(lines, room).replace('\n', "\n> ")))
        };
        Ok(Ended::Done(answer.into_iter().chain(sides.iter().filter_map(quoted)).collect::<Vec<_>>().join("\n\n")))
    }
}
