//! Holding the texts that a query picks its rows by against the request and the table.

use std::sync::LazyLock;

use regex::Regex;
use tables::identifier;

use super::job::Job;
use super::schema::Tables;
use super::selection::literal;
use crate::help::questions::COMMON_STEMS;
use crate::tools::files::Halt;
use crate::tools::search::stems;

const MAX_FILTERS: usize = 4;
const MIN_WORD_BYTES: usize = 4;

static FILTER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"("[^"]+"|\w+) (=|<>|!=|(?:NOT )?LIKE|(?:NOT )?IN) ?\(?'([^']+)'"#).ok());

/// Each column that `sql` compares with a text, how, and that text.
fn filters(sql: &str) -> impl Iterator<Item = [&str; 3]> {
    FILTER.iter().flat_map(move |filter| filter.captures_iter(sql)).map(|found| found.extract().1).take(MAX_FILTERS)
}

impl Job<'_> {
    /// What is likely to be wrong with one of the conditions of `sql`.
    pub(super) async fn faulty_filter(&self, tables: &Tables, sql: &str) -> Result<Option<String>, Halt> {
        let words = format!("{} {}", self.request.words, self.words());
        let said = &stems(&words) - &COMMON_STEMS;
        for [column, how, text] in filters(sql) {
            let has_it = |name: &String| identifier(name).eq_ignore_ascii_case(column);
            let Some(table) = tables.outlines.iter().find(|outline| outline.columns.iter().any(has_it)) else {
                continue;
            };
            let holds = async |test: String| {
                let tried = self.try_out(tables, format!("SELECT {test} FROM {}", identifier(&table.name))).await?;
                Ok::<_, Halt>(tried.is_ok_and(|tried| tried.found.values == [[1]]))
            };
            let is_said = |word: &&str| word.len() >= MIN_WORD_BYTES && !stems(word).is_disjoint(&said);
            let own: Vec<_> = text.split(|letter: char| !letter.is_alphanumeric()).filter(is_said).collect();
            let like = own
                .iter()
                .map(|word| format!("{column} LIKE {}", literal(&format!("%{word}%"))))
                .collect::<Vec<_>>()
                .join(" AND ");
            if own.is_empty()
                && stems(column).is_disjoint(&said)
                && holds(format!("COUNT({column}) * 2 < COUNT(*)")).await?
            {
                return Ok(Some(format!("The request says nothing of {column}. Leave that out.")));
            } else if how == "="
                && !own.is_empty()
                && !words.to_lowercase().contains(&text.to_lowercase())
                && holds(format!("COUNT(DISTINCT {column}) FILTER (WHERE {like}) > 1")).await?
            {
                return Ok(Some(format!("That is written in several ways. Use {like}.")));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_comparison_with_a_text_is_found() {
        let sql = r#"SELECT 1 FROM t WHERE "Paid to" = 'A B' AND n > 2 AND t.Note NOT IN ('c')"#;
        assert_eq!(filters(sql).collect::<Vec<_>>(), [[r#""Paid to""#, "=", "A B"], ["Note", "NOT IN", "c"]]);
    }
}
