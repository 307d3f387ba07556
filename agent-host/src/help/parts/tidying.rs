//! Work on many files: finding them, taking values from each, and moving, renaming or deleting them.

use llm_backend::Message;
use plumbing::text::clip;
use serde_json::json;

use super::Topic;
use super::examples::reply_to;
use super::functions::{lowered, lowered_rule};
use super::job::{Ended, Job, Outcome, changed};
use super::making::is_for_a_table;
use super::request::{THOSE, on_one_line};
use super::split::Work;
use super::telling::is_blank;
use crate::Failure;
use crate::context::tags::enclosed;
use crate::tools::files::each::plan::ending;
use crate::tools::files::each::{self, Arguments};
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};

const SHOWN_NAMES: usize = 12;
const SAMPLE_BYTES: usize = 300;
const MAX_COMPLAINT_BYTES: usize = 400;
const TRIES: usize = 2;
const LINE: &str = r"[^\n]{1,400}";
/// What the model replies when a request is about every file that is listed.
const EVERY: &str = "all";

impl Job<'_> {
    /// Some of the files' names: those that match the request, and others from all over the list.
    fn names(&self) -> String {
        let matches = |path: &String| self.request.matching().any(|other| other == path);
        let step = self.all.len().div_ceil(SHOWN_NAMES).max(1);
        let shown = self.all.iter().enumerate().filter(|(index, file)| index % step == 0 || matches(&file.path));
        let names: Vec<_> = shown.map(|(_, file)| on_one_line(&file.path)).collect();
        format!("{} files{}: {}", self.all.len(), if step > 1 { ", such as" } else { "" }, names.join(", "))
    }

    /// The names, and how one of the files begins.
    async fn sample(&self) -> Result<String, Halt> {
        let first = self.all.first().map_or("", |file| &file.path);
        Ok(match self.files.content(first, SAMPLE_BYTES).await? {
            Content::Text(text) => {
                format!("{}\n{}", self.names(), enclosed("file", &on_one_line(first), clip(&text.body, SAMPLE_BYTES)))
            }
            Content::Picture | Content::Unreadable(_) => self.names(),
        })
    }

    /// Runs `arguments` with no change, and out of the conversation.
    async fn rows(&mut self, arguments: Arguments) -> Result<crate::tools::output::Output, Halt> {
        Ok(Box::pin(each::run(self.files, self.conversation, arguments)).await?.output)
    }

    /// The files that the part is about, of those that it names. With `may_read`, they may be told by what they say.
    async fn pick(&mut self, may_read: bool) -> Result<Vec<String>, Halt> {
        let all: Vec<_> = self.all.iter().map(|file| file.path.clone()).collect();
        let lower = self.request.words.to_lowercase();
        let is_spelt = |path: &String| lower.contains(&path.rsplit('/').next().unwrap_or_default().to_lowercase());
        if all.len() == 1 || self.names_each_file() && self.part.paths != [THOSE] && all.iter().all(is_spelt) {
            return Ok(all);
        }
        let mut question = Topic::Pick.request(self.cx, &self.with_history(&self.names()), self.words());
        question.response_pattern = Some(LINE.to_owned());
        let mut fault = String::new();
        for _ in 0..TRIES {
            let condition = reply_to(self.cx, question.clone()).await?;
            let mut arguments = Arguments { paths: self.paths.clone(), ..Arguments::default() };
            arguments.sql =
                Some(format!("SELECT path FROM files WHERE {}", lowered(&condition, &mut arguments.questions)));
            if condition == EVERY || !may_read && !arguments.questions.is_empty() {
                return Ok(all);
            }
            // What the names rule out is not read.
            let is_a_conjunction =
                !condition.contains(" OR ") && !condition.contains(" BETWEEN ") && !arguments.questions.is_empty();
            let plain = condition
                .split(" AND ")
                .filter(|term| is_a_conjunction && !term.contains("ask_") && term.matches('\'').count() % 2 == 0);
            arguments.condition = Some(plain.collect::<Vec<_>>().join(" AND "));
            fault = match self.rows(arguments.clone()).await {
                Ok(output) => {
                    let found = output.details.query.iter().flat_map(|query| &query.values);
                    let paths: Vec<_> = found.filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect();
                    if !paths.is_empty() {
                        self.enter_named(FOR_EACH_FILE, json!(arguments), output)?;
                        return Ok(paths);
                    }
                    format!("None of the {} files fits {condition}.", all.len())
                }
                Err(Halt::Refused(refusal)) => refusal.text,
                Err(failure) => return Err(failure),
            };
            // That nothing fits may be the truth, and a model that is pressed would then pick what is not meant.
            if fault.starts_with("None") && self.part.work == Work::Delete {
                break;
            }
            let again = format!("{}\nWrite the condition again, corrected.", clip(&fault, MAX_COMPLAINT_BYTES));
            question.messages.extend([Message::assistant(condition), Message::user(again)]);
            question.response_pattern = Some(r"[^a\n][^\n]{1,400}|a[^l\n][^\n]{1,400}|als[^\n]{1,400}".to_owned());
        }
        Err(Halt::because(format!("{fault} Nothing was changed.")))
    }

    pub(super) async fn picked(&mut self) -> Result<Vec<String>, Halt> {
        self.pick(true).await
    }

    pub(super) async fn find(&mut self) -> Outcome {
        let sample = if self.part.work == Work::Find { self.names() } else { self.sample().await? };
        let mut question = Topic::Find.request(self.cx, &self.with_history(&sample), self.words());
        question.response_pattern = Some(r"SELECT [^\n;]{1,600}".to_owned());
        let mut fault = String::new();
        for _ in 0..TRIES {
            let sql = reply_to(self.cx, question.clone()).await?;
            let mut arguments = Arguments { paths: self.paths.clone(), ..Arguments::default() };
            arguments.sql = Some(lowered(&sql, &mut arguments.questions));
            arguments.save_as = self.part.destination.clone().filter(|path| is_for_a_table(path));
            let report = self.call_named(FOR_EACH_FILE, json!(arguments)).await?;
            if report.failure == Some(Failure::Impossible) {
                fault = report.text;
                let again = format!("{}\nWrite the query again, corrected.", clip(&fault, MAX_COMPLAINT_BYTES));
                question.messages.extend([Message::assistant(sql), Message::user(again)]);
                continue;
            }
            let Some(found) = report.query.clone().filter(|_| arguments.save_as.is_none()) else {
                return Ok(changed(report));
            };
            let is_a_file = |path: &&str| self.all.iter().any(|file| file.path == *path);
            let firsts = found.values.iter().take(1001).filter_map(|row| row.first()?.as_str());
            self.found.files = firsts.filter(is_a_file).map(str::to_owned).collect();
            return match self.part.destination.clone() {
                Some(path) if !is_blank(&found) => self.save(None, &found, &path).await,
                _ => Ok(Ended::Done(
                    [self.told(&found).await?].into_iter().chain(report.notes).collect::<Vec<_>>().join("\n\n"),
                )),
            };
        }
        Ok(Ended::because(format!("No query fitted the files: {fault}")))
    }

    /// Leaves out what is in subfolders, which has been put there on purpose.
    fn keep_to_the_top(&mut self) {
        let is_at_the_top = |path: &str| {
            let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
            self.paths.iter().any(|named| named == folder || named == path)
        };
        let top: Vec<_> = self.all.iter().filter(|file| is_at_the_top(&file.path)).cloned().collect();
        if !top.is_empty() && top.len() < self.all.len() {
            self.paths = top.iter().map(|file| file.path.clone()).collect();
            self.all = top;
        }
    }

    pub(super) async fn tidy(&mut self) -> Outcome {
        let work = self.part.work;
        let is_by_a_rule =
            work == Work::Sort || work == Work::Rename && (self.all.len() > 1 || self.part.destination.is_none());
        let base = match &self.paths[..] {
            [folder] if !self.names_each_file() => folder.clone(),
            _ => self
                .all
                .first()
                .and_then(|file| file.path.rsplit_once('/'))
                .map_or(".", |(folder, _)| folder)
                .to_owned(),
        };
        if is_by_a_rule {
            self.keep_to_the_top();
        }
        let picked = self.pick(!is_by_a_rule).await?;
        let chosen = match self.without_doubt(picked).await? {
            Ok(chosen) => chosen,
            Err(question) => return Ok(question),
        };
        let is_all = chosen.len() == self.all.len() && work != Work::Delete;
        self.all.retain(|file| chosen.len() > 1000 && is_all || chosen.contains(&file.path));
        let mut arguments =
            Arguments { paths: if is_all { self.paths.clone() } else { chosen }, ..Arguments::default() };
        if is_by_a_rule {
            return self.by_a_rule(arguments, &base).await;
        }
        let destination = self.part.destination.clone().unwrap_or_default();
        let (folder, name) = match destination.rsplit_once('/').unwrap_or(("", &destination)) {
            (folder, name) if work == Work::Rename || ending(name).is_some() && self.all.len() == 1 => {
                (folder, Some(name.to_owned()))
            }
            _ => (destination.as_str(), None),
        };
        let folder = Some(folder.to_owned()).filter(|folder| !folder.is_empty());
        arguments.rename_to = name;
        match work {
            Work::Delete
                if self.paths == ["."]
                    && self.all.len() > 1
                    && self.list(&self.paths.clone()).await?.len() == self.all.len() =>
            {
                return Ok(Ended::because("That would delete every file in the folder. If all are to go, name them."));
            }
            Work::Delete => arguments.delete = Some(true),
            Work::Copy => arguments.copy_to = folder.or(Some(base)),
            _ => arguments.move_to = folder,
        }
        Ok(changed(self.call_named(FOR_EACH_FILE, json!(arguments)).await?))
    }

    /// Renames the files, or sorts them into folders below `base`, by a rule that the model writes.
    async fn by_a_rule(&mut self, given: Arguments, base: &str) -> Outcome {
        let is_for_names = self.part.work == Work::Rename;
        let sample = format!(
            "{}\nThe rule is for the {}.",
            self.sample().await?.trim_end(),
            if is_for_names { "name" } else { "folder" }
        );
        let mut question = Topic::Name.request(self.cx, &self.with_history(&sample), self.words());
        question.response_pattern = Some(r"[^\n{}]{0,60}(\{[^\n{}]{1,200}\}[^\n{}]{0,40}){1,4}".to_owned());
        let mut fault = String::new();
        for _ in 0..TRIES {
            let written = reply_to(self.cx, question.clone()).await?;
            let mut arguments = given.clone();
            let is_own = |own: &&str| self.all.iter().any(|file| own[1..].eq_ignore_ascii_case(&file.extension));
            let bare =
                written.strip_suffix(ending(&written).filter(is_own).unwrap_or(".{extension}")).unwrap_or(&written);
            let (rule, terms) = lowered_rule(bare, &mut arguments.questions);
            arguments.sql = (!terms.is_empty()).then(|| format!("SELECT *, {} FROM files", terms.join(", ")));
            let rule = rule.strip_prefix(&format!("{base}/")).unwrap_or(&rule);
            match is_for_names {
                true => arguments.rename_to = Some(rule.to_owned()),
                false => {
                    arguments.move_to =
                        Some(format!("{base}/{}", rule.trim_end_matches("/{stem}").trim_end_matches("/{name}")))
                }
            }
            let report = self.call_named(FOR_EACH_FILE, json!(arguments)).await?;
            if report.failure != Some(Failure::Impossible) {
                return Ok(changed(report));
            }
            fault = report.text;
            let again = format!("{}\nWrite the rule again, in another way.", clip(&fault, MAX_COMPLAINT_BYTES));
            question.messages.extend([Message::assistant(written), Message::user(again)]);
        }
        Ok(Ended::because(fault))
    }
}
