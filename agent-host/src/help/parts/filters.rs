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

/// So many rises of different sizes in a row are no chance, and no numbering.
const MIN_STEPS: usize = 7;
const MAX_FILTERS: usize = 4;
const MIN_WORD_BYTES: usize = 4;
const RATE_SIGNS: [char; 5] = ['$', '€', '£', '¥', '%'];

static FILTER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"("[^"]+"|\w+) (=|<>|!=|(?:NOT )?LIKE|(?:NOT )?IN) ?\(?'([^']+)'"#).ok());

/// Each column that `sql` compares with a text, how, and that text.
fn filters(sql: &str) -> impl Iterator<Item = [&str; 3]> {
    FILTER.iter().flat_map(move |filter| filter.captures_iter(sql)).map(|found| found.extract().1).take(MAX_FILTERS)
}

/// A complaint, if `words` have an amount of money or a percentage whose digits `sql` lacks.
fn unused_rate(words: &str, sql: &str) -> Option<String> {
    let digits = |text: &str| text.replace(|letter: char| !letter.is_ascii_digit(), "");
    let used: Vec<_> = sql.split(|letter: char| !letter.is_ascii_digit() && letter != '.').map(digits).collect();
    let is_unused = |word: &&str| {
        let own = digits(word);
        // "20% off" is written as 0.8.
        let rest = own.parse::<u8>().ok().filter(|_| word.contains('%')).and_then(|share| 100u8.checked_sub(share));
        let forms = [Some(own), rest.map(|rest| rest.to_string())].into_iter().flatten();
        let forms: Vec<_> = forms.map(|form| form.trim_matches('0').to_owned()).collect();
        word.contains(RATE_SIGNS)
            && !forms[0].is_empty()
            && !used.iter().any(|it| forms.iter().any(|own| it.contains(own)))
    };
    let word = words.split_whitespace().find(is_unused)?;
    Some(format!("The request also speaks of {}, which you have not used.", word.trim_end_matches(['.', ',', '?'])))
}

impl Job<'_> {
    /// A complaint, if `sql` adds up or ranks a column that only rises from one date to the next, as a meter's readings do.
    async fn misused_total(&self, tables: &Tables, sql: &str) -> Result<Option<String>, Halt> {
        let ([table], true) = (&tables.outlines[..], tables.description.contains(": date")) else { return Ok(None) };
        let is_misused = |column: &String| {
            [format!("SUM({column})"), format!("ORDER BY {column} DESC")].iter().any(|use_| sql.contains(use_))
        };
        let Some(column) = table.columns.iter().map(|name| identifier(name)).find(is_misused) else { return Ok(None) };
        let steps = format!("SELECT {column} - LAG({column}) OVER () AS step FROM {}", identifier(&table.name));
        let test = format!("SELECT MIN(step) > 0 AND COUNT(DISTINCT step) >= {MIN_STEPS} FROM ({steps})");
        let only_rises = self.try_out(tables, test).await?.is_ok_and(|tried| tried.found.values == [[1]]);
        Ok(only_rises.then(|| {
            format!(
                "{column} only rises, so it is a running total. What was added in all is MAX({column}) - MIN({column}), and in \
                one row {column} - LAG({column}) OVER (). Keep your WHERE."
            )
        }))
    }

    /// What leaves a result in doubt, however many queries give it.
    pub(super) async fn lasting_doubt(&self, tables: &Tables, sql: &str) -> Result<Option<String>, Halt> {
        Ok(self.misused_total(tables, sql).await?.or_else(|| unused_rate(self.own_words(), sql)))
    }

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
            } else if matches!(how, "<>" | "!=" | "NOT LIKE" | "NOT IN")
                && !sql.contains(&format!("{column} IS NULL"))
                && holds(format!("COUNT({column}) < COUNT(*)")).await?
            {
                return Ok(Some(format!(
                    "That loses the rows where {column} is empty, which must count. Test only IFNULL({column}, '') NOT LIKE {}.",
                    literal(text)
                )));
            } else if matches!(how, "=" | "LIKE")
                && !own.is_empty()
                && !words.to_lowercase().contains(&text.trim_matches('%').to_lowercase())
                && holds(format!("SUM({like}) > SUM({column} {how} {})", literal(text))).await?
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
    fn a_rate_counts_as_used_in_any_form() {
        let is_used = |words, sql| unused_rate(words, sql).is_none();
        assert!(is_used("at £17 an hour?", "SUM(h) * 17"));
        assert!(is_used("over $1,200.50", "a > 1200.5"));
        assert!(is_used("with 20% off", "a * 0.8"));
        assert!(!is_used("at £17 an hour?", "SUM(h) * 10 WHERE d LIKE '2025-07%'"));
    }

    #[test]
    fn each_comparison_with_a_text_is_found() {
        let sql = r#"SELECT 1 FROM t WHERE "Paid to" = 'A B' AND n > 2 AND t.Note NOT IN ('c')"#;
        assert_eq!(filters(sql).collect::<Vec<_>>(), [[r#""Paid to""#, "=", "A B"], ["Note", "NOT IN", "c"]]);
    }
}
