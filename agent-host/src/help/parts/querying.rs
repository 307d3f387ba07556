//! Questions on tables. The model writes a query in several ways, code runs them all, and the result that they agree on counts.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate};
use fs_server::Query;
use futures::future::try_join_all;
use llm_backend::{Message, Request};
use mcp_core::extension::Role;
use plumbing::text::clip;
use serde_json::json;
use tables::Figure;

use super::grammar::Grammar;
use super::job::{Ended, File, Job, Outcome};
use super::names::{base_name, is_a_table};
use super::schema::{Mention, Tables};
use super::telling::{cell, is_blank};
use super::voting::{ROUNDS, Winner, winner};
use crate::context::tags;
use crate::help::questions::{COMMON_STEMS, THOUGHT, Topic, reply_to};
use crate::tools::files::each::plan::stem;
use crate::tools::files::{Halt, each};
use crate::tools::output::Output;
use crate::tools::search::stems;

const MAX_COMPLAINT_BYTES: usize = 500;
const MAX_SQL_TOKENS: u32 = 250;
const MAX_FURTHER_TABLES: usize = 2;
const MAX_DIFFERENCES: u64 = 60;

/// A query that has run.
pub(super) struct Tried {
    pub found: Query,
    pub output: Output,
    /// Whether no other query gave the same.
    pub is_unconfirmed: bool,
}

/// Whether `OR` and `AND` stand side by side with no parentheses, which is seldom meant as SQL reads it.
fn mixes_or_with_and(sql: &str) -> bool {
    let (mut depth, mut top) = (0, String::new());
    for letter in sql.split('\'').step_by(2).flat_map(str::chars) {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        top.extend((depth == 0).then_some(letter));
    }
    top.contains(" OR ") && top.matches(" AND ").count() > top.matches(" BETWEEN ").count()
}

/// A model takes "in June" to be of this year, also where the rows in `description` all are from an earlier one.
fn today(description: &str, today: NaiveDate) -> String {
    let latest = Figure::Date.all_in(description).filter_map(|date| date.parse::<NaiveDate>().ok()).max();
    let year = latest.map(|date| date.year()).filter(|year| *year < today.year());
    format!(
        "Today is {today}.{}",
        year.map_or(String::new(), |year| format!(" A month or a day with no year is in {year}."))
    )
}

/// Whether it selects one thing twice, under two names.
fn repeats_a_term(sql: &str) -> bool {
    let selected = sql.trim_start_matches("SELECT ").split(" FROM ").next().unwrap_or_default();
    let mut seen = BTreeSet::new();
    let mut named = selected.split(", ").filter_map(|term| Some(term.rsplit_once(" AS ")?.0));
    named.any(|term| term.matches('(').count() == term.matches(')').count() && !seen.insert(term))
}

impl Tried {
    /// Why it cannot be what was meant.
    fn complaint(&self, mentions: &[Mention]) -> Option<String> {
        let shown = format!("{} {}", self.found.sql, self.output.text).to_lowercase();
        let is_ignored = mentions.iter().all(|mention| !shown.contains(&mention.name));
        match &self.found {
            found if found.is_doubtful => Some(self.notes().join(" ")),
            found if is_blank(found) || found.matched == Some(0) => {
                Some("No row matched. If you looked for what one table lacks, try it the other way round.".to_owned())
            }
            found if repeats_a_term(&found.sql) => Some(
                "Two of its columns are the same. To count only some rows, use COUNT(*) FILTER (WHERE condition)."
                    .to_owned(),
            ),
            found if mixes_or_with_and(&found.sql) => Some("Put the terms that OR joins into parentheses.".to_owned()),
            _ => mentions.first().filter(|_| is_ignored).map(|it| format!("The request is about {}.", it.condition)),
        }
    }

    /// A column that `words` name and that it leaves out may not be needed, but is worth a second try.
    fn unused_column(&self, tables: &Tables, words: &str) -> Option<String> {
        let (said, used) = (stems(words), stems(&self.found.sql));
        let is_left_out = |name: &&String| {
            stems(name).iter().any(|word| word.len() > 3 && said.contains(word) && !used.contains(word))
        };
        let name = tables.columns().find(is_left_out).filter(|_| !self.found.sql.contains("SELECT *"))?;
        Some(format!("The request also speaks of the column {}.", tables::identifier(name)))
    }

    /// Whether it has the rows of `other`, perhaps with further columns. Money that went out is written with either sign.
    fn covers(&self, other: &Self) -> bool {
        self.covers_by(other, |text| text.trim_start_matches('-').to_owned())
    }

    fn covers_by(&self, other: &Self, key: fn(String) -> String) -> bool {
        let rows = |tried: &Self| -> Vec<BTreeSet<_>> {
            tried.found.values.iter().take(200).map(|row| row.iter().map(cell).map(key).collect()).collect()
        };
        let (own, others) = (rows(self), rows(other));
        self.found.rows == other.found.rows && others.iter().all(|row| own.iter().any(|mine| row.is_subset(mine)))
    }

