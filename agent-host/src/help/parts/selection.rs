//! The few kinds of condition by which a model picks files, and their SQL.

use crate::tools::files::each::Arguments;
use crate::tools::files::each::question::{Kind, Question};

const DAYS: [(&str, u64); 4] = [("day", 1), ("week", 7), ("month", 30), ("year", 365)];
const BYTES: [(&str, u64); 3] = [("KB", 1000), ("MB", 1_000_000), ("GB", 1_000_000_000)];
const ORDERS: [(&str, &str); 4] =
    [("largest", "bytes DESC"), ("smallest", "bytes"), ("newest", "modified DESC"), ("oldest", "modified")];

/// The conditions of a reply.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Selection {
    /// On names, sizes and dates, as SQL.
    pub terms: Vec<String>,
    pub questions: Vec<String>,
    /// What the text must have, in lower case.
    pub words: Vec<String>,
    /// Whether it is the latest version of each file that is meant, or the older ones.
    pub is_latest: Option<bool>,
    /// What follows the conditions in a query.
    pub order: String,
}

pub(super) fn literal(text: &str) -> String {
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
            [which @ ("latest" | "older"), "versions"] => {
                self.is_latest = Some(which == "latest");
                return Some(());
            }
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
                // "The folder Tax" and "all but Tax" come as words of a name.
                let test = |text: &str| {
                    let [own, folder] = [text.to_owned(), format!("/{}/", text.trim_matches('/'))]
                        .map(|it| literal(&it.to_lowercase()));
                    format!("instr(lower(name), {own}) OR instr('/' || lower(path), {folder})")
                };
                let tests: Vec<_> = quoted().map(test).collect();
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

    pub fn parse(reply: &str) -> Option<Self> {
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

    pub fn arguments(&self, paths: Vec<String>) -> Arguments {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_term_becomes_sql_or_a_question() {
        let selection =
            Selection::parse(r#"older than 2 weeks and says "Is it Tom and Ann's?" and name lacks "o'k" or "B""#)
                .unwrap();
        assert_eq!(selection.terms[0], "days_old > 14");
        assert_eq!(
            selection.terms[1],
            "NOT (instr(lower(name), 'o''k') OR instr('/' || lower(path), '/o''k/') OR instr(lower(name), 'b') OR instr('/' || lower(path), '/b/'))"
        );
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
