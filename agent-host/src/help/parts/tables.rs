//! Questions on tables and changes to them, by SQL that the model writes and that code tries out.

use fs_server::Query;
use futures::future::try_join_all;
use llm_backend::Message;
use mcp_core::extension::Role;
use plumbing::text::clip;
use serde_json::json;

use super::Topic;
use super::doubt::{Meant, asking};
use super::examples::reply_to;
use super::job::{Ended, File, Job, Outcome, changed};
use super::telling::{is_blank, line};
use crate::Failure;
use crate::tools::files::Halt;
use crate::tools::output::Output;

const TABLES: [&str; 14] =
    ["csv", "tsv", "xlsx", "xlsm", "xls", "ods", "json", "jsonl", "ndjson", "sqlite", "sqlite3", "db", "log", "tab"];
const EDITABLE: [&str; 4] = ["csv", "tsv", "xlsx", "xlsm"];
const MAX_DESCRIPTION_BYTES: usize = 3000;
const MAX_COMPLAINT_BYTES: usize = 500;
const TRIES: usize = 3;
const CANDIDATES: u64 = 3;
const MAX_RIVAL_ROWS: usize = 6;
const SELECT: &str = r"(SELECT|WITH) [^\n;]{1,700}";
const CHANGE: &str = r"(UPDATE|INSERT INTO|DELETE FROM|ALTER TABLE) [^\n]{1,700}";

impl File {
    pub fn is_a_table(&self) -> bool {
        TABLES.contains(&self.extension.as_str())
    }
}

/// A query that has run.
pub(super) struct Tried {
    pub found: Query,
    pub output: Output,
}

impl Tried {
    fn is_sound(&self) -> bool {
        !self.found.is_doubtful && !is_blank(&self.found) && self.found.matched != Some(0)
    }

    /// The same for two results that have the same values, whatever they are called.
    fn gist(&self) -> Vec<String> {
        let mut rows: Vec<_> = self.found.values.iter().map(|row| line(row)).collect();
        rows.sort();
        rows
    }

    /// What the server has said besides the rows.
    pub fn notes(&self) -> String {
        self.output.text.rsplit_once("|\n\n").map_or("", |(_, rest)| rest).to_owned()
    }
}

