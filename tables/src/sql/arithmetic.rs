//! SQLite computes with the leading digits of a text or a date, and says nothing. Such a statement is refused.

use super::statement::Statement;
use super::tokens::identifier;
use crate::column::{Column, Type};
use crate::error::{Error, Result};
use crate::value::quoted;

const OPERATORS: [&str; 5] = ["+", "-", "*", "/", "%"];
const NUMERIC_TYPES: [&str; 8] = ["REAL", "FLOAT", "DOUBLE", "NUMERIC", "DECIMAL", "INTEGER", "INT", "BIGINT"];
/// These give one of their argument's values.
const PASSING_ON: [&str; 5] = ["min", "max", "date", "datetime", "trim"];

fn refusal(column: &Column) -> Option<String> {
    let name = identifier(&column.name);
    let mut texts = column.used_codes().map(|code| column.entries.get(code).1);
    match column.kind {
        Type::Date => Some(format!(
            "{name} has dates, which SQL cannot compute with as they are. For the days between two, use julianday(a) - julianday(b). \
             For a later day, use date({name}, '+30 days')."
        )),
        Type::Text => texts.find(|text| text.parse::<f64>().is_err()).map(|text| {
            format!(
                "{name} is text, such as {}, which SQL would take for its first digits or for 0. Use number({name}), which is NULL for a cell \
                 that is no number. For a time such as 1:30, use hours({name}).",
                quoted(text)
            )
        }),
        _ => None,
    }
}

pub(crate) fn check(statement: &Statement) -> Result<()> {
    let is = |index: Option<usize>, any: &[&str]| statement.is(index, any);
    for (index, token) in statement.tokens.iter().enumerate() {
        if token.is(&["AS"]) && is(Some(index + 1), &["DATE", "DATETIME", "TIMESTAMP"]) && is(Some(index + 2), &[")"]) {
            return Err(Error::Sql(
                "SQLite has no cast to a date. A date is text such as '2026-12-31', and date(x) drops its time.".into(),
            ));
        }
        let columns = token
            .name()
            .filter(|_| !is(Some(index + 1), &["(", "."]))
            .map(|name| statement.columns_called(name))
            .unwrap_or_default();
        let (mut first, mut last) =
            (if is(index.checked_sub(1), &["."]) { index.saturating_sub(2) } else { index }, index);
        while is(first.checked_sub(2), &PASSING_ON) && is(first.checked_sub(1), &["("]) && is(Some(last + 1), &[")"]) {
            (first, last) = (first - 2, last + 1);
        }
        // A plus with nothing before it leaves a value as it is.
        let is_bare_plus = is(first.checked_sub(1), &["+"])
            && is(first.checked_sub(2), &["SELECT", "BY", "ON", "WHERE", "AND", "OR", "(", ",", "="]);
        let is_computed = (is(first.checked_sub(1), &OPERATORS) && !is_bare_plus)
            || is(Some(last + 1), &OPERATORS)
            || (is(first.checked_sub(2), &["abs"]) && is(Some(last + 1), &[")"]))
            || (is(Some(last + 1), &["AS"])
                && is(Some(last + 2), &NUMERIC_TYPES)
                && is(first.checked_sub(2), &["CAST"]));
        // The name may also be that of a result, which is then what is computed with.
        let is_an_alias = || {
            statement
                .tokens
                .array_windows()
                .any(|[before, own]| before.is(&["AS"]) && own.text.eq_ignore_ascii_case(&token.text))
        };
        if is_computed
            && !is_an_alias()
            && let Some(refusal) =
                columns.iter().map(|column| refusal(column)).collect::<Option<Vec<_>>>().and_then(|mut all| all.pop())
        {
            return Err(Error::Sql(refusal));
        }
    }
    Ok(())
}
