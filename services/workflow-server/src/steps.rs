//! The five kinds of step. Each gives `text`, and `json` where that text is JSON.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use llm_backend::{Finish, Message, Model, Remote, Request};
use mcp_core::{Config, Hub, HubTool};
use plumbing::ends::Ends;
use plumbing::family::Family;
use plumbing::text::abridged;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::command::after_script;
use crate::definition::{Container, Http, Step};
use crate::template::{self, Lookup};

const MAX_RESULT_BYTES: usize = 4 << 20;
/// How long a tool may still turn up once every server has started or failed.
const TOOL_WAIT: Duration = Duration::from_secs(3);
const PASSED_VARIABLES: [&str; 8] = ["PATH", "HOME", "LANG", "TZ", "TMPDIR", "USER", "XDG_RUNTIME_DIR", "DOCKER_HOST"];
const WINDOWS_VARIABLES: [&str; 9] =
    ["SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES"];

/// What steps are carried out with.
pub struct Means {
    pub folder: PathBuf,
    pub config: Config,
    /// Connected on first use, so that a slow server does not hold up the start.
    pub hub: tokio::sync::OnceCell<Hub>,
    pub model: Option<Remote>,
    pub engine: Option<String>,
}

/// Ends a container when its step or this server ends, since killing the engine's client does not. It waits for
/// its input to close, which even `kill -9` brings about.
#[cfg(unix)]
fn watch_over(engine: &str, name: &str) -> Result<tokio::process::Child> {
    let mut watcher = tokio::process::Command::new("sh");
    watcher.args(["-c", r#"trap '' TERM INT HUP; read -r _; exec "$0" kill "$1""#, engine, name]);
    watcher.process_group(0);
    let watcher = watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    watcher.context("a container step needs `sh`")
}

#[cfg(windows)]
fn watch_over(engine: &str, name: &str) -> Result<tokio::process::Child> {
    let mut watcher = tokio::process::Command::new("cmd");
    // `set /p` waits for a line, or for the end of the input.
    watcher
        .raw_arg(r#"/D /S /C "set /p line= & "%ENGINE%" kill %CONTAINER%""#)
        .env("ENGINE", engine)
        .env("CONTAINER", name);
    Ok(watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

pub fn in_url(value: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(value, UNSAFE).to_string()
}

fn is_passed(variable: &str) -> bool {
    let name = if cfg!(windows) { variable.to_uppercase() } else { variable.to_owned() };
    PASSED_VARIABLES.contains(&&*name) || WINDOWS_VARIABLES.contains(&&*name) || name.starts_with("CONTAINERS_")
}

fn variables(step: &Step, lookup: Lookup) -> Result<Vec<(String, String)>> {
    step.env.iter().map(|(name, value)| Ok((name.clone(), template::text(value, lookup)?))).collect()
}

pub fn result(text: String) -> Result<Value> {
    ensure!(text.len() <= MAX_RESULT_BYTES, "its result is larger than {} MiB", MAX_RESULT_BYTES >> 20);
    Ok(json!({"json": serde_json::from_str::<Value>(&text).ok(), "text": text}))
}

/// Each word stays one argument. A value may start with `-` only where no program takes it for an option.
fn arguments(words: &[String], lookup: Lookup) -> Result<Vec<String>> {
    let word = |(index, word): (usize, &String)| {
        let filled = template::text(word, lookup)?;
        let before = &words[..index];
        let is_safe = word.starts_with('-')
            || before.iter().any(|word| word == "--")
            || after_script(before).is_some_and(|start| words[start - 2].starts_with('-'));
        ensure!(
            is_safe || !filled.starts_with('-'),
            "a value starts with `-`, and could be read as an option. Put `--` before it"
        );
        Ok(filled)
    };
    words.iter().enumerate().map(word).collect()
}

async fn webhook(http: &Http, lookup: Lookup<'_>) -> Result<Value> {
    let url = template::text_with(&http.url, lookup, |value| {
        ensure!(!matches!(&*value, "." | ".."), "a value of `{value}` would change the URL's path");
        Ok(in_url(&value))
    })?;
    let method = http.method.as_deref().unwrap_or(if http.body.is_some() { "POST" } else { "GET" }).to_uppercase();
    // A redirect would let the reply choose the host.
    let mut request =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?.request(method.parse()?, url);
    for (name, value) in &http.headers {
        request = request.header(name, template::text(value, lookup)?);
    }
    request = match http.body.as_ref().map(|body| template::fill(body, lookup)).transpose()? {
        Some(Value::String(text)) => request.body(text),
        Some(body) => request.json(&body),
        None => request,
    };
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(reqwest::Error::without_url)?.filter(|_| body.len() <= MAX_RESULT_BYTES)
    {
        body.extend(chunk);
    }
    let status = response.status();
    let text = String::from_utf8_lossy(&body);
    ensure!(status.is_success(), "HTTP {status}: {}", abridged(&text, 300));
    let mut result = result(text.into_owned())?;
    result["status"] = status.as_u16().into();
    Ok(result)
}

impl Means {
    pub async fn perform(&self, step: &Step, lookup: Lookup<'_>) -> Result<Value> {
        match step {
            Step { tool: Some(tool), .. } => {
                self.tool(tool, template::fill(&step.arguments.clone().into(), lookup)?).await
            }
            Step { prompt: Some(prompt), .. } => {
                let model =
                    self.model.as_ref().context("a prompt step needs workflow-server to be started with --base-url")?;
                let reply = model.complete(Request::new(vec![Message::user(template::text(prompt, lookup)?)])).await?;
                ensure!(reply.finish == Finish::Stop, "the model's reply was cut off");
                result(reply.text)
            }
            Step { http: Some(http), .. } => webhook(http, lookup).await,
            Step { container: Some(container), .. } => self.container(container, step, lookup).await,
            _ => {
                self.command(
                    arguments(step.command.as_deref().unwrap_or_default(), lookup)?,
                    variables(step, lookup)?,
                    step,
                    lookup,
                )
                .await
            }
        }
    }

    /// Waits for the one server that has the tool, and not for the others.
    async fn find_tool(&self, name: &str) -> Result<(&Hub, HubTool)> {
        let connect = || {
            Hub::builder().call_timeout(Duration::from_secs(86_400)).in_background(Duration::ZERO).connect(&self.config)
        };
        let hub = self.hub.get_or_init(connect).await;
        let mut waited = Duration::ZERO;
        while waited < TOOL_WAIT {
            let changed = hub.changed();
            if let Some(tool) = hub.tool(name) {
                return Ok((hub, tool));
            }
            let _ = tokio::time::timeout(TOOL_WAIT / 10, changed).await;
            if hub.status().iter().all(|server| server.info.is_some() || server.error.is_some()) {
                waited += TOOL_WAIT / 10;
            }
        }
        let failures: String =
            hub.status().into_iter().filter_map(|server| Some(format!(". {}", server.error?))).collect();
        bail!("no server in --config has a tool called `{name}`{failures}")
    }

    async fn tool(&self, name: &str, arguments: Value) -> Result<Value> {
        let (hub, tool) = self.find_tool(name).await?;
        let reply = hub.call_tool(&tool, serde_json::from_value(arguments)?, |_| {}).await?;
        let text = reply
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect::<Vec<_>>()
            .join("\n");
        ensure!(reply.is_error != Some(true), "{name} failed: {}", abridged(&text, 1000));
        let mut result = result(text)?;
        reply.structured_content.into_iter().for_each(|structured| result["json"] = structured);
        Ok(result)
    }

    async fn container(&self, container: &Container, step: &Step, lookup: Lookup<'_>) -> Result<Value> {
        let engine = self
            .engine
            .clone()
            .unwrap_or_else(|| if which::which("podman").is_ok() { "podman" } else { "docker" }.to_owned());
        let name = format!("workflow-{}", uuid::Uuid::new_v4().simple());
        let mut words: Vec<_> =
            [&engine, "run", "--rm", "-i", "--name", &name, "--cap-drop=ALL", "--security-opt=no-new-privileges"]
                .map(str::to_owned)
                .into();
        words.extend((!container.network).then(|| "--network=none".to_owned()));
        // Values go through the engine's environment, so that they do not show in the process list, unless the
        // engine would take them for its own.
        let (named, env): (Vec<_>, Vec<_>) =
            variables(step, lookup)?.into_iter().partition(|(name, _)| is_passed(name));
        words.extend(named.iter().map(|(name, value)| format!("--env={name}={value}")));
        words.extend(env.iter().map(|(name, _)| format!("--env={name}")));
        // `:O` puts an overlay on the folder, which so stays as it is.
        words.extend(
            container
                .rootfs
                .iter()
                .flat_map(|root| ["--rootfs".to_owned(), format!("{}:O", self.folder.join(root).display())]),
        );
        words.extend(container.image.iter().cloned().chain(arguments(&container.command, lookup)?));
        let _watcher = watch_over(&engine, &name)?;
        self.command(words, env, step, lookup).await
    }

    async fn command(
        &self,
        words: Vec<String>,
        env: Vec<(String, String)>,
        step: &Step,
        lookup: Lookup<'_>,
    ) -> Result<Value> {
        // Windows itself looks only for `.exe`, and so would miss `npx.cmd`.
        let found = cfg!(windows).then(|| which::which_in(&words[0], std::env::var_os("PATH"), &self.folder).ok());
        let mut command = tokio::process::Command::new(found.flatten().unwrap_or_else(|| words[0].clone().into()));
        command.args(&words[1..]).current_dir(&self.folder).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed))).envs(env);
        let input = template::text(step.stdin.as_deref().unwrap_or_default(), lookup)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Family::spawn(command).with_context(|| format!("cannot run {}", words[0]))?;
        let ((mut stdin, stdout), stderr) =
            child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()).context("no pipes")?;
        // What the command leaves running is ended, or it would hold the pipes open.
        let ending = async {
            let status = child.wait().await;
            child.end().await;
            status
        };
        let (status, stdout, stderr, _) =
            tokio::join!(ending, Ends::read(MAX_RESULT_BYTES, stdout), Ends::read(1000, stderr), async move {
                stdin.write_all(input.as_bytes()).await
            });
        let status = status?;
        ensure!(status.success(), "{} ended with {status}: {}", words[0], stderr.to_string().trim());
        ensure!(!stdout.is_cut(), "its output is larger than {} MiB", MAX_RESULT_BYTES >> 20);
        result(stdout.to_string().trim_end_matches(['\r', '\n']).to_owned())
    }
}
