//! The YAML at the start of a `SKILL.md`.

use serde_json::Value;

/// The front matter, and what follows it.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let mut lines = text.trim_start().split_inclusive('\n');
    let rest = &text.trim_start()[lines.next().filter(|line| line.trim_end() == "---")?.len()..];
    let length: usize = lines.take_while(|line| line.trim_end() != "---").map(str::len).sum();
    Some((&rest[..length], rest[length..].strip_prefix("---")?.trim()))
}

/// People write descriptions with a colon and no quotes, which YAML refuses, so those are quoted for a second try.
pub(super) fn parse(yaml: &str) -> Result<Value, String> {
    let quoted = |line: &str| match line.strip_prefix("description: ").filter(|value| value.contains(": ")) {
        Some(value) => format!("description: {}\n", Value::from(value)),
        None => format!("{line}\n"),
    };
    serde_saphyr::from_str(yaml).or_else(|error| {
        let why = error.to_string().lines().next().unwrap_or_default().to_owned();
        serde_saphyr::from_str(&yaml.lines().map(quoted).collect::<String>()).map_err(|_| why)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn front_matter_is_found_whatever_follows(description in "[a-zé]{4,9}x(: [a-z]{1,9}){0,2}", body in "(---|[a-zé \n]){0,20}", noise in "(---|.|\n){0,30}") {
            let text = format!("\n--- \nname: a\ndescription: {description}\n---\n{body}");
            let (head, rest) = split(&text).unwrap();
            prop_assert_eq!((&parse(head).unwrap()["description"], rest), (&description.into(), body.trim()));
            split(&noise).map(|(head, _)| parse(head));
        }
    }
}
