//! Keeping the values of a workflow's variables out of what is stored and shown.

use serde_json::Value;

use crate::steps::in_url;

pub const MASK: &str = "[hidden]";
/// A shorter value, such as `1` or `dev`, is no secret.
const MIN_BYTES: usize = 4;
/// A shorter value, such as `test`, counts in results only if its variable's name is that of a secret.
const SURE_BYTES: usize = 12;

/// Each value in the forms in which a program may quote it, the longest first.
pub struct Secrets(Vec<String>);

fn is_likely_secret(name: &str, value: &str) -> bool {
    let is_place = std::path::Path::new(value).is_absolute() && std::path::Path::new(value).exists();
    !is_place && (value.len() >= SURE_BYTES || plumbing::variables::is_secret_name(name))
}

/// `json` with what is not ASCII escaped, as Python and PHP write it.
fn in_ascii(json: &str) -> String {
    let unit = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii).map_or(format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    json.encode_utf16().map(unit).collect()
}

impl Secrets {
    /// For errors, in which any variable is hidden.
    pub fn of_all(variables: &[String]) -> Self {
        Self::of(variables, |_, _| true)
    }

    /// For results, which hiding a folder or a plain word would garble.
    pub fn of_likely(variables: &[String]) -> Self {
        Self::of(variables, is_likely_secret)
    }

    fn of(variables: &[String], counts: fn(&str, &str) -> bool) -> Self {
        let mut forms = Vec::new();
        for value in variables.iter().filter_map(|name| std::env::var(name).ok().filter(|value| counts(name, value))) {
            let quoted = Value::from(value.as_str()).to_string();
            let json = &quoted[1..quoted.len() - 1];
            forms.extend([in_url(&value), json.to_owned(), in_ascii(json), in_ascii(json).replace('/', "\\/")]);
            forms.push(value.trim().to_owned());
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
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (self.hide_in_text(key.clone()), self.hide(field))).collect()
            }
            other => other.clone(),
        }
    }
}
