//! Callers' keys. Only their hashes are stored; a key is random enough that a fast hash will do.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const FILE: &str = "keys.json";
const FORMAT: u64 = 1;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key, and print it this once
    Add {
        name: String,
        /// A tier of the policy
        #[arg(long)]
        tier: String,
        /// Keys of one user share their limits [default: NAME]
        #[arg(long)]
        user: Option<String>,
        /// A span such as 30d, 12h or 90s, a day, or an RFC 3339 time
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
    },
    /// List the keys
    List,
    /// End a key at once, on open connections too
    Revoke { name: String },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Keys {
    format: u64,
    keys: Vec<Key>,
}

#[derive(Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub user: String,
    pub tier: String,
    hash: String,
    /// Milliseconds since 1970.
    expires: Option<i64>,
}

pub fn hash(key: &str) -> String {
    blake3::hash(key.as_bytes()).to_string()
}

impl Key {
    pub fn expiry(&self) -> Option<String> {
        Some(chrono::DateTime::from_timestamp_millis(self.expires?)?.format("%FT%TZ").to_string())
    }
}

impl Keys {
    pub fn parse(text: &str) -> Result<Self> {
        let format = serde_json::from_str::<serde_json::Value>(text)?["format"].as_u64().unwrap_or(FORMAT);
        ensure!(format <= FORMAT, "it has format {format}, from a newer release. Upgrade to use it");
        Ok(serde_json::from_str(text)?)
    }

    pub fn valid(&self, hash: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.hash == hash && key.expires.is_none_or(|end| store::now() < end))
    }
}

fn expiry(text: &str) -> Option<i64> {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000)];
    let span = units.iter().find_map(|(unit, size)| {
        text.strip_suffix(unit)?.parse::<u32>().ok().map(|count| store::now() + i64::from(count) * size)
    });
    span.or_else(|| {
        Some(
            chrono::DateTime::parse_from_rfc3339(text)
                .or_else(|_| chrono::DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z")))
                .ok()?
                .timestamp_millis(),
        )
    })
}

/// Returns what to print.
pub fn run(command: Command, folder: &Path) -> Result<String> {
    let path = folder.join(FILE);
    let lock = store::private_file(&folder.join("keys.lock")).with_context(|| folder.display().to_string())?;
    lock.lock()?;
    crate::os::give_to_owner_of(folder, &lock)?;
    let mut keys = if path.exists() {
        Keys::parse(&plumbing::text::read_settings(&path)?).with_context(|| path.display().to_string())?
    } else {
        Keys::default()
    };
    let report = match command {
        Command::List => {
            let row = |key: &Key| {
                format!(
                    "{}\tuser {}\ttier {}\texpires {}\n",
                    key.name,
                    key.user,
                    key.tier,
                    key.expiry().unwrap_or("never".into())
                )
            };
            return Ok(keys.keys.iter().map(row).collect());
        }
        Command::Add { name, tier, user, expires } => {
            let user = user.unwrap_or_else(|| name.clone());
            ensure!(
                [&name, &user, &tier]
                    .iter()
                    .all(|text| (1..=200).contains(&text.len()) && !text.contains(char::is_control)),
                "a name, user or tier is one line of 1 to 200 bytes"
            );
            ensure!(
                keys.keys.iter().all(|key| key.name != name),
                "there is a key called `{name}` already; revoke it first"
            );
            let expires = expires
                .map(|text| {
                    expiry(&text)
                        .context("--expires takes a span such as 30d, a day such as 2030-01-31, or an RFC 3339 time")
                })
                .transpose()?;
            let secret = format!("gw_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple());
            keys.keys.push(Key { name, user, tier, hash: hash(&secret), expires });
            secret + "\n"
        }
        Command::Revoke { name } => {
            keys.keys.remove(
                keys.keys
                    .iter()
                    .position(|key| key.name == name)
                    .with_context(|| format!("there is no key called `{name}`"))?,
            );
            String::new()
        }
    };
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec_pretty(&Keys { format: FORMAT, ..keys })?)?;
    crate::os::give_to_owner_of(folder, draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(report)
}
