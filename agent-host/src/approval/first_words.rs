//! Which commands one approval covers.

/// Programs whose next word names a kind of work. That of another, such as `rm` or `sudo`, says nothing of the rest.
#[rustfmt::skip]
const TOOLS: [&str; 32] = [
    "bun", "bundle", "cargo", "cmake", "composer", "deno", "dotnet", "git", "go", "gradle", "gradlew", "just", "make", "mix", "mvn", "mypy",
    "node", "npm", "npx", "php", "pip", "pnpm", "poetry", "pytest", "python", "rake", "ruby", "ruff", "swift", "uv", "yarn", "zig",
];
/// Programs that run, or act on, whatever follows them.
#[rustfmt::skip]
const OPEN_ENDED: [&str; 17] = [
    "bash", "cmd", "cp", "env", "find", "mv", "node", "perl", "php", "python", "rm", "ruby", "sh", "ssh", "sudo", "xargs", "zsh",
];
/// A word after which the next one names what is run.
const LEADS_ON: [&str; 4] = ["-m", "exec", "run", "x"];

/// The words of a line that runs one program, and in which no shell would expand anything.
fn plain(line: &str) -> Option<Vec<&str>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " -_./:=,+@\"'".contains(letter);
    line.chars().all(is_plain).then(|| line.split(' ').filter(|word| !word.is_empty()).collect())
}

/// The first words of `line`, such as `cargo test`, if other lines that begin so do the same kind of work.
pub(crate) fn first_words(line: &str) -> Option<String> {
    let words = plain(line)?;
    let count = 2 + words.iter().skip(1).take_while(|word| LEADS_ON.contains(word)).count();
    let (program, rest) = words.get(..count)?.split_first()?;
    let is_telling = |word: &&str| {
        !word.contains(['=', '"', '\''])
            && !OPEN_ENDED.contains(&name(word))
            && (!word.starts_with('-') || LEADS_ON.contains(word))
    };
    (!program.contains('=') && TOOLS.contains(&name(program)) && rest.iter().all(is_telling))
        .then(|| words[..count].join(" "))
}

/// A program's name, without its folder or version.
fn name(word: &str) -> &str {
    word.rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn first_words_name_a_kind_of_work() {
        for (line, words) in [
            ("cargo  test -p core 'a b'", "cargo test"),
            ("python3 -m pytest -q tests/a.py", "python3 -m pytest"),
            ("npm run build", "npm run build"),
            ("python test.py", "python test.py"),
        ] {
            assert_eq!(first_words(line).as_deref(), Some(words));
        }
        for line in [
            "make",
            "rm -rf x",
            "rm tmp.txt",
            "uv run python3",
            "A=/make rm x",
            "python -c 'x'",
            "A=1 make test",
            "/usr/bin/env rm x",
            "uv run sh x",
            "cargo test; ls",
            "",
        ] {
            assert_eq!(first_words(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn nothing_that_a_shell_acts_on_passes(before in "[a-z \"']{0,8}", sign in "[;&|<>$`(){}*?~!#%^\\\\\n\r\t]", after in ".{0,8}") {
            prop_assert_eq!(first_words(&format!("cargo test {before}{sign}{after}")), None);
        }
    }
}
