//! Which files of a folder are meant. The model picks from a few kinds of condition, and code turns them into SQL.

use serde_json::json;

use super::Topic;
use super::job::{Ended, Job, Outcome};
use super::request::on_one_line;
use super::split::Work;
use crate::tools::files::each::question::{Kind, Question};
use crate::tools::files::each::{self, Arguments};
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};

const DAYS: [(&str, u64); 4] = [("day", 1), ("week", 7), ("month", 30), ("year", 365)];
const BYTES: [(&str, u64); 3] = [("KB", 1000), ("MB", 1_000_000), ("GB", 1_000_000_000)];
const ORDERS: [(&str, &str); 4] =
    [("largest", "bytes DESC"), ("smallest", "bytes"), ("newest", "modified DESC"), ("oldest", "modified")];
const MAX_EXTENSIONS: usize = 200;
const MAX_SEARCHED_BYTES: usize = 32 << 20;
const LISTED_FILES: usize = 100;
/// A list of no more files than this shows how each begins.
const QUOTED_FILES: usize = 12;
const QUOTED_BYTES: usize = 80;

/// The conditions of a reply.
#[derive(Debug, Default, PartialEq)]
struct Selection {
    /// On names, sizes and dates, as SQL.
    terms: Vec<String>,
    questions: Vec<String>,
    /// What the text must have, in lower case.
    words: Vec<String>,
    /// What follows the conditions in a query.
    order: String,
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Selection {
    fn add(&mut self, term: &str) -> Option<()> {
        let quoted = || term.split('"').skip(1).step_by(2);
        let scaled = |count: &str, unit: &str, units: &[(&str, u64)]| {
            Some(count.parse::<f64>().ok()? * units.iter().find(|(word, _)| unit.starts_with(word))?.1 as f64)
        };
        let order = |word: &str| ORDERS.iter().find(|(own, _)| *own == word).map(|(_, order)| order);
        let words: Vec<_> = term.split(' ').collect();
        let condition = match words[..] {
            ["all"] => return Some(()),
            ["says", ..] => return quoted().next().map(|question| self.questions.push(question.to_owned())),
            ["contains", ..] => return quoted().next().map(|word| self.words.push(word.to_lowercase())),
            ["the", count, word] => {
                self.order = format!(" ORDER BY {} LIMIT {}", order(word)?, count.parse::<u32>().ok()?);
                return Some(());
            }
            ["all", "but", "the", count, word] => {
                self.order = format!(" ORDER BY {} LIMIT -1 OFFSET {}", order(word)?, count.parse::<u32>().ok()?);
                return Some(());
            }
            ["type", _, ..] => format!(
                "extension IN ({})",
                words[1..].iter().map(|own| literal(own.trim_matches(','))).collect::<Vec<_>>().join(", ")
            ),
            ["name", verb @ ("has" | "lacks"), ..] => {
                let tests: Vec<_> =
                    quoted().map(|text| format!("instr(lower(name), {})", literal(&text.to_lowercase()))).collect();
                format!(
                    "{}({})",
                    if verb == "has" { "" } else { "NOT " },
                    Some(tests.join(" OR ")).filter(|all| !all.is_empty())?
                )
            }
            ["older", "than", count, unit] => format!("days_old > {}", scaled(count, unit, &DAYS)?),
            ["newer", "than", count, unit] => format!("days_old <= {}", scaled(count, unit, &DAYS)?),
            ["larger", "than", count, unit] => format!("bytes > {}", scaled(count, unit, &BYTES)?),
            ["smaller", "than", count, unit] => format!("bytes < {}", scaled(count, unit, &BYTES)?),
            ["changed", "before", day] => format!("date(modified) < {}", literal(day)),
            ["changed", "after", day] => format!("date(modified) > {}", literal(day)),
            ["empty"] => "bytes = 0".to_owned(),
            ["spare", "copies"] => "copy_of IS NOT NULL".to_owned(),
            ["also", "elsewhere"] => "also_at IS NOT NULL".to_owned(),
            _ => return None,
        };
        // No file has two types, so either is meant.
        match self.terms.iter_mut().find(|other| other.starts_with("extension") && condition.starts_with("extension")) {
            Some(other) => {
                *other = format!("{}, {}", other.trim_end_matches(')'), condition.trim_start_matches("extension IN ("))
            }
            None => self.terms.push(condition),
        }
        Some(())
    }

    fn parse(reply: &str) -> Option<Self> {
        // Inside quotes, "and" is a word like any other.
        let parts = reply
            .trim()
            .split('"')
            .enumerate()
            .map(|(index, part)| if index % 2 == 0 { part.replace(" and ", "\n") } else { part.to_owned() });
        let mut selection = Self::default();
        parts.collect::<Vec<_>>().join("\"").split('\n').try_for_each(|term| selection.add(term.trim()))?;
        Some(selection)
    }

    fn arguments(&self, paths: Vec<String>) -> Arguments {
        let question = |(number, question): (usize, &String)| Question {
            name: if number == 1 { "fits".to_owned() } else { format!("fits{number}") },
            question: question.clone(),
            kind: Kind::YesNo,
            choices: Vec::new(),
            by_name: false,
        };
        let questions: Vec<_> = (1..).zip(&self.questions).map(question).collect();
        let twins: String = ["copy_of", "also_at"]
            .iter()
            .filter(|column| self.terms.iter().any(|term| term.starts_with(*column)))
            .map(|column| format!(", {column}"))
            .collect();
        let asked = questions.iter().map(|question| question.name.as_str()).collect::<Vec<_>>().join(" AND ");
        let sql = format!(
            "SELECT path, bytes, modified{twins} FROM files{}{asked}{}",
            if asked.is_empty() { "" } else { " WHERE " },
            self.order
        );
        Arguments {
            paths,
            condition: Some(self.terms.join(" AND ")).filter(|all| !all.is_empty()),
            questions,
            sql: Some(sql),
            ..Arguments::default()
        }
    }
}

/// What was picked: each file's path, size, time, and any file that is the same.
struct Picked {
    reply: String,
    rows: Vec<Vec<serde_json::Value>>,
}

impl Job<'_> {
    fn pattern(&self, may_read: bool) -> String {
        let extensions: std::collections::BTreeSet<_> =
            self.all.iter().map(|file| &file.extension).filter(|own| !own.is_empty() && !own.contains(' ')).collect();
        let extension = format!(
            "({})",
            extensions
                .into_iter()
                .take(MAX_EXTENSIONS)
                .map(|own| regex::escape(own))
                .chain(["pdf".to_owned()])
                .collect::<Vec<_>>()
                .join("|")
        );
        let mut terms = vec![
            format!("type {extension}(, {extension}){{0,9}}"),
            r#"name (has|lacks) "[^"\n]{1,60}"( or "[^"\n]{1,60}"){0,9}"#.to_owned(),
            r"(older|newer) than \d{1,3} (day|week|month|year)s?|changed (before|after) \d{4}-\d\d-\d\d".to_owned(),
            r"(larger|smaller) than \d{1,5}(\.\d)? [KMG]B|empty|spare copies|also elsewhere".to_owned(),
            r"(all but )?the \d{1,3} (largest|smallest|newest|oldest)".to_owned(),
        ];
        terms.extend(may_read.then(|| r#"says "[^"\n?]{8,150}\?"|contains "[^"\n]{1,60}""#.to_owned()));
        let term = format!("({})", terms.join("|")).replace(r"\d", "[0-9]");
        format!("all|{term}( and {term}){{0,2}}")
    }

    /// The extension that the part's words have as a word, as "the logs" has, if there is just one and no folder has that name.
    fn named_type(&self) -> Option<&str> {
        let lower = self.words().to_lowercase();
        let words: Vec<_> =
            lower.split_whitespace().map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric())).collect();
        let is_a_folder = |word: &str| {
            self.all.iter().any(|file| file.path.to_lowercase().split('/').rev().skip(1).any(|folder| folder == word))
        };
        let extensions: std::collections::BTreeSet<_> = self.all.iter().map(|file| file.extension.as_str()).collect();
        let is_named = |own: &&str| {
            own.len() > 2
                && words.iter().any(|word| (word == own || word.strip_suffix('s') == Some(own)) && !is_a_folder(word))
        };
        let mut named = extensions.into_iter().filter(is_named);
        named.next().filter(|_| named.next().is_none())
    }