impl Job<'_> {
    /// What the tables of `paths` are, or `None` if they have none.
    pub(super) async fn described(&self, paths: &[String]) -> Result<Option<String>, Halt> {
        match self.files.peek(Role::Query, json!({"paths": paths})).await {
            Ok(output) => {
                let today = chrono::Local::now().format("%Y-%m-%d");
                Ok(Some(format!("{}\nToday is {today}.", clip(&output.text, MAX_DESCRIPTION_BYTES).trim_end())))
            }
            Err(Halt::Refused(refusal)) if refusal.failure != Some(Failure::Forbidden) => Ok(None),
            Err(halt) => Err(halt),
        }
    }

    /// The inner error is what is wrong with `sql`.
    pub(super) async fn try_out(&self, paths: &[String], sql: &str) -> Result<Result<Tried, String>, Halt> {
        match self.files.peek(Role::Query, json!({"paths": paths, "sql": sql, "data": true})).await {
            Ok(output) => Ok(Ok(Tried { found: output.details.query.clone().unwrap_or_default(), output })),
            Err(Halt::Refused(refusal)) => Ok(Err(refusal.text)),
            Err(failure) => Err(failure),
        }
    }

    /// The query for this part. A fault, or a result that cannot be meant, goes back to the model.
    pub(super) async fn query(&self, paths: &[String], described: &str) -> Result<Result<Tried, String>, Halt> {
        self.cx.reporter.progress("writing a query");
        let mut question = Topic::Query.request(self.cx, &self.with_history(described), self.words());
        question.response_pattern = Some(SELECT.to_owned());
        let mut best = Err(String::new());
        for round in 0..TRIES {
            let drawn = |seed: u64| {
                let mut question = question.clone();
                (question.sampling.temperature, question.sampling.seed) =
                    (Some(if seed == 0 { 0.0 } else { 0.6 }), Some(seed));
                reply_to(self.cx, question)
            };
            let count = if self.cx.profile.draws_candidates && round == 0 { CANDIDATES } else { 1 };
            let candidates = try_join_all((0..count).map(drawn)).await?;
            let mut all = Vec::new();
            for sql in &candidates {
                all.push(self.try_out(paths, sql).await?);
            }
            let sound: Vec<_> =
                all.iter().map(|tried| tried.as_ref().ok().filter(|it| it.is_sound()).map(Tried::gist)).collect();
            let votes =
                |index: &usize| sound.iter().filter(|other| other.is_some() && **other == sound[*index]).count();
            let chosen = (0..all.len()).rev().max_by_key(votes).unwrap_or(0);
            let tried = all.swap_remove(chosen);
            let complaint = match &tried {
                Ok(own) if own.is_sound() => return Ok(tried),
                Ok(own) if own.found.is_doubtful => own.notes(),
                Ok(_) => "No row matched.".to_owned(),
                Err(fault) => fault.clone(),
            };
            // An empty result may be the truth, so it is questioned only once.
            let was_empty = best.as_ref().is_ok_and(|own: &Tried| !own.found.is_doubtful);
            if tried.is_ok() && !was_empty || best.is_err() {
                best = tried;
            }
            if was_empty {
                break;
            }
            let again = format!("{}\nWrite the query again, corrected.", clip(&complaint, MAX_COMPLAINT_BYTES));
            question.messages.extend([Message::assistant(&candidates[chosen]), Message::user(again)]);
        }
        Ok(best)
    }

    /// The tables that the part names, unless it is rather about its other files.
    pub(super) fn tables(&self) -> Vec<String> {
        let (tables, others): (Vec<_>, Vec<_>) = self.all.iter().partition(|file| file.is_a_table());
        let is_a_listing = |file: &File| {
            file.extension.parse::<u16>().is_ok()
                || file.extension == "txt" && file.bytes as usize > self.cx.piece_bytes()
        };
        let chosen = match (&tables[..], &others[..]) {
            ([], [only]) if is_a_listing(only) => others,
            _ if others.len() > tables.len() && !self.paths.contains(&".".to_owned()) => Vec::new(),
            _ => tables,
        };
        chosen.into_iter().map(|file| file.path.clone()).collect()
    }

    pub(super) async fn calculate(&mut self) -> Outcome {
        let tables = self.tables();
        let described = if tables.is_empty() { None } else { self.described(&tables).await? };
        match (described, &self.part.destination) {
            (Some(described), _) => self.calculate_over(tables, &described).await,
            (None, _) if self.all.len() > 1 && self.all.iter().all(|file| !file.is_a_table()) => self.find().await,
            (None, Some(_)) => self.write().await,
            (None, None) => self.look_in_text().await,
        }
    }

    pub(super) async fn calculate_over(&mut self, tables: Vec<String>, described: &str) -> Outcome {
        if self.part.destination.as_ref().is_some_and(|path| tables.contains(path)) {
            return self.edit().await;
        }
        let tried = match self.query(&tables, described).await? {
            Ok(tried) if tried.found.is_doubtful => {
                return Ok(Ended::because(format!("No query fitted the table. {}", tried.notes())));
            }
            Ok(tried) => tried,
            Err(fault) => return Ok(Ended::because(format!("No query fitted the table: {fault}"))),
        };
        let notes: Vec<_> = tried.notes().lines().filter(|line| line.starts_with('[')).map(str::to_owned).collect();
        let Tried { found, output } = tried;
        self.enter(Role::Query, json!({"paths": tables, "sql": found.sql}), output)?;
        match &self.part.destination {
            Some(path) if !is_blank(&found) => self.save(Some(&tables), &found, path).await,
            Some(_) => Ok(Ended::because("Nothing was found that matches, so no file was made.")),
            None => {
                Ok(Ended::Done([self.told(&found).await?].into_iter().chain(notes).collect::<Vec<_>>().join("\n\n")))
            }
        }
    }

    /// A change to one of a few rows that are alike is not made to all of them on a guess. The error is the question.
    async fn rows_without_doubt(&self, path: &str, sql: &str) -> Result<Result<(), Ended>, Halt> {
        let mut words = sql.split_whitespace().skip_while(|word| ["UPDATE", "DELETE", "FROM"].contains(word));
        let (Some(table), Some((_, condition))) =
            (words.next().filter(|_| !sql.contains("SELECT")), sql.rsplit_once(" WHERE "))
        else {
            return Ok(Ok(()));
        };
        let Ok(tried) = self.try_out(&[path.to_owned()], &format!("SELECT * FROM {table} WHERE {condition}")).await?
        else {
            return Ok(Ok(()));
        };
        let rows: Vec<_> = tried.found.values.iter().map(|row| clip(&line(row), 200).to_owned()).collect();
        let is_listed = condition.contains(" IN ") || condition.contains(" OR ");
        let is_clear =
            is_listed || !(2..=MAX_RIVAL_ROWS).contains(&rows.len()) || matches!(self.which(&rows).await?, Meant::All);
        Ok(if is_clear { Ok(()) } else { Err(asking(&rows)) })
    }

    pub(super) async fn edit(&mut self) -> Outcome {
        let named = self.all.iter().map(|file| file.path.clone()).collect();
        let chosen = match self.without_doubt(named).await? {
            Ok(chosen) => chosen,
            Err(question) => return Ok(question),
        };
        let is_editable = |path: &String| {
            self.all.iter().any(|file| file.path == *path && EDITABLE.contains(&file.extension.as_str()))
        };
        let ([path], true) = (&chosen[..], chosen.iter().all(is_editable)) else { return Ok(Ended::Free) };
        let Some(mut described) = self.described(&chosen).await? else { return Ok(Ended::Free) };
        described += &self
            .request
            .source
            .passages
            .iter()
            .filter(|it| it.path == *path)
            .map(|it| format!("\nFrom the file:\n{}", it.text))
            .collect::<String>();
        let mut question = Topic::Update.request(self.cx, &self.with_history(&described), self.words());
        question.response_pattern = Some(CHANGE.to_owned());
        let mut fault = String::new();
        for _ in 0..TRIES {
            let sql = reply_to(self.cx, question.clone()).await?;
            if let Err(question) = self.rows_without_doubt(path, &sql).await? {
                return Ok(question);
            }
            let report = self.call(Role::Update, json!({"path": path, "sql": sql})).await?;
            if !matches!(report.failure, Some(Failure::Tool { .. })) {
                return Ok(changed(report));
            }
            fault = report.text;
            let again = format!("{}\nWrite the statement again, corrected.", clip(&fault, MAX_COMPLAINT_BYTES));
            question.messages.extend([Message::assistant(sql), Message::user(again)]);
        }
        Ok(Ended::because(fault))
    }
}
