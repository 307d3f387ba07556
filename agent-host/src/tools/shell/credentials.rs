//! A tool's settings without the passwords in them.

use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;
const SIGNS: [&str; 10] = [
    "_auth",
    "authorization",
    "authident",
    "apikey",
    "passphrase",
    "password",
    "privatekey",
    "private key",
    "secret",
    "token",
];

/// `line` without the user and the password of each web address. That of `ssh://git@…` is no secret.
fn without_logins(line: &str) -> String {
    let mut parts = line.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let host = part.split(['/', ' ', '"']).next().unwrap_or_default();
        let login = host.rfind('@').filter(|_| !clean.ends_with("ssh")).map_or(0, |at| at + 1);
        clean.extend(["://", &part[login..]]);
    }
    clean
}

fn redacted(text: &str) -> String {
    // A branch, a remote or an address may have any name.
    let is_a_name = |line: &str| {
        ["[", "merge ", "fetch ", "url ", "path "].iter().any(|start| line.trim_start().starts_with(start))
    };
    let has_sign = |line: &str| SIGNS.iter().any(|sign| line.to_lowercase().contains(sign)) && !is_a_name(line);
    text.split_inclusive('\n').filter(|line| !has_sign(line)).map(without_logins).collect()
}

/// What a command may read in place of the settings at `path`. `None` if they hold no password.
pub(super) fn stand_in(path: &Path) -> Option<Vec<u8>> {
    if path.metadata().ok().filter(std::fs::Metadata::is_file).is_none_or(|meta| meta.len() > MAX_BYTES) {
        return path.is_file().then(Vec::new);
    }
    let Ok(text) = plumbing::text::read_settings(path) else { return Some(Vec::new()) };
    Some(redacted(&text)).filter(|clean| *clean != text).map(String::into_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_go_and_the_rest_stays() {
        for (given, clean) in [
            ("registry=https://r.example/\n//r.example/:_authToken=heron\n", "registry=https://r.example/\n"),
            (
                "[remote \"o\"]\n\turl = https://ann:heron@h.example/a@b\n",
                "[remote \"o\"]\n\turl = https://h.example/a@b\n",
            ),
            ("<id>a</id>\r\n<password>heron</password>\r\n", "<id>a</id>\r\n"),
        ] {
            assert_eq!(redacted(given), clean);
        }
        let harmless =
            "[branch \"fix-token\"]\n\tmerge = refs/heads/fix-token\n\turl = ssh://git@h.example/a\nauthor=Ann\n";
        assert_eq!(redacted(harmless), harmless);
    }
}
