//! Telling the places in a command where a value stays data from those where it would be run.

use anyhow::{Result, ensure};

/// Programs that read an argument, or their input, as code.
const INTERPRETERS: [&str; 36] = [
    "sh",
    "bash",
    "rbash",
    "dash",
    "zsh",
    "ksh",
    "mksh",
    "ash",
    "fish",
    "csh",
    "tcsh",
    "python",
    "pypy",
    "perl",
    "ruby",
    "node",
    "nodejs",
    "deno",
    "bun",
    "php",
    "lua",
    "luajit",
    "tclsh",
    "rscript",
    "py",
    "pyw",
    "pythonw",
    "cscript",
    "wscript",
    "mshta",
    "autohotkey",
    "osascript",
    "awk",
    "gawk",
    "mawk",
    "sed",
];
/// Programs that run the rest of their arguments as a command.
const WRAPPERS: [&str; 12] =
    ["env", "timeout", "sudo", "doas", "nice", "nohup", "xargs", "stdbuf", "setsid", "busybox", "flock", "time"];
/// Programs that join all their arguments into one line for a shell.
const JOINERS: [&str; 8] = ["ssh", "wsl", "forfiles", "cmd", "powershell", "pwsh", "watch", "su"];

/// A program's name in lower case, without its folder, version or extension.
fn program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    let stem = [".exe", ".com", ".cmd", ".bat"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    stem.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.').to_owned()
}

/// Where plain arguments begin in a command that runs an interpreter as `NAME -c CODE` or `NAME SCRIPT`.
/// With any other options, code cannot be told from data.
pub fn after_script(words: &[String]) -> Option<usize> {
    let at = words.iter().position(|word| INTERPRETERS.contains(&&*program(word)))?;
    let name = program(&words[at]);
    let is_python = matches!(name.as_str(), "python" | "py");
    let is_plain_switch =
        |word: &&String| is_python && matches!(word.as_str(), "-u" | "-B" | "-E" | "-I" | "-O" | "-s");
    let at = at + words[at + 1..].iter().take_while(is_plain_switch).count();
    let first = words.get(at + 1)?;
    let takes_c = name.ends_with("sh") || is_python;
    match first.strip_prefix('-') {
        Some("c" | "ec" | "euc" | "lc")
            if takes_c && words.get(at + 2).is_some_and(|code| !code.starts_with(['-', '+'])) =>
        {
            Some(at + 3)
        }
        None if !first.starts_with('+') && words[at + 2..].iter().all(|word| takes_c || !word.starts_with('-')) => {
            Some(at + 2)
        }
        _ => None,
    }
}

pub fn check(words: &[String], stdin: Option<&str>) -> Result<()> {
    let has_value = |word: &str| word.contains("{{");
    ensure!(
        words.first().is_some_and(|program| !has_value(program)),
        "its command needs a program, which cannot come from a template"
    );
    let runs = |names: &[&str]| words.iter().any(|word| names.contains(&&*program(word)));
    let is_safe = match after_script(words).filter(|_| !runs(&JOINERS)) {
        Some(start) => !words[..start].iter().any(|word| has_value(word)),
        None if runs(&INTERPRETERS) || runs(&JOINERS) || WRAPPERS.contains(&&*program(&words[0])) => {
            !words.iter().map(String::as_str).chain(stdin).any(has_value)
        }
        None => true,
    };
    ensure!(
        is_safe,
        "a template cannot be part of a shell line, a script or a wrapped command. Use [sh, -c, SCRIPT, sh, VALUE], or the step's `env` key"
    );
    Ok(())
}
