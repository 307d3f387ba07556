//! Telling the variables that hold secrets.

const MARKS: [&str; 7] = ["AUTH", "CREDENTIAL", "KEY", "PASS", "PRIVATE", "SECRET", "TOKEN"];

/// Whether its name is that of a secret, or its value a URL with a password.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase().replace("AUTHOR_", "");
    let login = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    MARKS.iter().any(|mark| name.contains(mark)) || login.is_some()
}
