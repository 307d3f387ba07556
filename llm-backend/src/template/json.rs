//! JSON as Python's `json.dumps` writes it, which is what models were trained on.

use std::fmt::Write;

use serde_json::Value;

#[derive(Default)]
pub(super) struct Style {
    pub indent: Option<String>,
    pub separators: Option<(String, String)>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

pub(crate) fn python_json(value: &Value) -> String {
    Style::default().dumps(value)
}

impl Style {
    pub fn dumps(&self, value: &Value) -> String {
        let mut out = String::new();
        self.write(value, 0, &mut out);
        out
    }

    fn write(&self, value: &Value, depth: usize, out: &mut String) {
        let (brackets, mut members): (_, Vec<_>) = match value {
            Value::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Value::Object(object) => (['{', '}'], object.iter().map(|(key, item)| (Some(key), item)).collect()),
            scalar => return self.scalar(scalar, out),
        };
        if self.sort_keys {
            members.sort_by_key(|(key, _)| *key);
        }
        let default = (if self.indent.is_some() { "," } else { ", " }, ": ");
        let (comma, colon) = self.separators.as_ref().map_or(default, |(comma, colon)| (comma, colon));
        let line = |depth| self.indent.as_ref().map(|indent| format!("\n{}", indent.repeat(depth))).unwrap_or_default();
        out.push(brackets[0]);
        for (index, (key, item)) in members.iter().enumerate() {
            out.extend([if index > 0 { comma } else { "" }, &line(depth + 1)]);
            if let Some(key) = key {
                self.scalar(&key.as_str().into(), out);
                out.push_str(colon);
            }
            self.write(item, depth + 1, out);
        }
        if !members.is_empty() {
            out.push_str(&line(depth));
        }
        out.push(brackets[1]);
    }

    fn scalar(&self, value: &Value, out: &mut String) {
        if let Some(float) = value.as_f64().filter(|_| value.is_f64()) {
            return out.push_str(&python_float(float));
        } else if !self.ensure_ascii {
            return out.push_str(&value.to_string());
        }
        for unit in value.to_string().encode_utf16() {
            let _ = if unit < 0x7F { write!(out, "{}", unit as u8 as char) } else { write!(out, "\\u{unit:04x}") };
        }
    }
}

/// Python changes to an exponent below 1e-4 and from 1e16, and gives it a sign and two digits.
pub(super) fn python_float(float: f64) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..16).contains(&power) => format!("{digits}e{power:+03}"),
        _ if float.fract() == 0.0 => format!("{float:.1}"),
        _ => float.to_string(),
    }
}
