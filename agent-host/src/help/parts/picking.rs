//! Which files of a folder are meant. The model picks from a few kinds of condition, and code turns them into SQL.

use serde_json::json;

use super::job::{Ended, Job, Outcome};
use super::selection::{Selection, literal};
use super::split::Work;
use crate::help::questions::{Topic, on_one_line};
use crate::tools::files::each;
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};

const MAX_EXTENSIONS: usize = 200;
const MAX_SEARCHED_BYTES: usize = 32 << 20;
const LISTED_FILES: usize = 100;
/// A list of no more files than this shows how each begins.
const QUOTED_FILES: usize = 12;
const QUOTED_BYTES: usize = 80;

/// What was picked: each file's path, size, time, and any file that is the same.
struct Picked {
    reply: String,
    rows: Vec<Vec<serde_json::Value>>,
}

impl Job<'_> {
    fn pattern(&self, may_read: bool) -> String {
        let extensions: std::collections::BTreeSet<_> =
            self.all.iter().map(|file| &file.extension).filter(|own| !own.is_empty() && !own.contains(' ')).collect();
        let extension = format!(
            "({})",
            extensions
                .into_iter()
                .take(MAX_EXTENSIONS)
                .map(|own| regex::escape(own))
                .chain(["pdf".to_owned()])
                .collect::<Vec<_>>()
                .join("|")
        );
        let mut terms = vec![
            format!("type {extension}(, {extension}){{0,9}}"),
            r#"name (has|lacks) "[^"\n]{1,60}"( or "[^"\n]{1,60}"){0,9}"#.to_owned(),
            r"(older|newer) than \d{1,3} (day|week|month|year)s?|changed (before|after) \d{4}-\d\d-\d\d".to_owned(),
            r"(larger|smaller) than \d{1,5}(\.\d)? [KMG]B|empty|spare copies|also elsewhere".to_owned(),
            r"(all but )?the \d{1,3} (largest|smallest|newest|oldest)".to_owned(),
        ];
        terms.extend(
            may_read.then(|| {
                r#"says "(Is|Are|Was|Does|Do|Did|Has|Can) [^"\n?]{5,150}\?"|contains "[^"\n]{1,60}""#.to_owned()
            }),
        );
        let term = format!("({})", terms.join("|")).replace(r"\d", "[0-9]");
        format!("all|{term}( and {term}){{0,2}}")
    }

    /// The extension that the part's words have as a word, as "the logs" has, if there is just one and no folder has that name.
    fn named_type(&self) -> Option<&str> {
        let lower = self.words().to_lowercase();
        let words: Vec<_> =
            lower.split_whitespace().map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric())).collect();
        let is_a_folder = |word: &str| {
            self.all.iter().any(|file| file.path.to_lowercase().split('/').rev().skip(1).any(|folder| folder == word))
        };
        let extensions: std::collections::BTreeSet<_> = self.all.iter().map(|file| file.extension.as_str()).collect();
        let is_named = |own: &&str| {
            own.len() > 2
                && words.iter().any(|word| (word == own || word.strip_suffix('s') == Some(own)) && !is_a_folder(word))
        };
        let mut named = extensions.into_iter().filter(is_named);
        named.next().filter(|_| named.next().is_none())
    }

    /// The conditions in a reply to `words`.
    async fn propose(&self, words: &str, thinks: bool, may_read: bool) -> Result<Option<(String, Selection)>, Halt> {
        let (names, pattern) = (self.names(), self.pattern(may_read));
        let reply = match thinks {
            true => Topic::Pick.consider(self.cx, &names, words, &pattern).await?,
            false => Topic::Pick.ask(self.cx, &names, words, Some(&pattern)).await?,
        };
        let Some(mut selection) = Selection::parse(&reply) else { return Ok(None) };
        if selection != Selection::default() && selection.terms.iter().all(|term| !term.starts_with("extension")) {
            selection.terms.extend(self.named_type().map(|own| format!("extension = {}", literal(own))));
        }
        Ok(Some((reply, selection)))
    }

    /// For a deletion the model is asked in up to three ways, and two must pick the same files.
    async fn selection(&self, may_read: bool) -> Result<(String, Selection), Halt> {
        let unclear = || Halt::because("It is not clear which files are meant, so nothing was changed.");
        if self.work != Work::Delete || !self.cx.profile.draws_candidates {
            return self.propose(self.words(), true, may_read).await?.ok_or_else(unclear);
        }
        let mut picks: Vec<(_, (String, Selection))> = Vec::new();
        for (words, thinks) in [(self.words(), true), (self.own_words(), self.part.is_alone), (self.words(), false)] {
            let Some((reply, selection)) = self.propose(words, thinks, may_read).await? else { continue };
            let condition = selection.arguments(Vec::new()).condition.unwrap_or_else(|| "1".to_owned());
            let found = self
                .files
                .list(&self.paths, &format!("SELECT path FROM t WHERE {condition}{}", selection.order))
                .await?;
            let effect = (found.values, selection.questions.is_empty(), selection.words.clone());
            if let Some(index) = picks.iter().position(|(other, _)| *other == effect) {
                return Ok(picks.swap_remove(index).1);
            }
            picks.push((effect, (reply, selection)));
        }
        Err(unclear())
    }

    /// `None` if the part is about all of its files. With `may_read`, they may be told by what they say.
    async fn select(&mut self, may_read: bool) -> Result<Option<Picked>, Halt> {
        if self.work != Work::Find
            && self.names_each_file()
            && (self.all.len() == 1
                || !self.is_of_the_last_answer && self.paths.iter().all(|path| self.request.spells(path)))
        {
            return Ok(None);
        }
        let (reply, selection) = self.selection(may_read).await?;
        if selection == Selection::default() && self.work != Work::Find {
            return Ok(None);
        }
        let arguments = selection.arguments(self.paths.clone());
        let rows = match self
            .files
            .list(
                &self.paths,
                &format!("SELECT 1 FROM t WHERE {} LIMIT 1", arguments.condition.as_deref().unwrap_or("1")),
            )
            .await?
            .rows
        {
            0 => Vec::new(),
            _ => {
                let output = Box::pin(each::run(self.files, self.conversation, arguments.clone())).await?.output;
                let rows = output.details.query.as_ref().map(|query| query.values.clone()).unwrap_or_default();
                self.enter_named(FOR_EACH_FILE, json!(arguments), output)?;
                rows
            }
        };
        Ok(Some(Picked { reply, rows: self.with_words(rows, &selection.words).await? }))
    }

    /// Those of `rows` whose file has all of `words`.
    async fn with_words(
        &mut self,
        rows: Vec<Vec<serde_json::Value>>,
        words: &[String],
    ) -> Result<Vec<Vec<serde_json::Value>>, Halt> {
        if words.is_empty() {
            return Ok(rows);
        }
        let mut kept = Vec::new();
        for row in rows {
            let path = row.first().and_then(serde_json::Value::as_str).unwrap_or_default();
            match self.files.content(path, MAX_SEARCHED_BYTES).await? {
                Content::Text(text) => {
                    let lower = text.body.to_lowercase();
                    self.ledger.evidence.unread.extend(text.shortfall());
                    kept.extend(words.iter().all(|word| lower.contains(word)).then_some(row));
                }
                Content::Picture if !path.to_lowercase().ends_with(".pdf") => {}
                Content::Picture | Content::Unreadable(_) => {
                    self.ledger.evidence.unread.push(format!("{path} could not be searched."))
                }
            }
        }
        Ok(kept)
    }

    /// The files that the part is about, of those that it names. It is an error if there are none.
    pub(super) async fn picked(&mut self, may_read: bool) -> Result<Vec<String>, Halt> {
        match self.select(may_read).await? {
            None => Ok(self.all.iter().map(|file| file.path.clone()).collect()),
            Some(Picked { reply, rows }) if rows.is_empty() => Err(Halt::because(format!(
                "None of the {} files fits ({reply}), so nothing was changed.",
                self.all.len()
            ))),
            Some(Picked { rows, .. }) => {
                Ok(rows.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect())
            }
        }
    }

    async fn listed_file(&self, row: &[serde_json::Value], is_quoted: bool) -> Result<String, Halt> {
        let text = |at: usize| row.get(at).and_then(serde_json::Value::as_str).unwrap_or_default();
        let size = row.get(1).and_then(serde_json::Value::as_u64).unwrap_or(0);
        let mut line = format!(
            "- {} ({}, {})",
            text(0),
            indicatif::DecimalBytes(size),
            text(2).split(' ').next().unwrap_or_default()
        );
        if !text(3).is_empty() {
            line += &format!(" is the same as {}", text(3));
        } else if is_quoted
            && size > 0
            && let Content::Text(content) = self.files.content(text(0), QUOTED_BYTES).await?
        {
            line += &format!(": {}", plumbing::text::abridged(content.opening().trim(), QUOTED_BYTES));
        }
        Ok(on_one_line(&line))
    }

    pub(super) async fn find(&mut self) -> Outcome {
        // To look in more places does no harm, unless the user has named one.
        let lower = format!("{} {}", self.request.words, self.words()).to_lowercase();
        let is_named = |path: &String| lower.contains(&path.rsplit('/').next().unwrap_or_default().to_lowercase());
        let folders: std::collections::BTreeSet<_> =
            self.all.iter().map(|file| file.path.rsplit_once('/').map_or(".", |(own, _)| own).to_owned()).collect();
        if !self.is_of_the_last_answer && !self.paths.iter().all(is_named) {
            self.paths = if folders.iter().all(is_named) && self.names_each_file() {
                folders.into_iter().collect()
            } else {
                vec![".".to_owned()]
            };
            self.all = self.list(&self.paths.clone()).await?;
        }
        let Some(Picked { reply, rows }) = self.select(true).await? else { return Ok(Ended::Free) };
        if rows.is_empty() {
            return Ok(Ended::Done(format!("No file among the {} fits ({reply}).", self.all.len())));
        }
        self.found.files = rows.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect();
        if let Some(path) = self.destination.clone() {
            let mut found = fs_server::Query::default();
            (found.names, found.rows) = (vec!["File".to_owned()], rows.len() as u64);
            found.values = self.found.files.iter().map(|path| vec![json!(path)]).collect();
            return self.save(None, &found, &path).await;
        }
        let total = rows.iter().filter_map(|row| row.get(1)?.as_u64()).sum();
        let mut lines = vec![format!(
            "{} file{}, with {} in all:",
            rows.len(),
            if rows.len() == 1 { "" } else { "s" },
            indicatif::DecimalBytes(total)
        )];
        for row in rows.iter().take(LISTED_FILES) {
            lines.push(self.listed_file(row, rows.len() <= QUOTED_FILES && self.cx.profile.gets_passages).await?);
        }
        lines.extend((rows.len() > LISTED_FILES).then(|| format!("- and {} more", rows.len() - LISTED_FILES)));
        Ok(Ended::Done(lines.join("\n")))
    }
}
