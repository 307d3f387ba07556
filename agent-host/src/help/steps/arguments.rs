//! Asking for the arguments of a tool's calls. A small model fills whatever it is shown, so it sees an optional one only if that is wanted.

use llm_backend::Message;
use mcp_core::rmcp::model::JsonObject;
use plumbing::text::abridged;
use serde_json::{Value, json};

use super::toolbox::Choice;
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::evidence::Known;
use crate::help::questions::{Topic, on_one_line, reply_to};
use crate::model::question::{json_in, object_of};
use crate::tools::search::stems;

const DESCRIPTION_BYTES: usize = 200;
const MEMBER_BYTES: usize = 70;
const MAX_CALLS: usize = 8;
const MAX_FACT_LETTERS: usize = 300;
const MAX_CHOICES: usize = 20;
const MAX_ARGUMENT_TOKENS: u32 = 600;

/// The inner error says why the model's arguments do not fit.
pub(super) type Filled = Result<Result<Vec<JsonObject>, String>>;

/// The kind of value, in a few words.
fn form(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return format!(
            "one of {}",
            choices.iter().take(MAX_CHOICES).map(Value::to_string).collect::<Vec<_>>().join(", ")
        );
    }
    let mut kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice).iter();
    match (kinds.find_map(|kind| kind.as_str().filter(|kind| *kind != "null")), schema["properties"].as_object()) {
        (Some("string"), _) => "text".to_owned(),
        (Some("boolean"), _) => "true or false".to_owned(),
        (Some("array"), _) => format!("list of {}", form(&schema["items"])),
        (_, Some(members)) => {
            let member = |(name, own): (&String, &Value)| match own["description"].as_str() {
                Some(about) => format!("{name}: {} ({})", form(own), abridged(&gist(about), MEMBER_BYTES)),
                None => format!("{name}: {}", form(own)),
            };
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        (Some(kind), _) => kind.to_owned(),
        (None, None) => schema["anyOf"].get(0).map_or("any".to_owned(), form),
    }
}

/// The first sentence, and those that list values. The rest is mostly about defaults, which a small model then fills in.
fn gist(description: &str) -> String {
    let sentences = description.split_inclusive(". ").enumerate();
    let mut depth = 0;
    let is_kept = |(index, sentence): &(usize, &str)| {
        let is_inside = depth > 0;
        depth += sentence.matches('(').count() as isize - sentence.matches(')').count() as isize;
        *index == 0 || is_inside || sentence.contains(['[', ':'])
    };
    abridged(sentences.filter(is_kept).map(|(_, sentence)| sentence).collect::<String>().trim(), DESCRIPTION_BYTES)
}

/// The calls of one tool.
pub(super) struct Filling<'a> {
    choice: &'a Choice,
    given: String,
    request: &'a str,
    schema: JsonObject,
    /// The optional arguments that are out of the way.
    hidden: Vec<String>,
    /// The earlier tries, and what was wrong with each.
    tries: Vec<Message>,
    last: Vec<JsonObject>,
}

impl<'a> Filling<'a> {
    /// An optional argument is wanted if `wanted` has a word of its name or of its choices.
    pub fn new(choice: &'a Choice, given: String, request: &'a str, wanted: &str) -> Self {
        let (schema, required) = (tool_schema::offered(&choice.tool.schema), choice.required());
        let said = &stems(wanted) - &stems(&choice.tool.name);
        let is_hidden = |(name, own): &(&String, &Value)| {
            !required.contains(&name.as_str()) && stems(&format!("{name} {}", own["enum"])).is_disjoint(&said)
        };
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let hidden = properties.filter(is_hidden).map(|(name, _)| name.clone()).collect();
        Self { choice, given, request, schema, hidden, tries: Vec::new(), last: Vec::new() }
    }

    /// Asks again after the call that it has written has failed.
    pub async fn mend(&mut self, cx: &RunContext<'_>, why: &str) -> Filled {
        self.ask(cx, &format!("That failed: {why}")).await
    }

    /// `remark` is what was wrong the last time, if anything. A model that only copies its last try is asked once without that.
    pub async fn ask(&mut self, cx: &RunContext<'_>, remark: &str) -> Filled {
        let goes_on = remark.is_empty() || !self.tries.is_empty();
        let filled = if goes_on { Some(self.ask_once(cx, remark, "").await?) } else { None };
        let filled = match filled.filter(|filled| remark.is_empty() || filled.as_ref() != Ok(&self.last)) {
            Some(filled) => filled,
            None => self.ask_once(cx, "", &format!("\nMind this: {remark}")).await?,
        };
        self.last = filled.clone().unwrap_or_default();
        Ok(filled)
    }