    /// `None` if the part is about all of its files. With `may_read`, they may be told by what they say.
    async fn select(&mut self, may_read: bool) -> Result<Option<Picked>, Halt> {
        let lower = self.request.words.to_lowercase();
        let is_spelt = |path: &String| lower.contains(&path.rsplit('/').next().unwrap_or_default().to_lowercase());
        if self.work != Work::Find
            && self.names_each_file()
            && (self.all.len() == 1 || !self.is_of_the_last_answer && self.paths.iter().all(is_spelt))
        {
            return Ok(None);
        }
        let reply = Topic::Pick.consider(self.cx, &self.names(), self.words(), &self.pattern(may_read)).await?;
        let mut selection =
            Selection::parse(&reply).ok_or_else(|| Halt::because("It is not clear which files are meant."))?;
        if selection != Selection::default() && selection.terms.iter().all(|term| !term.starts_with("extension")) {
            selection.terms.extend(self.named_type().map(|own| format!("extension = {}", literal(own))));
        }
        if selection == Selection::default() && self.work != Work::Find {
            return Ok(None);
        }
        let arguments = selection.arguments(self.paths.clone());
        let rows = match self
            .files
            .list(
                &self.paths,
                &format!("SELECT 1 FROM t WHERE {} LIMIT 1", arguments.condition.as_deref().unwrap_or("1")),
            )
            .await?
            .rows
        {
            0 => Vec::new(),
            _ => {
                let output = Box::pin(each::run(self.files, self.conversation, arguments.clone())).await?.output;
                let rows = output.details.query.as_ref().map(|query| query.values.clone()).unwrap_or_default();
                self.enter_named(FOR_EACH_FILE, json!(arguments), output)?;
                rows
            }
        };
        Ok(Some(Picked { reply, rows: self.with_words(rows, &selection.words).await? }))
    }

