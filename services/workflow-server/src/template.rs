//! `{{ inputs.name }}` and `{{ steps.id.field }}`. A value is put in once, and never read as a template itself.

use anyhow::{Context, Result};
use serde_json::Value;

pub type Lookup<'a> = &'a (dyn Fn(&str) -> Result<Value> + Sync);

/// `{{ '{{' }}` is how a text writes the braces themselves.
fn value_of(path: &str, lookup: Lookup) -> Result<Value> {
    if path.trim() == "'{{'" { Ok("{{".into()) } else { lookup(path.trim()) }
}

/// Fills a text. `escape` makes each value safe for where it stands.
pub fn text_with(mut rest: &str, lookup: Lookup, escape: impl Fn(String) -> Result<String>) -> Result<String> {
    let mut out = String::new();
    while let Some((before, inside)) = rest.split_once("{{") {
        let (path, after) = inside.split_once("}}").context("a `{{` has no `}}`")?;
        let value = value_of(path, lookup)?;
        out.extend([before, &escape(value.as_str().map_or_else(|| value.to_string(), str::to_owned))?]);
        rest = after;
    }
    Ok(out + rest)
}

pub fn text(template: &str, lookup: Lookup) -> Result<String> {
    text_with(template, lookup, Ok)
}

/// Fills every text in `value`. A text that is one template and nothing else keeps its value's type.
pub fn fill(value: &Value, lookup: Lookup) -> Result<Value> {
    match value {
        Value::String(template) => match template
            .strip_prefix("{{")
            .and_then(|rest| rest.strip_suffix("}}"))
            .filter(|path| !path.contains("}}"))
        {
            Some(path) => value_of(path, lookup),
            None => text(template, lookup).map(Into::into),
        },
        Value::Array(items) => items.iter().map(|item| fill(item, lookup)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| Ok((key.clone(), fill(field, lookup)?)))
            .collect::<Result<_>>()
            .map(Value::Object),
        other => Ok(other.clone()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_value_goes_in_as_it_is(before in "[^{]*", value in "(.|\\{\\{ x \\}\\}|\\}\\})*", after in "[^{]*") {
            let filled = super::fill(&format!("{before}{{{{ x }}}}{after}").into(), &|_| Ok(value.clone().into())).unwrap();
            prop_assert_eq!(filled, format!("{before}{value}{after}"));
        }
    }
}