    /// `remark` follows the earlier tries, and `note` the request.
    async fn ask_once(&mut self, cx: &RunContext<'_>, remark: &str, note: &str) -> Filled {
        let (tool, required) = (&self.choice.tool, self.choice.required());
        let mut shown = self.schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        shown.retain(|name, _| !self.hidden.contains(name));
        if shown.is_empty() {
            return Ok(Ok(vec![JsonObject::new()]));
        }
        let line = |(name, own): (&String, &Value)| {
            let optional = if required.contains(&name.as_str()) { "" } else { ", optional" };
            let about = own["description"].as_str().map(|text| format!(": {}", gist(text))).unwrap_or_default();
            format!("\n{}", on_one_line(&format!("- {name} ({}{optional}){about}", form(own))))
        };
        let given = format!(
            "{}Tool: {}: {}{}",
            self.given,
            tool.name,
            self.choice.summary(),
            shown.iter().map(line).collect::<String>()
        );
        cx.reporter.progress(format!("writing a call of {}", tool.name));
        let mut question = Topic::Call.request(cx, &given, &format!("{}{note}", self.request));
        match remark {
            "" => self.tries.clear(),
            remark => self.tries.push(Message::user(format!("{remark}\nWrite it again."))),
        }
        question.messages.extend(self.tries.clone());
        // A tool that takes a list does many things in one call.
        let most = if shown.values().any(|own| own["type"] == "array") { 1 } else { MAX_CALLS };
        let mut call = self.schema.clone();
        call.extend([("properties".to_owned(), shown.into()), ("additionalProperties".to_owned(), json!(false))]);
        let calls = json!({"type": "array", "items": call, "minItems": 1, "maxItems": most});
        // Once it has said how many calls it makes, a model seldom repeats the first until the list is full.
        let count = json!({"type": "integer", "minimum": 1, "maximum": most});
        let facts = json!({"type": "string", "maxLength": MAX_FACT_LETTERS});
        question.response_schema = Some(object_of(json!({"facts": facts, "count": count, "calls": calls})));
        question.max_tokens = Some(MAX_ARGUMENT_TOKENS);
        let reply = reply_to(cx, question).await?;
        let (written, checker) = (json_in(&reply), tool_schema::Checker::new(&tool.schema));
        self.tries.push(Message::assistant(if reply.is_empty() { "(No answer.)".to_owned() } else { reply }));
        let calls = written["calls"].as_array().into_iter().flatten().filter_map(Value::as_object).take(MAX_CALLS);
        let checked: Result<Vec<_>, _> =
            calls.map(|call| checker.check(call.clone()).map_err(|error| error.to_string())).collect();
        Ok(checked
            .and_then(|calls| Some(calls).filter(|calls| !calls.is_empty()).ok_or("no call was written".to_owned())))
    }

    /// Asks again if the arguments are not valid, or if some are hidden and a value of `must_have` is in none.
    pub async fn fill(&mut self, cx: &RunContext<'_>, must_have: &str) -> Filled {
        let first = self.ask(cx, "").await?;
        let takes_names = self.choice.required().is_empty();
        let lacks_a_value = |calls: &[JsonObject]| {
            let written = json!(calls).to_string();
            let is_a_listed_name = |word: &&str| word.contains(['-', '_']) && self.given.matches(*word).count() > 1;
            let mut names = must_have.split([' ', ',', '\'', '"']).filter(is_a_listed_name);
            let lacking = Known::new([written.as_str()].into_iter()).lacks(must_have);
            lacking.iter().any(|value| value.is_a_figure() || takes_names) || names.any(|name| !written.contains(name))
        };
        match first {
            Err(why) => self.ask(cx, &format!("That is not valid: {why}.")).await,
            Ok(calls) if !self.hidden.is_empty() && lacks_a_value(&calls) => {
                // A tool that only reads may still save its result under a name.
                self.hidden.retain(|name| name.to_lowercase().contains("filename"));
                self.ask(cx, "").await
            }
            filled => Ok(filled),
        }
    }
}
