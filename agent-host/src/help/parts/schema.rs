//! The tables that a statement is for, and where the request's names are in them.

use std::sync::Arc;

use mcp_core::extension::Role;
use plumbing::text::clip;
use serde_json::json;
use tables::identifier;

use super::job::Job;
use super::split::Work;
use crate::Failure;
use crate::tools::files::Halt;
use crate::tools::output::Output;

const MAX_DESCRIPTION_BYTES: usize = 3000;
const MAX_PLAIN_WORDS: usize = 5;
const MAX_SPELLINGS: usize = 30;
const MAX_NAMES: usize = 4;
const MIN_NAME_LETTERS: usize = 3;
const SEARCHED_TABLES: usize = 4;
const SEARCHED_COLUMNS: usize = 40;

pub(super) struct Outline {
    pub name: String,
    pub columns: Vec<String>,
}

/// A name in the request that some of a table's rows have.
pub(super) struct Mention {
    pub name: String,
    /// What picks those rows.
    pub condition: String,
    /// The request spells out none of the values that have it.
    pub is_partial: bool,
}

#[derive(Default)]
pub(super) struct Tables {
    pub paths: Vec<String>,
    /// If they are not the files' own, but answers from each file.
    pub gathered: Option<Arc<tables::Catalog>>,
    pub description: String,
    pub outlines: Vec<Outline>,
    pub mentions: Vec<Mention>,
}

impl Tables {
    pub fn with_columns(name: &str, columns: &[impl ToString]) -> Self {
        let columns = columns.iter().map(ToString::to_string).collect();
        Self { outlines: vec![Outline { name: name.to_owned(), columns }], ..Self::default() }
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.outlines.iter().flat_map(|outline| &outline.columns)
    }

    pub fn headings(&self) -> String {
        self.columns().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    /// The statement in a reply, with quotes around the columns that need them.
    pub fn statement(&self, reply: &str) -> String {
        let start = ["SELECT ", "WITH ", "UPDATE ", "INSERT ", "DELETE ", "ALTER "]
            .iter()
            .filter_map(|word| reply.find(word))
            .min();
        let sql = reply[start.unwrap_or(0)..]
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .trim()
            .trim_end_matches(';')
            .replace('\n', " ");
        // Text in single quotes is a value. Outside of it, a column may have its plain name, or its own with no quotes.
        let mut forms: Vec<_> =
            self.columns().flat_map(|name| [(self.plain(name), name), (name.clone(), name)]).collect();
        forms.retain(|(form, name)| identifier(name) != **name && (form != *name || name.contains(' ')));
        forms.sort_by_key(|(form, _)| std::cmp::Reverse(form.len()));
        forms.into_iter().fold(sql, |sql, (form, name)| {
            let written = |stretch: &str| match stretch.chars().next() {
                Some('"') if stretch == format!("\"{form}\"") => identifier(name),
                Some('"' | '\'') => stretch.to_owned(),
                _ => with_word_replaced(stretch, &form, &identifier(name)),
            };
            stretches(&sql).map(written).collect()
        })
    }

    /// A column's name in a form that needs no quotes, since a small model forgets those or guesses this form anyway.
    pub fn plain(&self, name: &str) -> String {
        let simplified = |name: &str| {
            let words: Vec<_> =
                name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let joined = words[..words.len().min(MAX_PLAIN_WORDS)].join("_");
            if identifier(&joined) == joined { joined } else { format!("Col_{joined}") }
        };
        let (quoted, own) = (identifier(name), simplified(name));
        let is_shared = self.columns().any(|other| other != name && simplified(other).eq_ignore_ascii_case(&own));
        if quoted == name || is_shared { quoted } else { own }
    }

    /// `text`, which a server has written of these tables, with the columns' plain names.
    pub fn plainly(&self, text: &str) -> String {
        let odd = self.columns().filter(|name| identifier(name) != **name);
        odd.fold(text.to_owned(), |text, name| text.replace(&identifier(name), &self.plain(name)))
    }
}

/// Each text in quotes of either kind, with those, and what is between them.
fn stretches(mut sql: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match sql.chars().next()? {
            quote @ ('"' | '\'') => sql[1..].find(quote).map(|at| at + 2),
            _ => sql.find(['"', '\'']),
        };
        let stretch;
        (stretch, sql) = sql.split_at(end.unwrap_or(sql.len()));
        Some(stretch)
    })
}

fn with_word_replaced(text: &str, old: &str, new: &str) -> String {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut changed, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        if !text[..at].ends_with(is_in_a_word) && !text[at + old.len()..].starts_with(is_in_a_word) {
            changed.extend([&text[done..at], new]);
            done = at + old.len();
        }
    }
    changed + &text[done..]
}

