//! What an endpoint has turned out not to take, so that later requests leave it out.

use std::collections::BTreeSet;

use serde_json::Value;

use super::api::{Api, hash, items};
use super::complaint;
use crate::history::Repairs;

/// Fields that only some endpoints have.
const UNCOMMON: [&str; 6] =
    ["chat_template_kwargs", "thinking_budget_tokens", "reasoning_effort", "top_k", "min_p", "repeat_penalty"];
/// Fields of OpenAI's own that some endpoints or models refuse.
const OPTIONAL: [&str; 9] = [
    "stream_options",
    "temperature",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "seed",
    "tool_choice",
    "response_format",
    "max_tokens",
];
/// The user did not ask for these by name, or they have a stand-in.
const UNMISSED: [&str; 7] = [
    "chat_template_kwargs",
    "thinking_budget_tokens",
    "reasoning_effort",
    "stream_options",
    "max_tokens",
    "response_format",
    "tool_choice",
];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Dialect {
    pub api: Api,
    refused: BTreeSet<&'static str>,
    /// The hashes of sealed reasoning that it no longer takes, as after a summary or from another model.
    stale: BTreeSet<u64>,
    /// It takes tools only from a model that does not reason.
    pub needs_no_effort: bool,
    pub repairs: Repairs,
    pub describes_tools: bool,
    /// The field in which it has sent reasoning, and so will take it back.
    pub reasoning_field: Option<&'static str>,
}

fn names(reason: &str, field: &str) -> bool {
    reason.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word.eq_ignore_ascii_case(field))
}

impl Dialect {
    /// What the names of an endpoint and its model tell.
    pub fn new(api: Api, host: &str, model: &str) -> Self {
        let mut dialect = Self { api, ..Self::default() };
        if host == "api.openai.com" {
            dialect.refused.extend(["max_tokens", "chat_template_kwargs", "thinking_budget_tokens"]);
        }
        dialect.repairs.answers_results = host == "api.mistral.ai";
        // Its template drops a second call in silence.
        dialect.repairs.single_calls = model.contains("gpt-oss");
        dialect
    }

    pub fn takes(&self, field: &str) -> bool {
        !self.refused.contains(field)
    }

    pub fn leave_out(&mut self, fields: impl IntoIterator<Item = &'static str>) {
        self.refused.extend(fields);
    }

    pub fn may_carry(&self, sealed: &Value) -> bool {
        !self.stale.contains(&hash(sealed))
    }

    /// Learns from the refusal of the chat request `body`, or of its translation, if `reason` names something that a request
    /// can do without.
    pub fn learn(&mut self, reason: &str, body: &Value) {
        let is_named =
            |field: &&str| names(reason, field) || (*field == "response_format" && names(reason, "json_schema"));
        let sent = UNCOMMON.into_iter().chain(OPTIONAL).filter(|field| !body[field].is_null());
        let named: Vec<_> = sent.filter(is_named).collect();
        let mut extras = self.api.extras().iter().filter(|(word, field)| names(reason, word) && self.takes(field));
        let needs_effort_set =
            self.api == Api::Chat && names(reason, "reasoning_effort") && body["reasoning_effort"].is_null();
        if let Some((field, _)) = self.api.sealed_reasoning().filter(|(_, word)| names(reason, word)) {
            self.stale.extend(items(&body["messages"]).flat_map(|message| items(&message[field])).map(hash));
        } else if self.api == Api::Chat && reason.contains("/responses") && self.takes("responses") {
            self.api = Api::Responses;
        } else if needs_effort_set {
            self.needs_no_effort = true;
        } else if !named.is_empty() {
            self.refused.extend(named);
        } else if let Some((_, field)) = extras.next() {
            self.refused.insert(field);
        } else if let Some(field) = self.reasoning_field.filter(|field| names(reason, field)) {
            self.refused.insert(field);
        } else if complaint::is_about_several_calls(reason) {
            self.repairs.single_calls = true;
        } else if complaint::is_about_a_turn_after_a_result(reason) {
            self.repairs.answers_results = true;
        }
    }

    /// For a refusal that names nothing: the request that the most endpoints take.
    pub fn be_plain(&mut self) {
        self.refused.extend(UNCOMMON.into_iter().chain(self.reasoning_field));
        self.repairs = Repairs { answers_results: true, single_calls: true };
    }

    /// What to tell the user of a change from `earlier`, in which `body` was written.
    pub fn warnings(&self, earlier: &Self, body: &Value) -> Vec<String> {
        let missed = self.refused.iter().filter(|field| !body[field].is_null() && !UNMISSED.contains(field));
        let mut warnings: Vec<_> =
            missed.map(|field| format!("the endpoint does not take `{field}`, so it is left out")).collect();
        if self.describes_tools != earlier.describes_tools {
            warnings.push("the endpoint refuses tools, so they are described in the prompt".to_owned());
        }
        if self.needs_no_effort != earlier.needs_no_effort {
            warnings.push("the endpoint takes tools only with reasoning off, so the model does not reason".to_owned());
        }
        warnings
    }
}
