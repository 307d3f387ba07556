//! Changes to a table. The model writes a statement in several ways, and the change that they agree on is made.

use futures::future::try_join_all;
use llm_backend::Message;
use mcp_core::extension::Role;
use plumbing::text::clip;
use serde_json::json;
use tables::Figure;

use super::doubt::{Meant, asking, would_guess};
use super::grammar::{Grammar, IMPOSSIBLE};
use super::job::{Ended, Job, Outcome, changed};
use super::schema::Tables;
use super::telling::line;
use super::voting::{ROUNDS, Winner, winner};
use crate::evidence::{Claim, Known};
use crate::help::questions::{Topic, reply_to};
use crate::tools::files::Halt;

const EDITABLE: [&str; 4] = ["csv", "tsv", "xlsx", "xlsm"];
const MAX_RIVAL_ROWS: usize = 6;
const IN_DOUBT: &str =
    "My tries at this change did not agree, so nothing was changed. What exactly is to change, and to what?";
const BEYOND_SQL: &str =
    "In a table I can change values, add or remove rows and columns, and sort. Nothing was changed.";

/// Whether a row of a change's diff has fewer dates than before, and no fewer numbers.
fn spoils_dates(effect: &str) -> bool {
    let dates = |row: &str| Figure::Date.all_in(row).filter(|date| !Figure::Date.meanings(date).is_empty()).count();
    let numbers = |row: &str| row.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty()).count();
    effect.lines().zip(effect.lines().skip(1)).any(|(old, new)| {
        old.starts_with("-|") && new.starts_with("+|") && dates(new) < dates(old) && numbers(new) >= numbers(old)
    })
}