    /// Those of `rows` whose file has all of `words`.
    async fn with_words(
        &mut self,
        rows: Vec<Vec<serde_json::Value>>,
        words: &[String],
    ) -> Result<Vec<Vec<serde_json::Value>>, Halt> {
        if words.is_empty() {
            return Ok(rows);
        }
        let mut kept = Vec::new();
        for row in rows {
            let path = row.first().and_then(serde_json::Value::as_str).unwrap_or_default();
            match self.files.content(path, MAX_SEARCHED_BYTES).await? {
                Content::Text(text) => {
                    let lower = text.body.to_lowercase();
                    self.ledger.evidence.unread.extend(text.shortfall());
                    kept.extend(words.iter().all(|word| lower.contains(word)).then_some(row));
                }
                Content::Picture if !path.to_lowercase().ends_with(".pdf") => {}
                Content::Picture | Content::Unreadable(_) => {
                    self.ledger.evidence.unread.push(format!("{path} could not be searched."))
                }
            }
        }
        Ok(kept)
    }

    /// The files that the part is about, of those that it names. It is an error if there are none.
    pub(super) async fn picked(&mut self, may_read: bool) -> Result<Vec<String>, Halt> {
        match self.select(may_read).await? {
            None => Ok(self.all.iter().map(|file| file.path.clone()).collect()),
            Some(Picked { reply, rows }) if rows.is_empty() => Err(Halt::because(format!(
                "None of the {} files fits ({reply}), so nothing was changed.",
                self.all.len()
            ))),
            Some(Picked { rows, .. }) => {
                Ok(rows.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect())
            }
        }
    }

