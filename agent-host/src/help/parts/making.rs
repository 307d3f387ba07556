//! New files. Only new words come from the model: what is there already goes from file to file.

use fs_server::Query;
use mcp_core::extension::Role;
use serde_json::json;

use super::Topic;
use super::examples::reply_to;
use super::job::{Ended, Job, Outcome, changed};
use super::telling::{line, listed};
use crate::evidence::Known;
use crate::tools::files::each::plan::{ending, stem};

const PROSE: [&str; 4] = [".txt", ".md", ".docx", ".pdf"];
const TABLES: [&str; 5] = [".csv", ".tsv", ".xlsx", ".json", ".jsonl"];
const MAX_WRITTEN_TOKENS: u32 = 1500;
/// Rows with more values are no lines of a list, but a table.
const LISTED_COLUMNS: usize = 2;

fn ends_in(path: &str, endings: &[&str]) -> bool {
    ending(path).is_some_and(|own| endings.contains(&own.to_lowercase().as_str()))
}

pub(super) fn is_for_a_table(path: &str) -> bool {
    ends_in(path, &TABLES)
}

impl Job<'_> {
    fn destination(&self) -> String {
        self.part.destination.clone().unwrap_or_default()
    }

    /// Saves a result. `tables` are those that it came from, if the server can run its query again.
    pub(super) async fn save(&mut self, tables: Option<&[String]>, found: &Query, path: &str) -> Outcome {
        let is_prose = ends_in(path, &PROSE) && !path.contains('{');
        let content = match (&found.values[..], tables) {
            ([_], _) if is_prose => self.told(found).await?,
            (rows, _)
                if is_prose
                    && (found.names.len() <= LISTED_COLUMNS || ends_in(path, &[".txt"]))
                    && rows.len() as u64 == found.rows =>
            {
                rows.iter().map(|row| line(row)).collect::<Vec<_>>().join(if ends_in(path, &[".txt"]) {
                    "\n"
                } else {
                    "\n\n"
                })
            }
            (_, Some(tables)) => {
                return Ok(changed(
                    self.call(Role::Save, json!({"paths": tables, "sql": found.sql, "destination": path})).await?,
                ));
            }
            (_, None) => listed(found),
        };
        let mut report = self.call(Role::Write, json!({"path": path, "content": format!("{content}\n")})).await?;
        report.text.extend((found.rows == 1 && report.failure.is_none()).then(|| format!("\n\n{content}")));
        Ok(changed(report))
    }

    pub(super) async fn write(&mut self) -> Outcome {
        let path = self.destination();
        if ending(&path).is_none() || self.list(std::slice::from_ref(&path)).await.is_ok() {
            return Ok(Ended::Free);
        }
        let passages = self.request.source.passages.iter().map(|passage| crate::context::tags::passage(passage, ""));
        let sources = if self.paths.is_empty() { passages.collect() } else { self.gist().await? };
        let form = if ends_in(&path, &[".csv", ".xlsx"]) { ", as CSV with a header" } else { "" };
        let given =
            self.with_history(format!("{}\n{sources}\nNew file: {path}{form}", self.request.background).trim_start());
        let mut question = Topic::Write.request(self.cx, &given, self.words());
        question.max_tokens = Some(MAX_WRITTEN_TOKENS);
        self.cx.reporter.progress(format!("writing {path}"));
        let content = reply_to(self.cx, question).await?;
        if content.is_empty() {
            return Ok(Ended::because("The model did not come to an end of the text, so no file was made."));
        } else if !self.paths.is_empty() {
            let unknown = Known::new([given.as_str(), self.request.words].into_iter()).lacks(&content);
            self.found
                .not_found
                .extend(unknown.iter().filter(|claim| claim.is_a_figure()).map(|claim| claim.text().to_owned()));
        }
        Ok(changed(self.call(Role::Write, json!({"path": path, "content": content + "\n"})).await?))
    }

    pub(super) async fn convert(&mut self) -> Outcome {
        let destination = self.destination();
        let are_tables = self.all.iter().all(|file| file.is_a_table());
        if is_for_a_table(&destination) && !are_tables
            || are_tables
                && self.all.len() > 1
                && ending(&destination).is_some()
                && !ends_in(&destination, &[".log", ".txt"])
        {
            return self.calculate().await;
        } else if ending(&destination).is_none() {
            return Ok(Ended::Free);
        } else if let ([only], true) = (&self.all[..], are_tables && !ends_in(&destination, &[".log", ".txt"])) {
            return Ok(changed(
                self.call(Role::Save, json!({"paths": [only.path], "destination": destination})).await?,
            ));
        }
        let paths = self.picked().await?;
        Ok(changed(self.call(Role::Join, json!({"paths": paths, "destination": destination})).await?))
    }

    pub(super) async fn fill(&mut self) -> Outcome {
        let (tables, forms): (Vec<_>, Vec<_>) = self.all.iter().cloned().partition(|file| file.is_a_table());
        let ([table], [] | [_]) = (&tables[..], &forms[..]) else { return Ok(Ended::Free) };
        let paths = vec![table.path.clone()];
        let Some(described) = self.described(&paths).await? else { return Ok(Ended::Free) };
        let mut arguments = json!({"paths": paths});
        let text = match forms.first() {
            Some(form) => {
                arguments["template"] = form.path.clone().into();
                self.files
                    .texts(std::slice::from_ref(&form.path), self.cx.piece_bytes())
                    .await?
                    .0
                    .pop()
                    .map(|text| text.body)
                    .unwrap_or_default()
            }
            None => {
                let given = self.with_history(&format!(
                    "{described}\nNew file: a template for one row, with each value as {{Column}}"
                ));
                let text = Topic::Write.ask(self.cx, &given, self.words(), None).await?;
                arguments["text"] = text.clone().into();
                text
            }
        };
        let destination = self.destination();
        let fields = tables::Template::names_in(&format!("{text} {destination}")).join(", ");
        let tried = match self
            .query(&paths, &format!("{described}\nThe query gives a row for each file, with these columns: {fields}"))
            .await?
        {
            Ok(tried) => tried,
            Err(fault) => return Ok(Ended::because(format!("No query fitted the table: {fault}"))),
        };
        (arguments["sql"], arguments["destination"]) = (tried.found.sql.into(), destination.into());
        Ok(changed(self.call(Role::Fill, arguments).await?))
    }

    pub(super) async fn zip(&mut self) -> Outcome {
        let (picked, given) = (self.picked().await?, self.destination());
        let paths = if picked.len() == self.all.len() { self.paths.clone() } else { picked };
        let destination = if ending(&given).is_some() { given } else { format!("{}.zip", given.trim_end_matches('/')) };
        Ok(changed(self.call(Role::Pack, json!({"paths": paths, "destination": destination})).await?))
    }

    pub(super) async fn unzip(&mut self) -> Outcome {
        let [archive] = &self.all[..] else { return Ok(Ended::Free) };
        let destination = self.part.destination.clone().unwrap_or_else(|| stem(&archive.path).to_owned());
        Ok(changed(self.call(Role::Unpack, json!({"path": archive.path, "destination": destination})).await?))
    }
}
