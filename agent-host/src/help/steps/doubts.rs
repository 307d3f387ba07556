//! Holding a call that may change something against the request and the results. Values are told by their form alone.

use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use crate::evidence::{Claim, Known, claims};
use crate::tools::items::quoted;
use crate::tools::search::stems;

/// A longer text is no name.
const MAX_NAME_WORDS: usize = 4;
/// A number up to this may be a count or a setting, which comes from nowhere.
const MAX_COUNT: f64 = 10.0;
const MIN_NAME_BYTES: usize = 3;

/// What a call may rest on.
#[derive(Default)]
pub(super) struct Seen {
    /// The user's words and standing instructions.
    pub said: String,
    /// The results, and where the model is.
    pub shown: String,
    /// The arguments of the reading calls.
    pub read: String,
}

#[derive(Debug, PartialEq)]
pub(super) enum Doubt {
    /// The step is about someone or something that no result has, and the call takes another's id.
    Absent(String),
    /// A name is a part of one that a result has.
    Partial { written: String, whole: String },
    /// A name, an id or a figure is from neither the user nor a result.
    Unknown(String),
    /// It is about someone or something of which the request says nothing.
    Unasked(String),
    /// A file that the user has not named is picked from a list, and has not been read.
    Unread(String),
    /// It is on a whole folder or the like, which has these things in it.
    Whole { name: String, inside: String },
}

impl Doubt {
    /// Whether the model's insisting does not count against it.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Absent(_) | Self::Unasked(_) | Self::Unread(_))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Absent(name)
            | Self::Unasked(name)
            | Self::Unread(name)
            | Self::Unknown(name)
            | Self::Whole { name, .. }
            | Self::Partial { written: name, .. } => name,
        }
    }
}

impl std::fmt::Display for Doubt {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Absent(name) => write!(out, "I could not find {name}."),
            Self::Partial { written, whole } => {
                write!(out, "No entry is called {written:?}. There is {whole:?}. If that is meant, use its whole name.")
            }
            Self::Unasked(name) => write!(out, "The request says nothing of {name}."),
            Self::Unknown(name) => write!(out, "{name:?} is in neither the request nor a result."),
            Self::Unread(name) => {
                write!(out, "Nothing tells that {name} is meant, since the files have not been read.")
            }
            Self::Whole { name, inside } => {
                write!(out, "That is all of {name}, whose files have not been read:\n{inside}")
            }
        }
    }
}

/// Each text and number, with the key that it stands under.
fn leaves<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| leaves(key, item)).collect(),
        Value::Object(members) => members.iter().flat_map(|(key, member)| leaves(key, member)).collect(),
        Value::String(_) | Value::Number(_) => vec![(key, value)],
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