impl Job<'_> {
    /// A change to one of several rows that are alike is not made on a guess. The error is the question.
    async fn rows_without_doubt(&self, tables: &Tables, sql: &str) -> Result<Result<(), Ended>, Halt> {
        let table =
            sql.strip_prefix("UPDATE ").or(sql.strip_prefix("DELETE FROM ")).and_then(|rest| rest.split(' ').next());
        let (Some(table), Some((_, condition))) =
            (table.filter(|_| !sql.contains("SELECT")), sql.rsplit_once(" WHERE "))
        else {
            return Ok(Ok(()));
        };
        // A model may also fill in, from the table, what the user has left open.
        let said = self.request.words.to_lowercase();
        let as_said = |(index, part): (usize, &str)| {
            let words: Vec<_> =
                part.trim_matches('%').split(' ').filter(|word| said.contains(&word.to_lowercase())).collect();
            if index % 2 == 1 && !words.is_empty() { format!("%{}%", words.join("%")) } else { part.to_owned() }
        };
        let loose =
            condition.split('\'').enumerate().map(as_said).collect::<Vec<_>>().join("'").replace("= '%", "LIKE '%");
        let Ok(tried) = self.try_out(tables, format!("SELECT * FROM {table} WHERE {loose}")).await? else {
            return Ok(Ok(()));
        };
        let rows: Vec<_> =
            tried.found.values.iter().take(MAX_RIVAL_ROWS).map(|row| clip(&line(row), 200).to_owned()).collect();
        let is_listed = condition.contains(" IN ") || condition.contains(" OR ") || !condition.contains('\'');
        if is_listed || rows.len() < 2 {
            return Ok(Ok(()));
        }
        Ok(if matches!(self.which(&rows).await?, Meant::All) { Ok(()) } else { Err(asking(&rows)) })
    }

    /// The statement whose change most have, and whether that is in doubt. It is one that fails if none makes any change.
    async fn statement(&self, tables: &Tables) -> Result<(String, bool), Halt> {
        let mut questions = self.framings(Topic::Update, tables, Grammar::change);
        let (mut sound, mut failing) = (Vec::<(String, String)>::new(), String::new());
        for round in 1..=ROUNDS {
            let replies = try_join_all(questions.iter().map(|question| reply_to(self.cx, question.clone()))).await?;
            for (question, reply) in questions.iter_mut().zip(replies) {
                let sql = tables.statement(&reply);
                if reply.trim_end_matches(';').lines().last() == Some(IMPOSSIBLE) {
                    sound.push((String::new(), String::new()));
                    continue;
                }
                match self.files.effect(Role::Update, json!({"path": tables.paths[0], "sql": sql})).await? {
                    Some(effect) if spoils_dates(&effect) => {
                        let again = "That turns dates into something that is no date. Write it again, in another way.";
                        question.messages.extend([Message::assistant(reply), Message::user(again)]);
                    }
                    Some(effect) => sound.push((sql, effect.to_lowercase())),
                    None => {
                        let again = "That fails, or changes nothing. Write it again, in another way.";
                        question.messages.extend([Message::assistant(reply), Message::user(again)]);
                        failing = sql;
                    }
                }
                (question.sampling.temperature, question.sampling.seed) = (Some(0.7), Some(round + 1));
            }
            match winner(&sound, |a, b| a.1 == b.1, questions.len(), round) {
                Some(Winner { has_majority: false, .. }) => return Err(Halt::because(IN_DOUBT)),
                Some(Winner { index, .. }) if sound[index].0.is_empty() => return Err(Halt::because(BEYOND_SQL)),
                Some(Winner { index, is_unconfirmed, .. }) => return Ok((sound.swap_remove(index).0, is_unconfirmed)),
                None => {}
            }
        }
        if failing.is_empty() { Err(Halt::because(IN_DOUBT)) } else { Ok((failing, false)) }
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
        // A short text that is named beside one table has what is to go into that.
        let (table, others): (Vec<_>, Vec<_>) = chosen.iter().cloned().partition(is_editable);
        let mut notes = self.files.texts(&others[..others.len().min(1)], self.cx.passage_bytes()).await?.0;
        notes.retain(|note| note.body.len() <= self.cx.passage_bytes());
        // A model names first the file that is to change, and may then run on through the others.
        let is_meant = others.len() <= notes.len() || table.first() == self.paths.first();
        if table.len() != 1 || !is_meant || !others.is_empty() && !self.names_each_file() {
            return self.edit_lines(chosen).await;
        }
        let Some(mut tables) = self.tables_in(table).await? else { return Ok(Ended::Free) };
        tables.description.extend(notes.iter().map(|note| format!("\n{}", note.whole().shown().trim_end())));
        let matching =
            self.request.source.passages.iter().filter(|passage| passage.path == tables.paths[0] && !passage.is_whole);
        tables
            .description
            .extend(matching.map(|passage| format!("\nRows that may be meant:\n{}", passage.text.trim_end())));
        tables.description += &self.whole_message();
        self.cx.reporter.progress("writing the change");
        let (sql, is_unconfirmed) = self.statement(&tables).await?;
        let known = Known::new([self.request.words, &self.request.earlier, &tables.description].into_iter());
        let texts = sql.split('\'').skip(1).step_by(2).filter(|text| text.contains(char::is_alphabetic));
        if texts.flat_map(|text| known.lacks(text)).any(|claim| matches!(claim, Claim::Number(_))) {
            return Ok(would_guess(&tables.paths));
        } else if let Err(question) = self.rows_without_doubt(&tables, &sql).await? {
            return Ok(question);
        }
        Ok(changed(self.call(Role::Update, json!({"path": tables.paths[0], "sql": sql})).await?)
            .unless_unconfirmed(is_unconfirmed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_may_be_changed_or_cleared_but_not_garbled() {
        let spoils = |new| spoils_dates(&format!("-| 2 | 2026-04-28 |\n+| 2 | {new} |"));
        assert_eq!(["2026-05-28", "", "2026", "2026-28-4"].map(spoils), [false, false, false, true]);
    }
}
