//! Which environment variables a child gets, and which hold secrets.

/// Paths, locale, proxy and certificate settings. Keys and tokens stay behind.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TERM TMPDIR TEMP TMP TZ LANG LANGUAGE DISPLAY WAYLAND_DISPLAY \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE PIP_CERT NIX_SSL_CERT_FILE APPDATA LOCALAPPDATA HOMEDRIVE HOMEPATH USERNAME USERPROFILE \
    SYSTEMDRIVE SYSTEMROOT WINDIR COMSPEC PATHEXT PROGRAMFILES PROGRAMFILES(X86) PROGRAMDATA PROCESSOR_ARCHITECTURE";
/// Anywhere in a name.
const SECRET_MARKS: [&str; 12] =
    ["AUTH", "COOKIE", "CRED", "DSN", "KEY", "PASS", "PIN", "PRIVATE", "PW", "SECRET", "TOK", "WEBHOOK"];
/// As a whole word of a name.
const SECRET_WORDS: [&str; 4] = ["CODE", "OTP", "PAT", "SALT"];

/// Whether `name`, in any case, is one of the words of `list`.
pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// Whether any child gets this variable.
pub fn is_inherited(name: &str) -> bool {
    name.starts_with("LC_") || name.starts_with("XDG_") || is_listed(INHERITED, name)
}

/// Whether this is the name of a password, a key or the like.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace("AUTHOR_", "");
    SECRET_MARKS.iter().any(|mark| name.contains(mark)) || name.split('_').any(|word| SECRET_WORDS.contains(&word))
}

/// Whether `value` has a URL with a user or a password.
pub fn has_login(value: &str) -> bool {
    value.split("://").skip(1).any(|rest| rest.split('/').next().is_some_and(|host| host.contains('@')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_names_are_told_from_their_lookalikes() {
        let secrets = ["MYSQL_PWD", "GH_PAT", "db_pw", "SLACK_WEBHOOK_URL", "OPENAI_API_KEY"];
        assert_eq!(secrets.map(is_secret_name), [true; 5]);
        assert_eq!(["PATH", "GIT_AUTHOR_NAME", "NODE_ENV"].map(is_secret_name), [false; 3]);
    }
}
