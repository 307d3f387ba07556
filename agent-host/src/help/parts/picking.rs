//! Which files of a folder are meant. The model picks from a few kinds of condition, and code turns them into SQL.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::job::{Ended, File, Job, Outcome};
use super::names::base_name;
use super::selection::{Selection, literal};
use super::split::Work;
use super::versions::versions;
use crate::evidence::Grounds;
use crate::help::questions::{Topic, on_one_line};
use crate::tools::files::each::plan::{ending, stem};
use crate::tools::files::each::{self, Arguments};
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};
use crate::tools::output::Output;
use crate::tools::search::stems;

const EVERY_FILE: &str = "all";
const MIN_TELLING_BYTES: usize = 4;
const MAX_EXTENSIONS: usize = 200;
const MAX_SEARCHED_BYTES: usize = 32 << 20;
const LISTED_FILES: usize = 100;
/// A list of no more files than this shows how each begins.
const QUOTED_FILES: usize = 12;
const QUOTED_BYTES: usize = 80;

/// What was picked: each file's path, size, time, and any file that is the same.
struct Picked {
    reply: String,
    rows: Rows,
}

type Rows = Vec<Vec<Value>>;

fn first_cells(rows: &[Vec<Value>]) -> Vec<String> {
    rows.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect()
}

fn unclear() -> Halt {
    Halt::because("It is not clear which files are meant, so nothing was changed.")
}

