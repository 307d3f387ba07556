//! The functions such as `ask_amount('the total')`, with which a small model writes questions into a rule for names.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tables::identifier;

use crate::tools::files::each::question::{Kind, Question};

const MAX_NAME_WORDS: usize = 3;

static CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\b(ask|guess)_(text|date|amount|yes|choice)\(\s*('(?:[^']|'')*'(?:\s*,\s*'(?:[^']|'')*')*)\s*\)").ok()
});

/// The texts of a list of SQL strings.
fn strings(mut list: &str) -> Vec<String> {
    let mut all = Vec::new();
    while let Some(length @ 2..) = plumbing::text::quoted_length(list.as_bytes(), b'\'') {
        all.push(list[1..length - 1].replace("''", "'"));
        list = list[length..].trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
    }
    all
}

/// A column's name that reminds the model of the question, and that no other column has.
fn name(kind: Kind, question: &str, others: &[Question]) -> String {
    let words: Vec<_> =
        question.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = match kind {
        Kind::YesNo => "fits".to_owned(),
        _ => words.iter().take(MAX_NAME_WORDS).map(|word| word.to_lowercase() + "_").collect(),
    };
    if others.iter().any(|other| other.name == name) { format!("{name}_{}", others.len() + 1) } else { name }
}

/// `sql` with a column in place of each function, whose question is added to `questions`.
fn lowered(sql: &str, questions: &mut Vec<Question>) -> String {
    let column = |call: &Captures| {
        let kind = [("date", Kind::Date), ("amount", Kind::Number), ("yes", Kind::YesNo)]
            .into_iter()
            .find(|(word, _)| *word == &call[2]);
        let (kind, mut choices) = (kind.map_or(Kind::Text, |(_, kind)| kind), strings(&call[3]));
        let question = choices.drain(..choices.len().min(1)).collect::<String>();
        choices.retain(|_| &call[2] == "choice");
        let mut new = Question { name: String::new(), question, kind, choices, by_name: &call[1] == "guess" };
        if let Some(same) = questions.iter().find(|other| Question { name: String::new(), ..(*other).clone() } == new) {
            return identifier(&same.name);
        }
        new.name = name(kind, &new.question, questions);
        let column = identifier(&new.name);
        questions.push(new);
        column
    };
    CALL.as_ref().map_or_else(|| sql.to_owned(), |call| call.replace_all(sql, column).into_owned())
}

/// A rule whose fields are SQL, as one whose fields are columns, and those columns as terms of a `SELECT`.
pub(super) fn lowered_rule(rule: &str, questions: &mut Vec<Question>) -> (String, Vec<String>) {
    let (mut plain, mut terms, mut rest) = (String::new(), Vec::new(), rule);
    while let Some((before, after)) = rest.split_once('{')
        && let Some((field, after)) = after.split_once('}')
    {
        let split = field.rsplit_once(':').filter(|(_, format)| !format.contains(['\'', ')']));
        let (term, format) = split.map_or((field, String::new()), |(term, format)| (term, format!(":{format}")));
        let mut name = lowered(term, questions);
        if !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            terms.push(format!("{name} AS field{}", terms.len() + 1));
            name = format!("field{}", terms.len());
        }
        plain += &format!("{before}{{{name}{format}}}");
        rest = after;
    }
    (plain + rest, terms)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_same_question_is_asked_once() {
        let mut questions = Vec::new();
        let sql = lowered(
            "SELECT ask_amount('the total') FROM t WHERE ask_yes('Is it Ann''s?') ORDER BY ask_amount('the total')",
            &mut questions,
        );
        assert_eq!(sql, "SELECT the_total_ FROM t WHERE fits ORDER BY the_total_");
        assert_eq!(questions.iter().map(|it| &it.question).collect::<Vec<_>>(), ["the total", "Is it Ann's?"]);
    }

    #[test]
    fn a_field_of_a_rule_may_be_any_term() {
        let (rule, terms) = lowered_rule("{ask_date('due'):%Y} {replace(stem, ':', '_')}-{n:02}", &mut Vec::new());
        assert_eq!(rule, "{due_:%Y} {field1}-{n:02}");
        assert_eq!(terms, ["replace(stem, ':', '_') AS field1"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_question_has_a_name_of_its_own(rule in "(\\{ask_text\\('[aé' ]{0,3}'\\)\\}|[{}:',a]){0,8}") {
            let mut questions = Vec::new();
            lowered_rule(&rule, &mut questions);
            let names: std::collections::HashSet<_> = questions.iter().map(|it| &it.name).collect();
            prop_assert_eq!(names.len(), questions.len());
        }
    }
}