    /// What the server has said besides the rows and their count.
    pub fn notes(&self) -> Vec<&str> {
        self.output.text.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')).collect()
    }
}

impl Job<'_> {
    /// The inner error is what is wrong with `sql`.
    pub(super) async fn try_out(&self, tables: &Tables, sql: String) -> Result<Result<Tried, String>, Halt> {
        let tried = match &tables.gathered {
            Some(catalog) => each::query(self.files, catalog.clone(), sql.clone()).await.map(|(rows, outcome)| {
                let notes = outcome.notes.iter().map(|note| format!("[{note}]\n")).collect::<String>();
                (each::as_data(sql, rows, &outcome), Output::text(notes))
            }),
            None => (self.files.peek(Role::Query, json!({"paths": tables.paths, "sql": sql, "data": true})).await)
                .map(|output| (output.details.query.clone().unwrap_or_default(), output)),
        };
        match tried {
            Ok((found, output)) => Ok(Ok(Tried { found, output, is_unconfirmed: false })),
            Err(Halt::Refused(refusal)) => Ok(Err(refusal.text)),
            Err(failure) => Err(failure),
        }
    }

    /// The same question in ways that lead to different mistakes: in the user's words and the model's, with a thought and without.
    /// `pattern` is told whether there is a thought.
    pub(super) fn framings(
        &self,
        topic: Topic,
        tables: &Tables,
        pattern: fn(&Grammar, bool) -> String,
    ) -> Vec<Request> {
        let grammar = Grammar::new(tables, self.cx.profile.has_sql_grammar);
        let today = today(&tables.description, chrono::Local::now().date_naive());
        let mut given = self.with_history(&format!("{}\n{today}", tables.plainly(&tables.description)));
        let last = self.request.last_query.as_ref().filter(|_| topic == Topic::Query);
        given.extend(last.map(|sql| format!("Its query: {}", tables.plainly(sql))));
        let framing = |(words, thinks): (&str, bool)| {
            let mut request = topic.framed(self.cx, &given, words, thinks);
            request.response_pattern = Some(pattern(&grammar, thinks));
            request.max_tokens = Some(MAX_SQL_TOKENS);
            request
        };
        let all = [(self.own_words(), true), (self.own_words(), false), (self.words(), true)];
        let mut requests: Vec<_> =
            all.into_iter().take(if self.cx.profile.draws_candidates { all.len() } else { 1 }).map(framing).collect();
        if let [first, _, last] = &mut requests[..]
            && first == last
        {
            (last.sampling.temperature, last.sampling.seed) = (Some(0.7), Some(1));
        }
        requests
    }

    /// A name that the model has left out of its own words for the part, as the user's may be, is not to pick the rows.
    fn needless_name(&self, tried: &Tried) -> Option<String> {
        let mut values = tried.found.sql.split('\'').skip(1).step_by(2).map(|value| value.trim_matches('%'));
        let (meant, said) = (self.words().to_lowercase(), self.request.words);
        // In a translation, hardly any word is left as it was.
        let own = stems(&meant);
        (own.intersection(&stems(said)).count() * 2 > own.len()).then_some(())?;
        let is_beside_the_point = |value: &&str| {
            value.starts_with(char::is_uppercase) && said.contains(value) && !meant.contains(&value.to_lowercase())
        };
        values
            .find(is_beside_the_point)
            .map(|name| format!("The request is about all rows, and not only those of {name}."))
    }

    /// For a query that matches rows and gives nothing, the columns that it should not have used.
    async fn empty_columns(&self, tables: &Tables, Tried { found, .. }: &Tried) -> Result<Option<String>, Halt> {
        let is_void = is_blank(found) && found.rows > 0 && found.matched > Some(0);
        let Some((selected, rest)) = found.sql.split_once(" FROM ").filter(|_| is_void) else { return Ok(None) };
        let Ok(rows) = self.try_out(tables, format!("SELECT * FROM {rest}")).await? else { return Ok(None) };
        let is_empty = |at: usize| rows.found.values.iter().all(|row| row[at].is_null());
        let names = rows.found.names.iter().enumerate().filter(|(at, _)| is_empty(*at));
        let names: Vec<_> =
            names.map(|(_, name)| tables::identifier(name)).filter(|name| selected.contains(name)).collect();
        Ok((!names.is_empty())
            .then(|| format!("Those are the right rows, but {} is empty in them. Do not use it.", names.join(" and "))))
    }

    /// The query for this part. A fault, or a result that cannot be meant, goes back to the model.
    pub(super) async fn query(&self, tables: &Tables) -> Result<Result<Tried, String>, Halt> {
        self.cx.reporter.progress("writing a query");
        let mut questions = self.framings(Topic::Query, tables, |grammar, thinks| {
            format!("{}{}", if thinks { THOUGHT } else { "" }, grammar.query())
        });
        let (mut sound, mut empty, mut fault) = (Vec::<Tried>::new(), Vec::new(), String::new());
        // Those that were sent back on a mere suspicion.
        let mut suspect = Vec::new();
        for round in 1..=ROUNDS {
            let replies = try_join_all(questions.iter().map(|question| reply_to(self.cx, question.clone()))).await?;
            for (question, reply) in questions.iter_mut().zip(replies) {
                let complaint = match self.try_out(tables, tables.statement(&reply)).await? {
                    Err(why) => Some(why),
                    Ok(tried) => {
                        let slip = || tried.unused_column(tables, self.words()).or_else(|| self.needless_name(&tried));
                        let fault =
                            self.empty_columns(tables, &tried).await?.or_else(|| tried.complaint(&tables.mentions));
                        let filter =
                            if round < ROUNDS { self.faulty_filter(tables, &tried.found.sql).await? } else { None };
                        let slip = filter.or_else(|| (round == 1).then(slip).flatten());
                        let slip = self.lasting_doubt(tables, &tried.found.sql).await?.or(slip);
                        match (&fault, &slip) {
                            (None, None) => sound.push(tried),
                            (None, Some(_)) => suspect.push(tried),
                            _ => empty.extend((is_blank(&tried.found) && !tried.found.is_doubtful).then_some(tried)),
                        }
                        fault.or(slip)
                    }
                };
                if let Some(complaint) = complaint {
                    let again = format!(
                        "{}\nWrite it again, in another way.",
                        clip(&tables.plainly(&complaint), MAX_COMPLAINT_BYTES)
                    );
                    question.messages.extend([Message::assistant(reply), Message::user(again)]);
                    fault = complaint;
                }
                (question.sampling.temperature, question.sampling.seed) = (Some(0.7), Some(round + 1));
            }
            if round == ROUNDS {
                sound.append(&mut suspect);
            }
            if let Some(Winner { index, is_unconfirmed, .. }) = winner(&sound, Tried::covers, questions.len(), round) {
                // Of those that agree, the sign that most have counts.
                let votes = |at: &usize| sound.iter().filter(|other| sound[*at].covers_by(other, |text| text)).count();
                let alike = (0..sound.len()).rev().filter(|at| sound[*at].covers(&sound[index]));
                let index = alike.max_by_key(votes).unwrap_or(index);
                let is_unconfirmed =
                    is_unconfirmed || self.lasting_doubt(tables, &sound[index].found.sql).await?.is_some();
                return Ok(Ok(Tried { is_unconfirmed, ..sound.swap_remove(index) }));
            } else if sound.is_empty() && round > 1 && empty.len() >= questions.len().min(2) {
                break;
            }
        }
        Ok(empty.into_iter().next().ok_or(fault))
    }

    /// The tables that the part names, unless it is rather about its other files.
    fn named_tables(&self) -> Vec<String> {
        let (tables, others): (Vec<_>, Vec<_>) = self.all.iter().partition(|file| is_a_table(&file.path));
        let is_a_listing = |file: &File| {
            file.extension.parse::<u16>().is_ok()
                || file.extension == "txt" && file.bytes as usize > self.cx.piece_bytes()
        };
        let chosen = match (&tables[..], &others[..]) {
            ([], [only]) if is_a_listing(only) => others,
            _ if self.sample.iter().any(|path| !is_a_table(path))
                && !self.sample.iter().any(|path| is_a_table(path)) =>
            {
                Vec::new()
            }
            _ if others.len() > tables.len() && !self.paths.iter().any(|path| path == "." || is_a_table(path)) => {
                Vec::new()
            }
            _ => tables,
        };
        chosen.into_iter().map(|file| file.path.clone()).collect()
    }

    /// The query for this part, and its tables. If those give nothing, the folder's few others are taken in too.
    async fn query_widely(&self, mut tables: Tables) -> Result<(Tables, Result<Tried, String>), Halt> {
        self.link(&mut tables).await?;
        self.add_keys(&mut tables).await?;
        // A rate or a list of exceptions is often in a note beside the table.
        let notes = self.request.source.passages.iter().filter(|it| it.is_whole && !is_a_table(&it.path));
        tables.description.extend(notes.take(1).map(|note| format!("\n{}", tags::passage(note, "").trim_end())));
        let tried = self.query(&tables).await?;
        if tried.as_ref().is_ok_and(|tried| !is_blank(&tried.found)) {
            return Ok((tables, tried));
        }
        let mut all: Vec<_> = self.request.names().into_iter().filter(|name| is_a_table(name)).collect();
        all.retain(|path| !tables.paths.contains(path));
        if (1..=MAX_FURTHER_TABLES).contains(&all.len())
            && let Some(wider) = self.tables_in([all, tables.paths.clone()].concat()).await?
            && let Ok(other) = self.query(&wider).await?
        {
            return Ok((wider, Ok(other)));
        }
        Ok((tables, tried))
    }

    /// Of two tables with the same columns, the rows that only one has, if those are few. Others take a query of the model's.
    pub(super) async fn compare_tables(&mut self) -> Outcome {
        let Some(tables) = self.tables_in(self.named_tables()).await? else { return Ok(Ended::Free) };
        let own: Vec<_> =
            tables.columns().filter(|name| *name != "file").map(|name| tables::identifier(name)).collect();
        let sql = format!(
            "SELECT {0}, file FROM t GROUP BY {0} HAVING COUNT(DISTINCT file) = 1 ORDER BY 1, file",
            own.join(", ")
        );
        match self.try_out(&tables, sql).await? {
            Ok(Tried { found, output, .. }) if (1..=MAX_DIFFERENCES).contains(&found.rows) => {
                self.enter(Role::Query, json!({"paths": tables.paths, "sql": found.sql}), output)?;
                Ok(Ended::Done(format!(
                    "These rows are in only one of the files:\n\n{}",
                    super::telling::listed(&found)
                )))
            }
            _ => self.calculate().await,
        }
    }

    pub(super) async fn calculate(&mut self) -> Outcome {
        let mut paths = self.named_tables();
        // A short text seldom has a result, and more often what a table's rows are multiplied by.
        if paths.is_empty() && matches!(&self.all[..], [only] if !self.request.spells(&only.path)) {
            paths.extend(self.request.matching().find(|path| is_a_table(path)).cloned());
        }
        // A table that the user speaks of is needed, also if the model's own words have lost it.
        let said = &stems(self.own_words()) - &COMMON_STEMS;
        let is_spoken_of = |path: &&String| {
            let own = &stems(stem(base_name(path))) - &COMMON_STEMS;
            is_a_table(path) && !paths.contains(path) && !own.is_empty() && own.is_subset(&said)
        };
        let further: Vec<_> =
            self.request.names().iter().filter(is_spoken_of).take(MAX_FURTHER_TABLES).cloned().collect();
        paths.extend(further.into_iter().filter(|_| self.destination.is_none() && self.names_each_file()));
        let mut tables = if paths.is_empty() { None } else { self.tables_in(paths).await? };
        // A text whose lines happen to have commas, as a chat's do, has no headings.
        tables.take_if(|it| !is_a_table(&it.paths[0]) && it.columns().take(2).eq(["A", "B"]));
        let Some(tables) = tables else {
            return match &self.destination {
                _ if self.all.len() > 1 => self.collect().await,
                Some(_) => self.write().await,
                None => self.look_in_text().await,
            };
        };
        let (tables, tried) = self.query_widely(tables).await?;
        let tried = tried.map_err(|fault| Halt::because(format!("No query fitted the table. {fault}")))?;
        let notes = tried.notes().into_iter().map(str::to_owned).collect();
        let Tried { found, output, is_unconfirmed } = tried;
        self.enter(Role::Query, json!({"paths": tables.paths, "sql": found.sql}), output)?;
        let ended = match self.destination.clone() {
            Some(path) if !is_blank(&found) => self.save(Some(&tables.paths), &found, &path).await?,
            Some(_) => Ended::because("Nothing was found that matches, so no file was made."),
            None => self.ended_with(&found, notes).await?,
        };
        Ok(ended.unless_unconfirmed(is_unconfirmed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_count_cannot_answer_two_questions() {
        assert!(repeats_a_term("SELECT COUNT(*) AS everyone, COUNT(*) AS late FROM t WHERE late"));
        assert!(!repeats_a_term("SELECT ROUND(a, 2) AS a, ROUND(b, 2) AS b FROM t"));
    }

    #[test]
    fn a_month_of_an_old_table_is_of_its_year() {
        let told = |year| today("Day: from 2024-12-30 to 2025-06-30", NaiveDate::from_ymd_opt(year, 8, 1).unwrap());
        assert_eq!(told(2025), "Today is 2025-08-01.");
        assert_eq!(told(2027), "Today is 2027-08-01. A month or a day with no year is in 2025.");
    }

    #[test]
    fn or_beside_and_needs_parentheses() {
        assert!(mixes_or_with_and("WHERE a = 1 OR a = 2 AND b = 3"));
        assert!(!mixes_or_with_and("WHERE (a = 1 OR a = 2) AND b = ' OR '"));
        assert!(!mixes_or_with_and("WHERE a BETWEEN 1 AND 2 OR a = 5"));
    }
}
