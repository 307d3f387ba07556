//! minijinja, set up to render as the Jinja2 of Hugging Face's `transformers` does.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, Value};

use super::json::{Style, python_float};

/// A template comes from a downloaded file, so it may not run for ever. Real ones use a small part of this.
const FUEL: u64 = 200_000_000;

/// The variable whose value, if it is set, a template gets in place of the date.
pub(super) const DATE_WORDS: &str = "words_for_the_date";

pub(super) struct Jinja(Environment<'static>);

impl Jinja {
    pub fn new(source: &str) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_formatter(|out, _, value| Ok(out.write_str(&python_str(value))?));
        environment.add_filter("string", |value: &Value| python_str(value));
        environment.add_filter("tojson", tojson);
        environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
        environment.add_test("sequence", |value: &Value| {
            matches!(value.kind(), ValueKind::Seq | ValueKind::Map | ValueKind::String)
        });
        environment.add_function("raise_exception", |message: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_function("strftime_now", |state: &State, format: &str| {
            if let Some(words) = state.lookup(DATE_WORDS).filter(|words| !words.is_undefined()) {
                return Ok(words.to_string());
            }
            let mut text = String::new();
            std::fmt::write(&mut text, format_args!("{}", chrono::Local::now().format(format)))
                .map(|()| text)
                .map_err(Error::from)
        });
        environment.add_template_owned("chat", without_generation_tags(source))?;
        Ok(Self(environment))
    }

    pub fn render(&self, context: &serde_json::Value) -> Result<String, Error> {
        self.0.get_template("chat")?.render(Value::from(Serde(context)))
    }
}

/// `{% generation %}` marks text for training, and renders like a block that is always taken.
fn without_generation_tags(source: &str) -> String {
    let mut parts = source.split("{%");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        plain.push_str("{%");
        plain.push_str(&match part.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+', ' '])) {
            Some("generation") => part.replacen("generation", "if true", 1),
            Some("endgeneration") => part.replacen("endgeneration", "endif", 1),
            _ => part.to_owned(),
        });
    }
    plain.replace("\r\n", "\n")
}

fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent = options.get::<Option<Value>>("indent")?.filter(|indent| !indent.is_none());
    let separators =
        options.get::<Option<Vec<String>>>("separators")?.and_then(|pair| <[String; 2]>::try_from(pair).ok());
    let style = Style {
        indent: indent
            .map(|indent| indent.as_usize().map_or_else(|| indent.to_string(), |width| " ".repeat(width.min(64)))),
        separators: separators.map(Into::into),
        sort_keys: options.get::<Option<bool>>("sort_keys")?.unwrap_or(false),
        ensure_ascii: options.get::<Option<bool>>("ensure_ascii")?.unwrap_or(false),
    };
    let value =
        serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(style.dumps(&value))
}

fn python_str(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    let members = || value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::Seq => format!("[{}]", list(members().map(|item| python_repr(&item)).collect())),
        ValueKind::Map => {
            let pair = |key: Value| {
                format!("{}: {}", python_repr(&key), python_repr(&value.get_item(&key).unwrap_or_default()))
            };
            format!("{{{}}}", list(members().map(pair).collect()))
        }
        ValueKind::Number if !value.is_integer() => {
            f64::try_from(value.clone()).map_or_else(|_| value.to_string(), python_float)
        }
        _ => value.to_string(),
    }
}

fn python_repr(value: &Value) -> String {
    let Some(text) = value.as_str() else { return python_str(value) };
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let letter = |letter: char| match letter {
        '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if letter == quote => format!("\\{quote}"),
        _ if letter.is_control() => format!("\\x{:02x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("{quote}{}{quote}", text.chars().map(letter).collect::<String>())
}
