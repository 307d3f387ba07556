//! The `.env` file that an entry names. Nothing in it is expanded, since passwords hold dollar signs.

pub(super) fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let mut pairs = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let line = rest.split_inclusive('\n').next().unwrap_or(rest);
        let mut used = line.len();
        if let Some((name, value)) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')) {
            let start = line.len() - value.trim_start_matches([' ', '\t']).len();
            let value = match quoted(&rest[start..]) {
                Some((value, length)) => {
                    used = rest[start + length..].find('\n').map_or(rest.len(), |end| start + length + end + 1);
                    value
                }
                None => {
                    let comment = value.match_indices('#').find(|(at, _)| value[..*at].ends_with([' ', '\t']));
                    value[..comment.map_or(value.len(), |(at, _)| at)].trim().to_owned()
                }
            };
            pairs.push((name.trim().trim_start_matches("export ").trim().to_owned(), value));
        }
        rest = &rest[used..];
    }
    pairs
}

/// The value in quotes that `text` starts with, which may span lines, and its length there.
fn quoted(text: &str) -> Option<(String, usize)> {
    let mut letters = text.char_indices().peekable();
    let quote = letters.next().map(|(_, quote)| quote).filter(|quote| matches!(quote, '"' | '\''))?;
    let mut value = String::new();
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return Some((value, at + 1));
        }
        let escaped = letters.next_if(|(_, next)| quote == '"' && letter == '\\' && matches!(next, 'n' | '"' | '\\'));
        value.push(escaped.map_or(letter, |(_, next)| if next == 'n' { '\n' } else { next }));
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_come_back_as_written(value in r#"[a$ #=é"\\\n]{0,12}"#) {
            let escaped = value.replace('\\', r"\\").replace('"', "\\\"");
            let text = format!("# a=b\r\nexport A = \"{escaped}\" # \"c\"\nB='{value}'\n\nC=x=1#2\t# d");
            let pairs = [("A", value.as_str()), ("B", &value), ("C", "x=1#2")].map(|(name, value)| (name.to_owned(), value.to_owned()));
            prop_assert_eq!(super::parse(&text), pairs);
            // Any text at all gives at most one pair for each line.
            prop_assert!(super::parse(&value).len() <= value.lines().count());
        }
    }
}