impl Job<'_> {
    /// `None` if the files have no table.
    pub(super) async fn tables_in(&self, paths: Vec<String>) -> Result<Option<Tables>, Halt> {
        let Output { text, details, .. } =
            match self.files.peek(Role::Query, json!({"paths": paths, "data": true})).await {
                Ok(output) => output,
                Err(Halt::Refused(refusal)) if refusal.failure != Some(Failure::Forbidden) => return Ok(None),
                Err(halt) => return Err(halt),
            };
        let outlines = details.query.into_iter().flat_map(|query| query.tables);
        let outlines = outlines.map(|table| Outline { name: table.name, columns: table.columns }).collect();
        let description = clip(&text, MAX_DESCRIPTION_BYTES).trim_end().to_owned();
        Ok(Some(Tables { paths, description, outlines, ..Tables::default() }))
    }

    /// The user's words that the model has repeated with a capital, unless they name a file or a column.
    fn proper_names(&self, tables: &Tables) -> Vec<&str> {
        let said = self.request.words.to_lowercase();
        let others =
            tables.columns().chain(&tables.paths).chain(self.destination.iter().filter(|_| self.work != Work::Fill));
        let others: Vec<_> = others.map(|other| other.to_lowercase()).collect();
        let is_a_name = |word: &&str| {
            let lower = word.to_lowercase();
            word.starts_with(char::is_uppercase)
                && word.chars().count() >= MIN_NAME_LETTERS
                && said.contains(&lower)
                && others.iter().all(|other| !other.contains(&lower))
        };
        self.words().split(|letter: char| !letter.is_alphanumeric()).skip(1).filter(is_a_name).take(MAX_NAMES).collect()
    }

    /// Looks the request's names up. A model cannot tell which column has one that the description does not list.
    pub(super) async fn link(&self, tables: &mut Tables) -> Result<(), Halt> {
        let mut mentions = Vec::new();
        for name in self.proper_names(tables) {
            for outline in tables.outlines.iter().take(SEARCHED_TABLES) {
                let columns: Vec<_> =
                    outline.columns.iter().take(SEARCHED_COLUMNS).map(|own| identifier(own)).collect();
                let counts: String =
                    columns.iter().map(|column| format!(r"SUM({column} REGEXP '\b{name}\b'), ")).collect();
                let sql = format!("SELECT {counts}COUNT(*) FROM {}", identifier(&outline.name));
                let counts =
                    self.try_out(tables, sql).await?.map(|tried| tried.found.values.concat()).unwrap_or_default();
                let counts: Vec<_> = counts.iter().map(|count| count.as_f64().unwrap_or(0.0) as u64).collect();
                let Some((all, counts)) = counts.split_last() else { continue };
                let best =
                    columns.iter().zip(counts).filter(|(_, count)| (1..*all).contains(*count)).max_by_key(|it| it.1);
                let Some((column, _)) = best else { continue };
                let condition = format!("{column} LIKE '%{name}%'");
                let sql = format!(
                    "SELECT DISTINCT {column} FROM {} WHERE {condition} LIMIT {MAX_SPELLINGS}",
                    identifier(&outline.name)
                );
                let values =
                    self.try_out(tables, sql).await?.map(|tried| tried.found.values.concat()).unwrap_or_default();
                let said = format!("{} {}", self.request.words, self.words()).to_lowercase();
                let is_partial =
                    values.iter().filter_map(|it| it.as_str()).all(|it| !said.contains(&it.to_lowercase()));
                mentions.push(Mention { name: name.to_lowercase(), condition, is_partial });
            }
        }
        let listed = tables.description.to_lowercase();
        for Mention { condition, .. } in mentions.iter().filter(|it| !listed.contains(&it.name) || it.is_partial) {
            tables.description += &format!("\nSome rows have {condition}.");
        }
        tables.mentions = mentions;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_with_a_space_gets_its_quotes() {
        let tables = Tables::with_columns("t", &["Unit price"]);
        let sql = tables.statement("Rows: all.\nSELECT Unit price, \"Unit price\" FROM t WHERE a = 'Unit price';");
        assert_eq!(sql, "SELECT \"Unit price\", \"Unit price\" FROM t WHERE a = 'Unit price'");
    }

    #[test]
    fn an_apostrophe_in_a_column_opens_no_text() {
        let tables = Tables::with_columns("t", &["Owner's name", "Unit price"]);
        let sql = tables.statement("SELECT Owner_s_name, Unit_price FROM t");
        assert_eq!(sql, r#"SELECT "Owner's name", "Unit price" FROM t"#);
    }

    #[test]
    fn a_plain_name_stands_for_its_column() {
        let tables = Tables::with_columns("t", &["Paid in", "Paid in (all)", "In", "a b", "a-b"]);
        assert_eq!(tables.plainly(r#""Paid in", "In", "a b""#), r#"Paid_in, Col_In, "a b""#);
        let sql = tables.statement(r#"SELECT Paid_in_all, "Paid_in", Col_In FROM t WHERE x IN ('Paid_in')"#);
        assert_eq!(sql, r#"SELECT "Paid in (all)", "Paid in", "In" FROM t WHERE x IN ('Paid_in')"#);
    }
}
