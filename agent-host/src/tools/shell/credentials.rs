//! A tool's settings without the passwords in them.

use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;
const SIGNS: [&str; 9] = ["_auth", "authorization", "authident", "credential", "key", "pass", "pwd", "secret", "token"];
/// Any other of Gradle's properties is named by its user, and most are passwords.
const GRADLES_OWN: [&str; 4] = ["org.gradle.", "kotlin.", "android.", "systemProp."];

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
    let mut is_in_element = false;
    let is_kept = |line: &&str| {
        let is_dropped = is_in_element || has_sign(line);
        // In XML, a value may stand on a line of its own.
        let is_start = line.trim_start().strip_prefix('<').is_some_and(|tag| tag.starts_with(char::is_alphabetic));
        is_in_element = is_dropped && (is_in_element || is_start) && !line.contains("</") && !line.contains("/>");
        !is_dropped
    };
    text.split_inclusive('\n').filter(is_kept).map(without_logins).collect()
}

/// What a command may read in place of the settings at `path`. `None` if they hold no password.
pub(super) fn stand_in(path: &Path) -> Option<Vec<u8>> {
    if path.metadata().ok().filter(std::fs::Metadata::is_file).is_none_or(|meta| meta.len() > MAX_BYTES) {
        return path.is_file().then(Vec::new);
    }
    let Ok(text) = plumbing::text::read_settings(path) else { return Some(Vec::new()) };
    let is_known =
        |line: &&str| !path.ends_with("gradle.properties") || GRADLES_OWN.iter().any(|own| line.starts_with(own));
    Some(redacted(&text.split_inclusive('\n').filter(is_known).collect::<String>()))
        .filter(|clean| *clean != text)
        .map(String::into_bytes)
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
            ("<password>\n  heron\n</password>\n<id>a</id>\n", "<id>a</id>\n"),
            ("[sendemail]\n\tsmtpPass = heron\n", "[sendemail]\n"),
            ("<id>a</id>\r\n<password>heron</password>\r\n", "<id>a</id>\r\n"),
        ] {
            assert_eq!(redacted(given), clean);
        }
        let harmless =
            "[branch \"fix-token\"]\n\tmerge = refs/heads/fix-token\n\turl = ssh://git@h.example/a\nauthor=Ann\n";
        assert_eq!(redacted(harmless), harmless);
    }
}
