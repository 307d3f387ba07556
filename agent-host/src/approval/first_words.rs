//! Which commands one approval covers. It never covers a form that can do more harm than the one that was approved.

/// Kinds of work whose further words only pick what is tested, built or shown. With any other, such as `git stash` or
/// `make test`, one more word may be another job.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "bun test", "cargo bench", "cargo build", "cargo check", "cargo clippy", "cargo doc", "cargo nextest run", "cargo test", "ctest",
    "deno check", "deno test", "dotnet build", "dotnet test", "git blame", "git diff", "git log", "git show", "git status", "go build",
    "go test", "go vet", "mix test", "mypy", "node --test", "npm run lint", "npm run test", "npm test", "npx eslint", "npx jest",
    "npx vitest run", "pnpm test", "poetry run pytest", "pytest", "python -m mypy", "python -m pytest", "python -m unittest",
    "ruff check", "swift build", "swift test", "uv run pytest", "yarn test",
];
/// The options that only choose, or change what is printed. Any other, such as `--fix` or `--output`, may write.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "--", "-k", "-m", "-n", "-p", "-q", "-s", "-t", "-v", "-vv", "-x", "-run", "-count", "-race", "--all", "--all-features", "--all-targets",
    "--bin", "--cached", "--doc", "--exact", "--features", "--filter", "--graph", "--lf", "--lib", "--locked", "--name-only", "--name-status",
    "--no-fail-fast", "--nocapture", "--offline", "--oneline", "--package", "--porcelain", "--quiet", "--release", "--run", "--short",
    "--staged", "--stat", "--tb", "--test", "--tests", "--verbose", "--workspace",
];

/// The words of a line that runs one program, and in which no shell would expand anything.
fn plain(line: &str) -> Option<Vec<&str>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " -_./:=,+\"'".contains(letter);
    line.chars().all(is_plain).then(|| line.split(' ').filter(|word| !word.is_empty()).collect())
}

fn is_harmless(word: &str) -> bool {
    let word = word.replace(['"', '\''], "");
    let option = word.split('=').next().unwrap_or_default();
    let is_count = option.len() > 1 && option.bytes().skip(1).all(|byte| byte.is_ascii_digit());
    !word.starts_with('-') || is_count || HARMLESS.contains(&option)
}

/// The first words of `line`, such as `cargo test`, if it and the other lines that begin so do the same kind of work.
pub(crate) fn first_words(line: &str) -> Option<String> {
    let words = plain(line)?;
    let program = words.first().filter(|program| !program.contains('='))?.rsplit('/').next()?;
    let program = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let length = KINDS
        .iter()
        .map(|kind| kind.split(' ').collect::<Vec<_>>())
        .find_map(|kind| (kind[0] == program && words[1..].starts_with(&kind[1..])).then_some(kind.len()))?;
    words[length..].iter().all(|word| is_harmless(word)).then(|| words[..length].join(" "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn first_words_name_a_kind_of_work() {
        for (line, words) in [
            ("cargo  test -p core 'a b'", "cargo test"),
            ("python3 -m pytest -q --tb=short tests/a.py", "python3 -m pytest"),
            (".venv/bin/pytest tests/a.py", ".venv/bin/pytest"),
            ("git log -5 --oneline", "git log"),
        ] {
            assert_eq!(first_words(line).as_deref(), Some(words));
        }
    }

    #[test]
    fn a_line_with_a_more_destructive_form_is_approved_only_as_it_stands() {
        for line in [
            "git clean -n",
            "git stash list",
            "git branch",
            "git push",
            "git checkout main",
            "make test",
            "npm run db",
            "python manage.py test",
            "rm tmp.txt",
            "A=/pytest rm x",
            "",
        ] {
            assert_eq!(first_words(line), None, "{line}");
        }
    }

    #[test]
    fn an_option_that_may_write_is_not_covered() {
        for line in
            ["git diff --output=a.rs", "ruff check '--fix'", "pytest --basetemp=.", "npm test -- -u", "pytest @args"]
        {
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
