//! The patterns of a rule for names or folders, whose fields `instructions/name.txt` lists.

use std::sync::LazyLock;

use regex::Regex;

use crate::tools::files::each::plan::stem;

const TEXT: &str = r"'[^'\n{}]{1,60}'";
const ANY_FORMAT: &str = "(%[YymdbB][-_. /]?){1,3}";
const MAX_EXAMPLE_WORDS: usize = 6;
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '‘', '«', '('];

/// A date, a word or a number.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"((?:19|20)[0-9]{2})([-_.])[01][0-9]([-_.][0-3][0-9])?|[\p{L}']+|[0-9]+").ok());

/// All of the name that ends with `last`, a word of `message`, and shows what many are to look like. It begins at a quote, or else
/// after a word in lower case.
pub(super) fn example<'a>(message: &'a str, last: &str) -> Option<&'a str> {
    let end = message.find(last)? + last.len();
    let words: Vec<_> = message[..end].rsplit(' ').take(MAX_EXAMPLE_WORDS).collect();
    let goes_on = |word: &&&str| !word.starts_with(char::is_lowercase) && !word.ends_with([',', ':', '.']);
    let count = words.iter().position(|word| word.starts_with(QUOTES));
    let count = count.unwrap_or_else(|| words[1..].iter().take_while(goes_on).count());
    let start = end - words[..=count].iter().map(|word| word.len() + 1).sum::<usize>().saturating_sub(1);
    Some(message[start..end].trim_start_matches(QUOTES))
}

/// The words of `rule` outside of its fields.
pub(super) fn fixed_words(rule: &str) -> impl Iterator<Item = &str> {
    let outside = rule.split(['{', '}']).step_by(2);
    outside.flat_map(|text| text.split(|letter: char| !letter.is_alphabetic())).filter(|word| !word.is_empty())
}

/// The names in capitals that `words` have in a row, such as "Tax, Home and Car", if `message` has each of them too.
pub(super) fn listed_names<'a>(words: &'a str, message: &str) -> Vec<&'a str> {
    let all: Vec<_> = words.split_whitespace().skip(1).map(|word| word.trim_end_matches([',', '.'])).collect();
    let is_a_name = |word: &&str| word.starts_with(char::is_uppercase) && message.contains(*word);
    let Some(last) = all.iter().rposition(is_a_name).filter(|at| *at >= 2 && !is_a_name(&all[at - 1])) else {
        return Vec::new();
    };
    // One short word joins the last to the others.
    let others = all[..last - 1].iter().rev().copied().take_while(|word| is_a_name(word) && all[last - 1].len() <= 3);
    let mut names: Vec<_> = [all[last]].into_iter().chain(others).collect();
    names.reverse();
    names
}

/// `choices`, with the names in capitals that stand among them in `message`, since a model may skip one of a list.
pub(super) fn with_skipped(choices: &mut Vec<String>, message: &str) {
    let places: Vec<_> = choices.iter().filter_map(|choice| message.rfind(choice)).collect();
    let (Some(first), Some(last)) = (places.iter().min(), places.iter().max()) else { return };
    let items = message[*first..*last].split(", ").skip(1).filter_map(|item| item.split(' ').next());
    let is_skipped =
        |item: &&str| item.starts_with(char::is_uppercase) && choices.iter().all(|choice| !choice.contains(item));
    let skipped: Vec<_> = items.filter(is_skipped).map(str::to_owned).collect();
    choices.extend(skipped);
}

pub(super) struct Fields<'a> {
    /// The dates that are known without reading a file.
    pub dates: &'a [&'a str],
    pub is_for_names: bool,
    pub may_read: bool,
}

