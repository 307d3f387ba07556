//! What is known of files without reading them.

use chrono::NaiveDate;
use tables::{Figure, Rows, Value};

use super::Arguments;
use crate::tools::files::Halt;
use crate::tools::files::server::Files;

const MAX_FILES: usize = 100_000;
/// At a few seconds each, these take a night.
const MAX_READ_FILES: usize = 10_000;
const COLUMNS: [&str; 7] = ["path", "folder", "name", "extension", "bytes", "modified", "days_old"];
/// The server works these out only when asked, since it must open each file.
const DEAR_COLUMNS: [&str; 3] = ["taken", "copy_of", "also_at"];
pub(super) const DATES: [&str; 3] = ["modified", "taken", "name_date"];

/// A name without its extension.
pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

fn digit_runs(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty())
}

/// The first date in a name, as it is written or else as cameras write one.
fn date_in(stem: &str) -> Option<String> {
    let compact = |run: &str| {
        let date =
            NaiveDate::parse_from_str(run.get(..8).filter(|_| [8, 12, 14].contains(&run.len()))?, "%Y%m%d").ok()?;
        Some(date.to_string()).filter(|_| run.starts_with("19") || run.starts_with("20"))
    };
    let written = |text: &str| Figure::Date.all_in(text).next().map(str::to_owned);
    digit_runs(stem)
        .find_map(compact)
        .or_else(|| written(&stem.replace('_', " ")))
        .or_else(|| written(&stem.replace('_', "-")))
}

/// A row for each file, whose first column is its path, and what the server says of those that it has passed over.
pub(super) async fn of(files: Files<'_>, given: &Arguments) -> Result<(Rows, Vec<String>), Halt> {
    let texts = [&given.sql, &given.rename_to, &given.move_to, &given.copy_to];
    let is_named = |column: &&str| texts.iter().copied().flatten().any(|text| text.to_lowercase().contains(column));
    let columns: Vec<_> = COLUMNS.into_iter().chain(DEAR_COLUMNS.into_iter().filter(is_named)).collect();
    let most = if given.questions.is_empty() { MAX_FILES } else { MAX_READ_FILES };
    let condition = given.condition.as_deref().unwrap_or("1");
    let found = files
        .list(&given.paths, &format!("SELECT {} FROM t WHERE ({condition}\n) LIMIT {}", columns.join(", "), most + 1))
        .await?;
    if found.values.is_empty() {
        let filter = given.condition.as_ref().map_or(String::new(), |condition| format!(" with {condition}"));
        return Err(Halt::because(format!("No file matches {}{filter}.", given.paths.join(", "))));
    } else if found.values.len() > most {
        return Err(Halt::because(format!("That is over {most} files, the most for one call. Name fewer.")));
    }
    let mut rows = Rows::new(0);
    rows.names = columns.into_iter().chain(["stem", "number", "name_date"]).map(str::to_owned).collect();
    for values in &found.values {
        let mut row: Vec<_> = values.iter().map(Value::from).collect();
        let name = row.get(2).map(Value::to_string).unwrap_or_default();
        let stem = stem(&name);
        let number = digit_runs(stem).next_back().and_then(|run| run.parse().ok());
        row.extend([
            Value::Text(stem.to_owned()),
            number.map_or(Value::Null, Value::Integer),
            date_in(stem).map_or(Value::Null, Value::Text),
        ]);
        row.resize(rows.names.len(), Value::Null);
        rows.values.push(row);
    }
    Ok((rows, found.passed_over))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_found_in_a_name_however_it_is_joined() {
        for name in ["IMG_20260504_101500", "scan 2026-05-04 (2)", "bill_2026_05_04", "20260504101500"] {
            assert_eq!(date_in(name).as_deref(), Some("2026-05-04"), "{name}");
        }
        assert_eq!(date_in("order 55501234"), None);
    }
}