    async fn listed_file(&self, row: &[serde_json::Value], is_quoted: bool) -> Result<String, Halt> {
        let text = |at: usize| row.get(at).and_then(serde_json::Value::as_str).unwrap_or_default();
        let size = row.get(1).and_then(serde_json::Value::as_u64).unwrap_or(0);
        let mut line = format!(
            "- {} ({}, {})",
            text(0),
            indicatif::DecimalBytes(size),
            text(2).split(' ').next().unwrap_or_default()
        );
        if !text(3).is_empty() {
            line += &format!(" is the same as {}", text(3));
        } else if is_quoted
            && size > 0
            && let Content::Text(content) = self.files.content(text(0), QUOTED_BYTES).await?
        {
            line += &format!(": {}", plumbing::text::abridged(content.opening().trim(), QUOTED_BYTES));
        }
        Ok(on_one_line(&line))
    }

    pub(super) async fn find(&mut self) -> Outcome {
        // To look in more places does no harm, unless the user has named one.
        let lower = format!("{} {}", self.request.words, self.words()).to_lowercase();
        let is_named = |path: &String| lower.contains(&path.rsplit('/').next().unwrap_or_default().to_lowercase());
        let folders: std::collections::BTreeSet<_> =
            self.all.iter().map(|file| file.path.rsplit_once('/').map_or(".", |(own, _)| own).to_owned()).collect();
        if !self.is_of_the_last_answer && !self.paths.iter().all(is_named) {
            self.paths = if folders.iter().all(is_named) && self.names_each_file() {
                folders.into_iter().collect()
            } else {
                vec![".".to_owned()]
            };
            self.all = self.list(&self.paths.clone()).await?;
        }
        let Some(Picked { reply, rows }) = self.select(true).await? else { return Ok(Ended::Free) };
        if rows.is_empty() {
            return Ok(Ended::Done(format!("No file among the {} fits ({reply}).", self.all.len())));
        }
        self.found.files = rows.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())).collect();
        if let Some(path) = self.destination.clone() {
            let mut found = fs_server::Query::default();
            (found.names, found.rows) = (vec!["File".to_owned()], rows.len() as u64);
            found.values = self.found.files.iter().map(|path| vec![json!(path)]).collect();
            return self.save(None, &found, &path).await;
        }
        let total = rows.iter().filter_map(|row| row.get(1)?.as_u64()).sum();
        let mut lines = vec![format!(
            "{} file{}, with {} in all:",
            rows.len(),
            if rows.len() == 1 { "" } else { "s" },
            indicatif::DecimalBytes(total)
        )];
        for row in rows.iter().take(LISTED_FILES) {
            lines.push(self.listed_file(row, rows.len() <= QUOTED_FILES && self.cx.profile.gets_passages).await?);
        }
        lines.extend((rows.len() > LISTED_FILES).then(|| format!("- and {} more", rows.len() - LISTED_FILES)));
        Ok(Ended::Done(lines.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_term_becomes_sql_or_a_question() {
        let selection =
            Selection::parse(r#"older than 2 weeks and says "Is it Tom and Ann's?" and name lacks "o'k" or "B""#)
                .unwrap();
        assert_eq!(selection.terms, ["days_old > 14", "NOT (instr(lower(name), 'o''k') OR instr(lower(name), 'b'))"]);
        assert_eq!(selection.questions, ["Is it Tom and Ann's?"]);
    }

    #[test]
    fn a_term_that_is_not_understood_never_widens_to_all() {
        assert_eq!(Selection::parse("type tmp and unused"), None);
        assert_eq!(Selection::parse(""), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn text_stays_within_its_quotes(reply in "(name has |type |changed after |[\"'é ]| and ){0,8}") {
            prop_assert!(Selection::parse(&reply).iter().flat_map(|it| &it.terms).all(|term| term.matches('\'').count() % 2 == 0));
        }
    }
}