fn is_short(text: &&str) -> bool {
    text.len() >= MIN_NAME_BYTES && text.split_whitespace().count() <= MAX_NAME_WORDS
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Whether `text` has all of the words of `name`, as words.
fn has(text: &str, name: &str) -> bool {
    let all: std::collections::HashSet<_> = words(text).map(str::to_lowercase).collect();
    words(name).all(|word| all.contains(&word.to_lowercase()))
}

impl Seen {
    /// The names in `step` that the user has given and that no result has.
    pub fn absent(&self, step: &str) -> Vec<String> {
        // The first word of a step has its capital in any case.
        let names = claims(step).into_iter().filter(|claim| matches!(claim, Claim::Name(_)));
        names
            .map(|name| name.text().to_owned())
            .filter(|name| has(&self.said, name) && !has(&self.shown, name))
            .collect()
    }

    pub fn take_in(&mut self, arguments: &JsonObject, result: &str, has_read: bool) {
        self.shown.extend([result, "\n"]);
        self.read.extend(has_read.then(|| Value::from(arguments.clone()).to_string()));
    }

    /// `schema` is the tool's, whose choices and examples a value may come from. `inside` gives the things in a thing.
    pub fn doubts(
        &self,
        wanted: &str,
        arguments: &JsonObject,
        schema: &JsonObject,
        inside: impl Fn(&str) -> Option<String>,
    ) -> Vec<Doubt> {
        let all: Vec<_> = arguments.iter().flat_map(|(key, value)| leaves(key, value)).collect();
        let as_text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let written = all.iter().map(|(_, value)| as_text(value) + "\n").collect::<String>();
        let (said, shown) =
            (Known::new([self.said.as_str()].into_iter()), Known::new([self.shown.as_str()].into_iter()));
        let mut doubts = Vec::new();

        let mut absent = self.absent(wanted);
        absent.retain(|name| !has(&written, name));
        let is_anothers = |claim: &Claim| matches!(claim, Claim::Number(_)) && !said.has(claim) && shown.has(claim);
        doubts.extend(
            (absent.len() > 1 && claims(&written).iter().any(is_anothers)).then(|| Doubt::Absent(absent.join(" "))),
        );

        let texts = || all.iter().filter_map(|(_, value)| value.as_str());
        let there: Vec<_> = quoted(&self.shown).into_iter().filter(is_short).collect();
        let is_a_name = |whole: &&str| words(whole).all(|word| word.starts_with(char::is_uppercase));
        for name in texts()
            .flat_map(|text| [text].into_iter().chain(quoted(text)))
            .filter(|name| is_short(name) && !there.contains(name) && !name.contains('%'))
        {
            let whole = there.iter().filter(|whole| is_a_name(whole)).find(|whole| has(whole, name));
            doubts.extend(whole.map(|whole| Doubt::Partial { written: name.to_owned(), whole: (*whole).to_owned() }));
        }

        let is_asked_for = |name: &&str| words(name).any(|word| has(&self.said, word) || has(wanted, word));
        let others = texts()
            .filter(|text| there.contains(text) && words(text).count() > 1 && is_a_name(text) && !is_asked_for(text));
        doubts.extend(others.map(|name| Doubt::Unasked(name.to_owned())));

        let known = format!("{}\n{}\n{}", self.said, self.shown, Value::from(schema.clone()));
        let is_for_a_name = |key: &str| ["id", "name", "path", "old"].iter().any(|word| stems(key).contains(*word));
        let is_a_figure = |value: &Value| {
            let number = value.to_string();
            value.as_f64().is_some_and(|number| number > MAX_COUNT)
                && !shown.has_exactly(&number)
                && !said.has(&Claim::Number(&number))
        };
        let named =
            all.iter().filter(|(key, value)| is_for_a_name(key) || is_a_figure(value)).map(|(_, value)| as_text(value));
        let identifiers = words(&written).filter(|word| word.contains('_')).map(str::to_owned);
        doubts.extend(named.chain(identifiers).filter(|name| !has(&known, name)).map(Doubt::Unknown));

        // The first text is what a call acts on.
        if let Some(name) = texts().next().and_then(|path| path.trim_end_matches('/').rsplit(['/', '\\']).next()) {
            let is_listed = name.contains('.') && !name.contains(' ') && self.shown.contains(name);
            let is_told = !stems(name.rsplit_once('.').map_or(name, |(stem, _)| stem)).is_empty()
                && has(&self.said, name.split('.').next().unwrap_or(name));
            doubts.extend((is_listed && !is_told && !self.read.contains(name)).then(|| Doubt::Unread(name.to_owned())));
            doubts.extend(
                inside(name)
                    .filter(|inside| !inside.starts_with('{'))
                    .map(|inside| Doubt::Whole { name: name.to_owned(), inside }),
            );
        }
        doubts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn doubt(said: &str, arguments: Value) -> Option<Doubt> {
        let seen = Seen {
            said: said.to_owned(),
            shown: "[{'member_id': 9, 'name': 'Tina Brighton'}]".to_owned(),
            read: String::new(),
        };
        seen.doubts(said, arguments.as_object().unwrap(), &JsonObject::new(), |_| None).into_iter().next()
    }

    #[test]
    fn anothers_id_does_not_stand_in_for_someone_who_is_not_there() {
        assert_eq!(doubt("Remove Tom Bright", json!({"member_id": 9})), Some(Doubt::Absent("Tom Bright".into())));
        assert_eq!(doubt("Remove Tina Brighton", json!({"member_id": 9})), None);
        assert_eq!(doubt("Add Tom Bright", json!({"name": "Tom Bright"})), None);
    }

    #[test]
    fn a_part_of_a_known_name_is_pointed_out() {
        let expected = Doubt::Partial { written: "tina".into(), whole: "Tina Brighton".into() };
        assert_eq!(doubt("tina has paid", json!({"sql": "UPDATE m SET paid = 1 WHERE name = 'tina'"})), Some(expected));
    }

    #[test]
    fn an_id_or_an_identifier_from_nowhere_is_questioned() {
        assert_eq!(doubt("Remove her", json!({"memberId": 12})), Some(Doubt::Unknown("12".into())));
        assert_eq!(
            doubt("Remove her", json!({"sql": "DELETE FROM club_list"})),
            Some(Doubt::Unknown("club_list".into()))
        );
    }
}