impl Fields<'_> {
    fn date(&self, format: &str) -> String {
        let asked = if self.may_read { format!(r"|ask_date\({TEXT}\)") } else { String::new() };
        format!(r"\{{({}{asked}):{format}\}}", self.dates.join("|"))
    }

    /// Any field but a date.
    fn other(&self) -> String {
        let (case, choices) = ("(:lower|:upper)?", format!(r"choice\({TEXT}(, {TEXT}){{2,12}}\)"));
        let mut fields =
            vec![format!(r"(stem|extension|replace\(stem, {TEXT}, '[^'\n{{}}]{{0,60}}'\)){case}|guess_{choices}")];
        fields.extend(self.may_read.then(|| format!(r"ask_text\({TEXT}\){case}|ask_amount\({TEXT}\)|ask_{choices}")));
        // As a folder's name, a number would give each file a folder of its own.
        fields.extend(self.is_for_names.then(|| "(number|n)(:0[2-6])?".to_owned()));
        format!(r"\{{({})\}}", fields.join("|"))
    }

    pub fn rule(&self) -> String {
        let field = format!("({}|{})", self.other(), self.date(ANY_FORMAT));
        format!(r"[^\n{{}}%]{{0,60}}{field}([^\n{{}}%]{{1,20}}{field}){{0,3}}[^\n{{}}%]{{0,20}}")
    }

    /// The rules that have a field wherever the user has written one in `name`, if they have.
    pub fn rule_for(&self, name: &str) -> Option<String> {
        let field = format!("({}|{})", self.other(), self.date(ANY_FORMAT));
        let fixed: Vec<_> = stem(name).split(['{', '}']).step_by(2).map(regex::escape).collect();
        (fixed.len() > 1).then(|| fixed.join(&field))
    }

    /// The rules that give names like `example`, if that has a date. Its words may be fields, unless they are `fixed`.
    pub fn rule_like(&self, example: &str, fixed: &[&str]) -> Option<String> {
        let (name, field) = (stem(example), self.other());
        let (mut pattern, mut done, mut has_a_date, mut follows_a_word) = (String::new(), 0, false, false);
        for token in TOKEN.as_ref()?.captures_iter(name) {
            let (whole, literal) = (token.get_match(), regex::escape);
            let gap = literal(&name[done..whole.start()]);
            pattern += &match token.get(2).map(|mark| literal(mark.as_str())) {
                Some(mark) => {
                    let day = token.get(3).map(|_| format!("{mark}%d")).unwrap_or_default();
                    gap + &self.date(&format!("%Y{mark}%m{day}"))
                }
                None if fixed.contains(&whole.as_str()) => gap + &literal(whole.as_str()),
                // One field may stand for several words.
                None if follows_a_word && gap == " " => format!("( ({}|{field}))?", literal(whole.as_str())),
                None => format!("{gap}({}|{field})", literal(whole.as_str())),
            };
            (done, follows_a_word) = (whole.end(), token.get(2).is_none());
            has_a_date |= !follows_a_word;
        }
        has_a_date.then(|| pattern + &regex::escape(&name[done..]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIELDS: Fields = Fields { dates: &["modified"], is_for_names: true, may_read: true };

    fn fits(example: &str, rule: &str) -> bool {
        let pattern = format!("^({})$", FIELDS.rule_like(example, &[]).unwrap());
        regex::RegexBuilder::new(&pattern).size_limit(1 << 28).build().unwrap().is_match(rule)
    }

    #[test]
    fn an_example_begins_at_a_quote_or_after_a_word_in_lower_case() {
        assert_eq!(example("Name them like 2021-03 Quay Gas.pdf, please", "Gas.pdf"), Some("2021-03 Quay Gas.pdf"));
        assert_eq!(example("Like 'gas bill 2021-03.pdf'", "2021-03.pdf"), Some("gas bill 2021-03.pdf"));
    }

    #[test]
    fn a_rule_keeps_the_order_and_the_marks_of_its_example() {
        assert!(fits("Bill_2021-03 Quay Gas.pdf", "Bill_{ask_date('due'):%Y-%m} {ask_text('who')}"));
        assert!(!fits("Bill 2021-03.pdf", "{ask_date('due'):%Y-%m} Bill"));
        assert!(!fits("2021-03-09 Quay.pdf", "{modified:%Y-%m-%d} - {stem}"));
    }

    #[test]
    fn a_folder_in_the_middle_of_a_list_is_not_lost() {
        let mut choices = ["Scans", "Old Maps", "Films"].map(str::to_owned).to_vec();
        with_skipped(&mut choices, "Sort it into Scans, Old Maps, Songs and Films, Ruth");
        assert_eq!(choices, ["Scans", "Old Maps", "Films", "Songs"]);
    }

    #[test]
    fn only_names_in_a_row_are_a_list() {
        let names = |words| listed_names(words, words);
        assert_eq!(names("Sort Inbox into Tax, Home, and Car"), ["Tax", "Home", "Car"]);
        assert_eq!(names("Sort the bills in Inbox into Years"), ["Years"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_example_is_a_stretch_of_the_message(start in "(a|É|'|“| |,|2021-03){0,8}") {
            let message = format!("{start} b.pdf");
            prop_assert!(example(&message, "b.pdf").is_some_and(|name| message.ends_with(name)));
        }
    }
}
