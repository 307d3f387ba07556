//! Files that hold secrets, whose content no search of a folder gives out.

use std::path::Path;

const FOLDERS: [&str; 4] = [".aws", ".gnupg", ".kube", ".ssh"];
const NAMES: [&str; 9] =
    [".env", ".envrc", ".git-credentials", ".htpasswd", ".netrc", ".npmrc", ".pgpass", ".pypirc", "_netrc"];
/// With one of the endings of a settings file.
const STEMS: [&str; 3] = ["credentials", "secret", "secrets"];
const SETTINGS: [&str; 7] = ["conf", "ini", "json", "toml", "txt", "yaml", "yml"];
const STARTS: [&str; 7] = [".env.", ".env-", ".env_", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const ENDINGS: [&str; 10] = [".env", ".env~", ".jks", ".kdbx", ".key", ".keystore", ".p12", ".pem", ".pfx", ".ppk"];
/// Parts of a name that mark a template, or the public half of a key.
const HARMLESS: [&str; 8] = ["defaults", "dist", "example", "pub", "sample", "schema", "template", "tmpl"];
/// These are code, where a text is searched for names.
const NOT_FILES: [&str; 4] = ["import.meta.env", "process.env", "self.env", "this.env"];

/// Whether a file at this path is of a kind that holds passwords or keys, such as `.env` or `id_rsa`.
/// Templates such as `.env.example` are not.
pub fn is_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    // Windows ignores these at the end of a name.
    let name = name.trim_end_matches(['.', ' ', '\n', '\r']);
    let is_of_kind = NAMES.contains(&name)
        || name
            .trim_start_matches('.')
            .rsplit_once('.')
            .is_some_and(|(stem, ending)| STEMS.contains(&stem) && SETTINGS.contains(&ending))
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || path.iter().any(|part| FOLDERS.iter().any(|folder| part.eq_ignore_ascii_case(folder)));
    is_of_kind && !NOT_FILES.contains(&name) && !name.split(['.', '-', '_']).any(|part| HARMLESS.contains(&part))
}

/// How much of a file's start [`is_private_key`] looks at.
pub(crate) const KEY_SAMPLE_BYTES: usize = 512;

/// Whether a file of any name begins as a private key does, by itself or in a service account's JSON.
pub(crate) fn is_private_key(start: &[u8]) -> bool {
    let start = &start[..start.len().min(KEY_SAMPLE_BYTES)];
    let is_key_or_json = matches!(start.trim_ascii_start().first(), Some(b'-' | b'{'));
    let has = |marker: &[u8]| memchr::memmem::find(start, marker).is_some();
    is_key_or_json && has(b"-----BEGIN ") && has(b"PRIVATE KEY")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_templates_and_public_keys() {
        for secret in [
            ".env",
            "app/.ENV.local",
            "prod.env",
            "app/secrets.toml",
            "id_ed25519",
            "tls/site.pem",
            ".aws/credentials",
            ".env ",
        ] {
            assert!(is_secret_name(Path::new(secret)), "{secret}");
        }
        for plain in
            [".env.example", "sample.env", ".ssh/id_rsa.pub", "environment.md", "keys.txt", ".env/lib/a.py", ""]
        {
            assert!(!is_secret_name(Path::new(plain)), "{plain}");
        }
        assert!(
            is_private_key(b"-----BEGIN OPENSSH PRIVATE KEY-----\n") && !is_private_key(b"-----BEGIN CERTIFICATE-----")
        );
    }
}