impl Job<'_> {
    /// The pattern of some conditions.
    fn pattern(&self, may_read: bool, may_name: bool) -> String {
        let extensions: BTreeSet<_> =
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
            r"(older|newer) than \d{1,3} (day|week|month|year)s?|changed (before|after) \d{4}-\d\d-\d\d".to_owned(),
            r"(larger|smaller) than \d{1,5}(\.\d)? [KMG]B|empty|spare copies|also elsewhere|(latest|older) versions"
                .to_owned(),
            r"(all but )?the \d{1,3} (largest|smallest|newest|oldest)".to_owned(),
        ];
        terms.extend(may_name.then(|| r#"name (has|lacks) "[^"\n]{1,60}"( or "[^"\n]{1,60}"){0,9}"#.to_owned()));
        terms.extend(
            may_read.then(|| {
                r#"says "(Is|Are|Was|Does|Do|Did|Has|Can) [^"\n?]{5,150}\?"|contains "[^"\n]{1,60}""#.to_owned()
            }),
        );
        let term = format!("({})", terms.join("|")).replace(r"\d", "[0-9]");
        format!("{term}( and {term}){{0,2}}")
    }

    /// The extension that the part's words have as a word, as "the logs" has, if there is just one and no folder has that name.
    fn named_type(&self) -> Option<&str> {
        let lower = self.words().to_lowercase();
        let words: Vec<_> =
            lower.split_whitespace().map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric())).collect();
        let is_a_folder = |word: &str| {
            self.all.iter().any(|file| file.path.to_lowercase().split('/').rev().skip(1).any(|folder| folder == word))
        };
        let extensions: BTreeSet<_> = self.all.iter().map(|file| file.extension.as_str()).collect();
        let is_named = |own: &&str| {
            own.len() > 2
                && words.iter().any(|word| (word == own || word.strip_suffix('s') == Some(own)) && !is_a_folder(word))
        };
        let mut named = extensions.into_iter().filter(is_named);
        named.next().filter(|_| named.next().is_none())
    }

    /// Those of `words` that some of the files have in their names, and others do not.
    fn telling_words(&self, words: &str) -> BTreeSet<String> {
        let names: Vec<_> = self.all.iter().map(|file| stem(base_name(&file.path)).to_lowercase()).collect();
        let around = self.destination.as_deref().and_then(|goal| words.rsplit_once(goal.trim_end_matches('/')));
        let words = around.map_or(words.to_owned(), |(before, after)| [before, after].concat());
        let is_telling = |word: &String| {
            word.len() >= MIN_TELLING_BYTES
                && (1..names.len()).contains(&names.iter().filter(|name| name.contains(word)).count())
        };
        stems(&words).into_iter().filter(is_telling).collect()
    }

    /// Whether "all" is likely to mean all of one kind. The user's own words decide, since the model's may have lost the kind.
    async fn means_only_some(&self, words: &str, telling: &BTreeSet<String>) -> Result<bool, Halt> {
        let is_of_another_type = |file: &File| self.sample.iter().all(|path| ending(path) != ending(&file.path));
        let is_in_doubt = self.paths == ["."] && self.all.len() > 1
            || !telling.is_empty()
            || !self.sample.is_empty() && self.all.iter().any(is_of_another_type);
        let mut names = words.split_whitespace().skip(1).filter(|word| word.starts_with(char::is_uppercase));
        let own = self.rest.as_deref().unwrap_or(self.own_words());
        Ok(self.work.picks()
            && is_in_doubt
            && (names.any(|name| stems(name).iter().any(|own| telling.contains(own)))
                || Topic::Extent.ask(self.cx, "", own, Some("every|some")).await? == "some"))
    }

    /// The conditions in a reply to `words`.
    async fn propose(
        &self,
        words: &str,
        thinks: bool,
        may_read: bool,
        tried: &str,
    ) -> Result<Option<(String, Selection)>, Halt> {
        let words = self.rest.as_deref().filter(|_| !self.is_conditional).unwrap_or(words);
        let (mut given, telling) = (self.names(), self.telling_words(words));
        let quoted: Vec<_> = telling.iter().map(|word| format!("{word:?}")).collect();
        given.extend((!quoted.is_empty()).then(|| format!("\nIn some of the names: {}", quoted.join(", "))));
        given.extend((!tried.is_empty()).then(|| format!("\nNo file fits this, so tell them in another way: {tried}")));
        let ask = async |pattern: &str| match thinks {
            true => Topic::Pick.consider(self.cx, &given, words, pattern).await,
            false => Topic::Pick.ask(self.cx, &given, words, Some(pattern)).await,
        };
        let conditions = self.pattern(may_read, tried.is_empty());
        let mut reply = ask(&format!("{EVERY_FILE}|{conditions}")).await?;
        if reply == EVERY_FILE && self.named_type().is_none() && self.means_only_some(words, &telling).await? {
            let own = self.rest.as_deref().unwrap_or(self.own_words());
            reply = Topic::Pick.ask(self.cx, &given, own, Some(&conditions)).await?;
        }
        let Some(mut selection) = Selection::parse(&reply) else { return Ok(None) };
        if (reply != EVERY_FILE || self.work.picks())
            && selection.terms.iter().all(|term| !term.starts_with("extension"))
        {
            let others = |own: &&str| self.all.iter().any(|file| file.extension != *own);
            selection.terms.extend(self.named_type().filter(others).map(|own| format!("extension = {}", literal(own))));
        }
        Ok(Some((reply, selection)))
    }

    /// The rows of the files that `selection` picks. The call that gave them comes along, if one was needed.
    async fn rows_of(&mut self, selection: &Selection) -> Result<(Rows, Option<(Arguments, Output)>), Halt> {
        let (mut arguments, mut selection) = (selection.arguments(self.paths.clone()), selection.clone());
        let sql = format!("SELECT path FROM t WHERE {}", arguments.condition.as_deref().unwrap_or("1"));
        let mut paths = first_cells(&self.files.list(&self.paths, &sql).await?.values);
        if let Some(is_latest) = selection.is_latest {
            paths = versions(paths, is_latest);
            arguments.paths.clone_from(&paths);
        }
        // "All but the newest" counts among the files that have the words.
        if !selection.words.is_empty() {
            paths = self.with_words(paths, &selection.words).await?;
            arguments.paths.clone_from(&paths);
        }
        // A small model answers one question at a time better than several.
        while arguments.questions.len() > 1 && !paths.is_empty() {
            let first = Selection { questions: vec![selection.questions[0].clone()], ..Selection::default() };
            let output = Box::pin(each::run(self.files, self.conversation, first.arguments(paths))).await?.output;
            self.ledger.evidence.pass_over(output.grounds.unread);
            paths = first_cells(&output.details.query.unwrap_or_default().values);
            selection.questions.remove(0);
            arguments = selection.arguments(paths.clone());
        }
        if paths.is_empty() {
            return Ok((Vec::new(), None));
        }
        let output = Box::pin(each::run(self.files, self.conversation, arguments.clone())).await?.output;
        let rows = output.details.query.as_ref().map(|query| query.values.clone()).unwrap_or_default();
        Ok((rows, Some((arguments, output))))
    }

    /// For a deletion the model is asked in up to three ways, and two must pick the same files.
    async fn selection(&mut self, may_read: bool) -> Result<(String, Selection), Halt> {
        if self.work != Work::Delete || !self.cx.profile.draws_candidates || self.names_its_files() {
            let first = self.propose(self.words(), true, may_read, "").await?.ok_or_else(unclear)?;
            // A model that is told to go by names may make them up.
            let is_by_name = first.1.terms.iter().any(|term| term.starts_with("(instr")) && !self.is_conditional;
            if !is_by_name || !self.rows_of(&first.1).await?.0.is_empty() {
                return Ok(first);
            }
            // No name has all of several words, so the model is asked for those of which a name is to have one.
            if first.1.terms.iter().filter(|term| term.starts_with("(instr")).count() > 1 {
                let pattern = r#"name has "[^"\n]{1,60}"( or "[^"\n]{1,60}"){1,9}"#;
                let reply = Topic::Pick.ask(self.cx, &self.names(), self.words(), Some(pattern)).await?;
                return Ok(Selection::parse(&reply).map_or(first, |selection| (reply, selection)));
            }
            let second = self.propose(self.words(), true, may_read, &first.0).await?;
            // For a search or a move, "no file has that name" may well be the truth.
            let counts = |selection: &Selection| {
                !selection.questions.is_empty()
                    || !selection.words.is_empty()
                    || matches!(self.work, Work::Rename | Work::Sort)
            };
            return Ok(second.filter(|(_, selection)| counts(selection)).unwrap_or(first));
        }
        // To have named the files one by one is a first pick.
        let listed =
            (self.names_each_file() && self.spared.is_empty() && self.sample.is_empty() && !self.is_conditional)
                .then(|| (self.paths.iter().cloned().collect(), (String::new(), Selection::default())));
        let mut picks = Vec::<(BTreeSet<_>, _)>::from_iter(listed);
        for (words, thinks) in [(self.words(), true), (self.own_words(), self.part.is_alone), (self.words(), false)] {
            let Some((reply, selection)) = self.propose(words, thinks, may_read, "").await? else { continue };
            let paths: BTreeSet<_> = first_cells(&self.rows_of(&selection).await?.0).into_iter().collect();
            if let Some(index) = picks.iter().position(|(other, _)| *other == paths) {
                return Ok(picks.swap_remove(index).1);
            }
            picks.push((paths, (reply, selection)));
        }
        Err(unclear())
    }

    /// Whether it is about one file, or the user has named each.
    fn names_its_files(&self) -> bool {
        let is_spelt = || !self.is_of_the_last_answer && self.paths.iter().all(|path| self.request.spells(path));
        self.spared.is_empty()
            && self.sample.is_empty()
            && self.names_each_file()
            && (self.all.len() == 1 || is_spelt())
    }

    /// `None` if the part is about all of its files. With `may_read`, they may be told by what they say.
    async fn select(&mut self, may_read: bool) -> Result<Option<Picked>, Halt> {
        if self.work != Work::Find && !self.is_conditional && self.names_its_files() {
            return Ok(None);
        }
        let (reply, selection) = self.selection(may_read).await?;
        if selection == Selection::default() && self.work != Work::Find {
            return Ok(None);
        }
        let (mut rows, call) = self.rows_of(&selection).await?;
        if let Some((arguments, mut output)) = call {
            let Grounds { partly_read, unread, notes, .. } = &mut *output.grounds;
            if self.work == Work::Delete {
                let is_kept = |row: &mut Vec<Value>| row[0].as_str().is_some_and(|path| partly_read.contains(path));
                let kept = first_cells(&rows.extract_if(.., is_kept).collect::<Vec<_>>());
                unread.extend(kept.iter().map(|path| format!("{path} was kept, since only parts of it were read.")));
            }
            self.notes.clone_from(notes);
            self.enter_named(FOR_EACH_FILE, json!(arguments), output)?;
        }
        Ok(Some(Picked { reply, rows }))
    }

    /// Those of `paths` whose file has all of `words`.
    async fn with_words(&mut self, paths: Vec<String>, words: &[String]) -> Result<Vec<String>, Halt> {
        let (mut kept, mut unread) = (Vec::new(), Vec::new());
        for path in paths {
            match self.files.content(&path, MAX_SEARCHED_BYTES).await? {
                Content::Text(text) => {
                    let lower = text.body.to_lowercase();
                    unread.extend(text.shortfall());
                    kept.extend(words.iter().all(|word| lower.contains(word)).then_some(path));
                }
                Content::Picture if !path.to_lowercase().ends_with(".pdf") => {}
                Content::Picture | Content::Unreadable(_) => unread.push(format!("{path} could not be searched.")),
            }
        }
        self.ledger.evidence.pass_over(unread);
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
            Some(Picked { rows, .. }) => Ok(first_cells(&rows)),
        }
    }

    async fn listed_file(&self, row: &[Value], is_quoted: bool) -> Result<String, Halt> {
        let text = |at: usize| row.get(at).and_then(Value::as_str).unwrap_or_default();
        let size = row.get(1).and_then(Value::as_u64).unwrap_or(0);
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
        let is_named = |path: &String| lower.contains(&base_name(path).to_lowercase());
        if !self.is_of_the_last_answer && !self.paths.iter().all(is_named) {
            self.paths = vec![".".to_owned()];
            self.all = self.list(&self.paths.clone()).await?;
        }
        let Some(Picked { reply, rows }) = self.select(true).await? else { return Ok(Ended::Free) };
        // A question that only a text can answer may have been taken for a search for files.
        if rows.is_empty()
            && self.destination.is_none()
            && Selection::parse(&reply).is_some_and(|it| it.terms.is_empty() && !it.questions.is_empty())
            && let found @ Ended::Done(_) = Box::pin(self.look_in_text()).await?
        {
            self.notes.clear();
            return Ok(found);
        } else if rows.is_empty() {
            return Ok(Ended::Done(format!("No file among the {} fits ({reply}).", self.all.len())));
        }
        self.found.files = first_cells(&rows);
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
