//! The five kinds of step. Each gives `text`, and `json` where that text is JSON.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use llm_backend::{Finish, Message, Model, Remote, Request};
use mcp_core::internal::{Ends, ProcessFamily, clip};
use mcp_core::{Config, Hub};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::definition::{Container, Http, Step, after_script};
use crate::template::{self, Lookup};

const MAX_RESULT_BYTES: usize = 4 << 20;
const PASSED_VARIABLES: [&str; 9] =
    ["PATH", "HOME", "LANG", "TZ", "TMPDIR", "USER", "XDG_RUNTIME_DIR", "DOCKER_HOST", "SYSTEMROOT"];

/// What steps are carried out with.
pub struct Means {
    pub folder: PathBuf,
    pub config: Config,
    /// Connected on first use, so that a slow server does not hold up the start.
    pub hub: tokio::sync::OnceCell<Hub>,
    pub model: Option<Remote>,
    pub engine: Option<String>,
}

/// Removes a container whose step was stopped, since killing the engine's client does not.
struct Removal(String, String);

impl Drop for Removal {
    fn drop(&mut self) {
        let quiet = Stdio::null;
        let _ = tokio::process::Command::new(&self.0)
            .args(["kill", &self.1])
            .stdin(quiet())
            .stdout(quiet())
            .stderr(quiet())
            .spawn();
    }
}

fn result(text: String) -> Result<Value> {
    ensure!(text.len() <= MAX_RESULT_BYTES, "its result is larger than {} MiB", MAX_RESULT_BYTES >> 20);
    Ok(json!({"json": serde_json::from_str::<Value>(&text).ok(), "text": text}))
}

/// Each word stays one argument. A value may start with `-` only where no program takes it for an option.
fn arguments(words: &[String], lookup: Lookup) -> Result<Vec<String>> {
    let word = |(index, word): (usize, &String)| {
        let (filled, before) = (template::text(word, lookup)?, &words[..index]);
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
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let url = template::text_with(&http.url, lookup, |value| {
        ensure!(!matches!(&*value, "." | ".."), "a value of `{value}` would change the URL's path");
        Ok(percent_encoding::utf8_percent_encode(&value, UNSAFE).to_string())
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
    let (mut response, mut body) = (request.send().await.map_err(reqwest::Error::without_url)?, Vec::new());
    while let Some(chunk) =
        response.chunk().await.map_err(reqwest::Error::without_url)?.filter(|_| body.len() <= MAX_RESULT_BYTES)
    {
        body.extend(chunk);
    }
    let (status, text) = (response.status(), String::from_utf8_lossy(&body));
    ensure!(status.is_success(), "HTTP {status}: {}", clip(&text, 300));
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
            _ => self.command(arguments(step.command.as_deref().unwrap_or_default(), lookup)?, step, lookup).await,
        }
    }

    async fn tool(&self, name: &str, arguments: Value) -> Result<Value> {
        let hub = self
            .hub
            .get_or_init(|| Hub::builder().call_timeout(Duration::from_secs(86_400)).connect(&self.config))
            .await;
        let tool = hub
            .tools()
            .into_iter()
            .find(|tool| tool.name == name || format!("{}__{}", tool.server, tool.tool.name) == name);
        let failures =
            || hub.status().into_iter().filter_map(|server| Some(format!(". {}", server.error?))).collect::<String>();
        let tool = tool.with_context(|| format!("no server in --config has a tool called `{name}`{}", failures()))?;
        let reply = hub.call(&tool.name, serde_json::from_value(arguments)?).await?;
        let text = reply
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect::<Vec<_>>()
            .join("\n");
        ensure!(reply.is_error != Some(true), "{name} failed: {}", clip(&text, 1000));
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
        // Only the names, so that the values do not show in the process list.
        words.extend(step.env.keys().map(|name| format!("--env={name}")));
        // `:O` puts an overlay on the folder, which so stays as it is.
        words.extend(
            container
                .rootfs
                .iter()
                .flat_map(|root| ["--rootfs".to_owned(), format!("{}:O", self.folder.join(root).display())]),
        );
        words.extend(container.image.iter().cloned().chain(arguments(&container.command, lookup)?));
        let _removal = Removal(engine, name);
        self.command(words, step, lookup).await
    }

    async fn command(&self, words: Vec<String>, step: &Step, lookup: Lookup<'_>) -> Result<Value> {
        let mut command = tokio::process::Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| {
            name.to_str().is_some_and(|name| PASSED_VARIABLES.contains(&name) || name.starts_with("CONTAINERS_"))
        }));
        for (name, value) in &step.env {
            command.env(name, template::text(value, lookup)?);
        }
        let input = template::text(step.stdin.as_deref().unwrap_or_default(), lookup)?;
        let spawned = ProcessFamily::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let (mut child, family) = spawned.with_context(|| format!("cannot run {}", words[0]))?;
        let ((mut stdin, stdout), stderr) =
            child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()).context("no pipes")?;
        // What the command leaves running is ended, or it would hold the pipes open.
        let ending = async { (child.wait().await, family.end(true).await).0 };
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
