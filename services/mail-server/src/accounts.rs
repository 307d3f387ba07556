//! The accounts file, and where a password or a token comes from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub host: String,
    port: Option<u16>,
    pub user: String,
    password: Option<String>,
    password_env: Option<String>,
    password_command: Option<Command>,
    /// Prints an OAuth access token. It is run for each new connection.
    token_command: Option<Command>,
    ssl: Option<bool>,
    #[serde(default)]
    pub starttls: bool,
    email: Option<String>,
    /// Certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

pub enum Secret {
    Password(String),
    Token(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Words(Vec<String>),
    ShellLine(String),
}

#[derive(Deserialize)]
struct File<T> {
    accounts: Option<T>,
}

pub fn load(path: &Path) -> Result<BTreeMap<String, Account>> {
    let text = plumbing::text::read_settings(path)?;
    if serde_saphyr::from_str::<BTreeMap<String, Option<[(); 0]>>>(&text)
        .is_ok_and(|file| file.keys().all(|key| key == "accounts"))
    {
        return Ok(BTreeMap::new());
    }
    let file: File<BTreeMap<String, Account>> = serde_saphyr::from_str(&text).map_err(|error| {
        // The parser quotes the lines around a fault, and those may hold a password.
        let cause = error.without_snippet().to_string();
        let place = error.location().map(|place| format!("line {}, column {}", place.line(), place.column()));
        let missing = ["host", "user"].into_iter().find(|key| cause.contains(&format!("missing field `{key}`")));
        let fields =
            "host, port, user, password, password_env, password_command, token_command, ssl, starttls, email, ca_file";
        let advice = missing.map_or(format!("not valid; `accounts` maps each id to some of: {fields}"), |key| {
            format!("an account needs `{key}`")
        });
        anyhow!("{}: {advice}", place.unwrap_or_else(|| "the file".into()))
    })?;
    let mut accounts = file.accounts.context("it has no `accounts`")?;
    for (id, account) in &mut accounts {
        account.ca_file = account.ca_file.as_ref().map(|file| path.parent().unwrap_or(path).join(file));
        let is_local = plumbing::loopback::is_host(&account.host);
        ensure!(
            account.ssl() || account.starttls || is_local,
            "the account `{id}` would send its password unencrypted; set ssl or starttls"
        );
    }
    Ok(accounts)
}

impl Account {
    pub fn ssl(&self) -> bool {
        self.ssl.unwrap_or(!self.starttls)
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(if self.ssl() { 993 } else { 143 })
    }

    pub fn address(&self) -> &str {
        self.email.as_deref().unwrap_or(&self.user)
    }

    pub async fn secret(&self) -> Result<Secret> {
        match (&self.password, &self.password_env, &self.password_command, &self.token_command) {
            (Some(password), None, None, None) => Ok(Secret::Password(password.clone())),
            (None, Some(name), None, None) => {
                let password = std::env::var(name).ok().map(Secret::Password);
                password.with_context(|| format!("the variable {name}, for the password, is not set"))
            }
            (None, None, Some(command), None) => command.first_line("password_command").await.map(Secret::Password),
            (None, None, None, Some(command)) => command.first_line("token_command").await.map(Secret::Token),
            _ => bail!("the account needs exactly one of password, password_env, password_command and token_command"),
        }
    }
}

impl Command {
    async fn first_line(&self, key: &str) -> Result<String> {
        let mut command = match self {
            Self::Words(words) => {
                let (program, arguments) = words.split_first().with_context(|| format!("{key} is empty"))?;
                let mut command = tokio::process::Command::new(program);
                command.args(arguments);
                command
            }
            Self::ShellLine(line) => plumbing::program::shell(line),
        };
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(Duration::from_secs(60), output).await;
        let output = output.with_context(|| format!("{key} took over a minute"))?;
        let output = output.with_context(|| format!("{key} could not be run"))?;
        ensure!(output.status.success(), "{key} failed with {}", output.status);
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
    }
}
