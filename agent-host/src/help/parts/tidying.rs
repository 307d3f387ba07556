//! Moving, copying, renaming and deleting files, each time as one plan.

use std::collections::HashSet;

use chrono::NaiveDate;
use fs_server::Query;
use llm_backend::Message;
use plumbing::text::clip;
use serde_json::json;
use tables::identifier;

use super::doubt::asking;
use super::functions::lowered_rule;
use super::job::{Ended, File, Job, Outcome, changed};
use super::names::{base_name, folder_of};
use super::rule::{Fields, example, fixed_words, listed_names, with_skipped};
use super::selection::literal;
use super::split::Work;
use crate::help::questions::{Topic, on_one_line, reply_to};
use crate::tools::files::each::plan::ending;
use crate::tools::files::each::{self, Arguments};
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};
use crate::{Failure, FileAction, FilePlan, PlannedFile};

const MAX_COMPLAINT_BYTES: usize = 400;
const DATES: [&str; 3] = ["name_date", "taken", "modified"];
const NONE_OF_THESE: &str = "none of these";
const LISTED_FILES: usize = 12;
const TRIED_FILES: usize = 5;
const TRIES: usize = 2;

impl Job<'_> {
    /// Leaves out what is in subfolders, which has been put there on purpose.
    fn keep_to_the_top(&mut self) {
        let is_at_the_top = |path: &str| self.paths.iter().any(|named| named == folder_of(path) || named == path);
        let top: Vec<_> = self.all.iter().filter(|file| is_at_the_top(&file.path)).cloned().collect();
        if !top.is_empty() && top.len() < self.all.len() {
            self.paths = top.iter().map(|file| file.path.clone()).collect();
            self.all = top;
        }
    }

    /// Whether the destination is a month, and the files' names have others too. It then only shows what the folders are to be called.
    async fn is_for_one_month_of_many(&mut self) -> Result<bool, Halt> {
        let is_a_month = |name: String| NaiveDate::parse_from_str(&format!("{name}-01"), "%Y-%m-%d").is_ok();
        if !self.new_stem().is_some_and(is_a_month) {
            return Ok(false);
        }
        let sql = Some("SELECT COUNT(DISTINCT substr(name_date, 1, 7)) > 1 FROM files".to_owned());
        let arguments = Arguments { paths: self.paths.clone(), sql, ..Arguments::default() };
        let found = Box::pin(each::run(self.files, self.conversation, arguments)).await?.output.details.query;
        Ok(found.is_some_and(|found| found.values == [[1]]))
    }

    pub(super) async fn tidy(&mut self) -> Outcome {
        if self.work == Work::Move && self.is_for_one_month_of_many().await? {
            self.work = Work::Sort;
        }
        let work = self.work;
        if work == Work::Rename
            && let Some(ended) = self.rename_the_folder().await?
        {
            return Ok(ended);
        }
        // A name that the user has not said is made from the file, by a rule.
        let said = self.request.words.to_lowercase();
        let is_given = self.new_stem().is_some_and(|own| !own.contains('{') && said.contains(&own));
        let is_by_a_rule = work == Work::Sort || work == Work::Rename && (self.all.len() > 1 || !is_given);
        let base = match &self.paths[..] {
            [folder] if !self.names_each_file() => folder.clone(),
            _ => self.all.first().map_or(".", |file| folder_of(&file.path)).to_owned(),
        };
        if is_by_a_rule {
            self.keep_to_the_top();
        }
        let picked = self.picked(!is_by_a_rule).await?;
        let chosen = match self.without_doubt(picked).await? {
            Ok(chosen) => chosen,
            Err(question) => return Ok(question),
        };
        let is_all = chosen.len() == self.all.len() && work != Work::Delete;
        let kept: HashSet<_> = chosen.iter().collect();
        let model = self.all.iter().find(|file| !kept.contains(&file.path)).filter(|_| work == Work::Rename).cloned();
        self.all.retain(|file| kept.contains(&file.path));
        let mut arguments =
            Arguments { paths: if is_all { self.paths.clone() } else { chosen }, ..Arguments::default() };
        if is_by_a_rule {
            return self.by_a_rule(arguments, &base, model).await;
        }
        let mut destination = self.destination.clone().unwrap_or_default();
        if work == Work::Rename {
            destination.truncate(destination.trim_end_matches('/').len());
        }
        // One file's name is no folder for several.
        if self.all.len() > 1
            && ending(&destination).is_some_and(|own| self.all.iter().any(|file| file.path.ends_with(own)))
        {
            return Ok(asking(&self.all.iter().take(LISTED_FILES).map(|file| file.path.clone()).collect::<Vec<_>>()));
        }
        if is_all && matches!(work, Work::Move | Work::Copy) {
            match (self.folder(), destination.trim_end_matches('/')) {
                (Some(folder), goal) if folder != goal => return self.move_the_folder(folder, goal).await,
                (_, goal) if !self.spared.is_empty() => return self.transfer(self.tree("", goal)).await,
                _ => {}
            }
        }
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

    /// The one folder that the part names, if it is not the top.
    fn folder(&self) -> Option<String> {
        let [only] = &self.paths[..] else { return None };
        (only != "." && !self.names_each_file() && self.sample.is_empty()).then(|| only.clone())
    }

    async fn is_about_the_folder_itself(&self, folder: &str) -> Result<bool, Halt> {
        let given = format!("Folder: {}", on_one_line(folder));
        Ok(Topic::Whole.ask(self.cx, &given, self.words(), Some("folder|files")).await? == "folder")
    }

    /// Each file goes where it is below `top`, but below `destination`. What is in that already stays.
    fn tree(&self, top: &str, destination: &str) -> Vec<PlannedFile> {
        let goal = format!("{destination}/");
        let planned = |path: &String| Some(PlannedFile::new(path, Some(format!("{goal}{}", path.strip_prefix(top)?))));
        let paths = self.all.iter().map(|file| &file.path);
        paths.filter(|path| !path.starts_with(&goal) || top.starts_with(&goal)).filter_map(planned).collect()
    }

    pub(super) async fn transfer(&mut self, files: Vec<PlannedFile>) -> Outcome {
        let action = if matches!(self.work, Work::Copy | Work::Edit) { FileAction::Copy } else { FileAction::Move };
        let (role, arguments) = FilePlan { action, files }.call();
        Ok(changed(self.call(role, arguments).await?))
    }

    /// `None` if it is the files that are to get new names.
    async fn rename_the_folder(&mut self) -> Result<Option<Ended>, Halt> {
        let name = self.destination.as_deref().and_then(|path| path.trim_end_matches('/').rsplit('/').next());
        let name = name.filter(|name| !name.contains('{') && self.request.spells(name)).map(str::to_owned);
        match self.folder().zip(name) {
            Some((folder, name)) if self.is_about_the_folder_itself(&folder).await? => {
                let new = folder.rsplit_once('/').map_or(name.clone(), |(above, _)| format!("{above}/{name}"));
                self.transfer(vec![PlannedFile::new(folder, Some(new))]).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Moves or copies `folder`, or else all that is in it, and keeps its subfolders as they are.
    async fn move_the_folder(&mut self, folder: String, destination: &str) -> Outcome {
        let name = base_name(&folder);
        let files = if self.is_about_the_folder_itself(&folder).await? {
            let is_whole = destination.rsplit('/').next() == Some(name);
            vec![PlannedFile::new(
                &folder,
                Some(if is_whole { destination.to_owned() } else { format!("{destination}/{name}") }),
            )]
        } else {
            self.notes = self.files.list(&self.paths, "SELECT 1 FROM t LIMIT 1").await?.passed_over;
            self.tree(&format!("{folder}/"), destination)
        };
        self.transfer(files).await
    }

    /// By a few from all over the list.
    pub(super) async fn are_mostly_pictures(&self) -> Result<bool, Halt> {
        let (mut tried, mut pictures) = (0, 0);
        for file in self.all.iter().step_by(self.all.len().div_ceil(TRIED_FILES).max(1)) {
            tried += 1;
            pictures += usize::from(
                file.extension != "pdf" && !matches!(self.files.content(&file.path, 1).await?, Content::Text(_)),
            );
        }
        Ok(pictures * 2 > tried)
    }

    /// The dates that differ from file to file. Files that were copied together have all been changed on one day.
    async fn telling_dates(&mut self, given: &Arguments) -> Result<Vec<&'static str>, Halt> {
        let counts = DATES.map(|date| format!("COUNT(DISTINCT date({date}))")).join(", ");
        let arguments = Arguments { sql: Some(format!("SELECT {counts} FROM files")), ..given.clone() };
        let found = Box::pin(each::run(self.files, self.conversation, arguments)).await?.output.details.query;
        let counts = found.unwrap_or_default().values.concat();
        let with_at_least = |least| -> Vec<_> {
            DATES
                .into_iter()
                .zip(&counts)
                .filter(|(_, count)| count.as_u64() >= Some(least))
                .map(|(date, _)| date)
                .collect()
        };
        Ok([with_at_least(2), with_at_least(1)].into_iter().find(|dates| !dates.is_empty()).unwrap_or(DATES.into()))
    }

    /// Names the files that are not among the rows that a rule was applied to.
    fn note_those_left(&mut self, taken: Option<&Query>) {
        let Some(taken) = taken else { return };
        let taken: HashSet<_> = taken.values.iter().filter_map(|row| row.first()?.as_str()).collect();
        let left: Vec<_> = self.all.iter().map(|file| &*file.path).filter(|path| !taken.contains(path)).collect();
        let more =
            if left.len() > LISTED_FILES { format!(" and {} more", left.len() - LISTED_FILES) } else { String::new() };
        let names = on_one_line(&left[..left.len().min(LISTED_FILES)].join(", "));
        self.notes.extend(
            (!left.is_empty()).then(|| format!("I have not moved these, which fit none of them: {names}{more}.")),
        );
    }

    /// Renames the files, or sorts them into folders below `base`, by a rule that the model writes. `sibling` keeps its name, and
    /// may show how the others are to be called.
    async fn by_a_rule(&mut self, given: Arguments, base: &str, sibling: Option<File>) -> Outcome {
        let is_for_names = self.work == Work::Rename;
        let sample = format!(
            "{}{}\nThe rule is for the {}.",
            self.sample().await?.trim_end(),
            sibling.as_ref().map_or(String::new(), |file| format!("\nBeside them is: {}", on_one_line(&file.path))),
            if is_for_names { "name" } else { "folder" }
        );
        let folders = listed_names(self.words(), self.request.words);
        let is_a_list = !is_for_names && folders.len() > 1;
        let sample = if is_a_list { format!("{sample} The folders are: {}.", folders.join(", ")) } else { sample };
        let mut question = Topic::Name.request(self.cx, &self.with_history(&sample), self.own_words());
        // A model that cannot see is not to ask what pictures show.
        let may_read = !self.cx.setup.model.is_blind() || !self.are_mostly_pictures().await?;
        let fields = Fields { dates: &self.telling_dates(&given).await?, is_for_names, may_read };
        let is_alike = |file: &&File| self.all.iter().any(|other| other.extension == file.extension);
        let shown = self.request.new_files().first().and_then(|last| example(self.request.words, last));
        let shown = shown.or(sibling.as_ref().filter(is_alike).map(|file| base_name(&file.path)));
        let own =
            self.destination.as_deref().filter(|_| is_for_names).and_then(|path| fields.rule_for(base_name(path)));
        question.response_pattern = Some(own.unwrap_or_else(|| fields.rule()));
        // A first rule tells which of the example's words are the same for every file.
        if let Some(name) = shown.filter(|name| is_for_names && fields.rule_like(name, &[]).is_some()) {
            let first = reply_to(self.cx, question.clone()).await?;
            let fixed: Vec<_> = fixed_words(&first).filter(|word| self.request.words.contains(word)).collect();
            question.response_pattern = fields.rule_like(name, &fixed);
        }
        let mut fault = String::new();
        for _ in 0..TRIES {
            let written = reply_to(self.cx, question.clone()).await?;
            let mut arguments = given.clone();
            let is_own = |own: &&str| self.all.iter().any(|file| own[1..].eq_ignore_ascii_case(&file.extension));
            let bare =
                written.strip_suffix(ending(&written).filter(is_own).unwrap_or_default()).unwrap_or(&written).trim();
            let bare = bare
                .strip_suffix("{extension}")
                .filter(|_| is_for_names)
                .map_or(bare, |rest| rest.trim_end_matches(['.', ' ', '-', '_']));
            let (rule, terms) = lowered_rule(bare, &mut arguments.questions);
            for question in arguments.questions.iter_mut().filter(|it| it.by_name && may_read) {
                let folders = format!("Folders: {}", question.choices.join(", "));
                question.by_name =
                    Topic::Basis.ask(self.cx, &folders, "Sort them", Some("type|content")).await? != "content";
            }
            // A file that is none of the kinds stays where it is.
            let mut fitting = vec!["1".to_owned()];
            for question in arguments.questions.iter_mut().filter(|it| !it.choices.is_empty()) {
                with_skipped(&mut question.choices, self.request.words);
                question.choices.push(NONE_OF_THESE.to_owned());
                fitting.push(format!("{} IS NOT {}", identifier(&question.name), literal(NONE_OF_THESE)));
            }
            let terms: String = terms.iter().map(|term| format!(", {term}")).collect();
            arguments.sql = Some(format!("SELECT *{terms} FROM files WHERE {}", fitting.join(" AND ")));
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
                self.note_those_left(report.query.as_ref());
                return Ok(changed(report));
            }
            fault = report.text;
            let again = format!("{}\nWrite the rule again, in another way.", clip(&fault, MAX_COMPLAINT_BYTES));
            question.messages.extend([Message::assistant(written), Message::user(again)]);
        }
        Ok(Ended::because(fault))
    }
}
