//! Keeping the values of a workflow's variables out of what is stored and shown.

use serde_json::Value;

use crate::steps::in_url;

pub const MASK: &str = "[hidden]";
/// A shorter value, such as `1` or `dev`, is no secret, and hiding it would garble the results.
const MIN_BYTES: usize = 4;

/// Each value in the forms in which a program may quote it, the longest first.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(variables: &[String]) -> Self {
        let mut forms = Vec::new();
        for value in variables.iter().filter_map(|name| std::env::var(name).ok()) {
            let quoted = Value::from(value.as_str()).to_string();
            forms.extend([in_url(&value), quoted[1..quoted.len() - 1].to_owned(), value.trim().to_owned()]);
        }
        forms.retain(|form| form.len() >= MIN_BYTES);
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        Self(forms)
    }

    pub fn hide_in_text(&self, mut text: String) -> String {
        for secret in &self.0 {
            text = text.replace(secret, MASK);
        }
        text
    }

    pub fn hide(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide_in_text(text.clone()).into(),
            Value::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            Value::Array(items) => items.iter().map(|item| self.hide(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), self.hide(field))).collect(),
            other => other.clone(),
        }
    }
}
