//! `eval`: file tasks in scratch folders, judged by what is on disk afterwards or by the answer.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use agent_host::{CancellationToken, Conversation, Event, Rules, StopReason};
use anyhow::{Result, bail};
use fs_server::{FsServer, Journal};
use llm_backend::Model;
use mcp_core::{Config, Hub, ServerSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::Split;
use crate::settings::Settings;
use crate::terminal::{self, Status, print, print_json};
use crate::{INTERRUPTED, Usage, models};

const MAX_STEPS: usize = 8;
const MAX_TOKENS: u32 = 2048;
const TASK_TIME: Duration = Duration::from_secs(600);

/// Names and contents. A folder that holds nothing ends in `/`.
type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Suite {
    folders: BTreeMap<String, Files>,
    task: Vec<Task>,
}

/// Whatever a task does not name must stay as it was.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    name: String,
    folder: String,
    prompt: String,
    #[serde(default)]
    held_out: bool,
    /// Words that the answer must have, and must not have.
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    omits: Vec<String>,
    #[serde(default)]
    writes: Files,
    #[serde(default)]
    removes: Vec<String>,
}

fn read_all(folder: &Path, prefix: &str, files: &mut Files) -> std::io::Result<()> {
    let entries: Vec<_> = folder.read_dir()?.collect::<Result<_, _>>()?;
    if entries.is_empty() {
        files.insert(prefix.to_owned(), String::new());
    }
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            read_all(&entry.path(), &format!("{name}/"), files)?;
        } else {
            files.insert(name, String::from_utf8_lossy(&std::fs::read(entry.path())?).into_owned());
        }
    }
    Ok(())
}

fn has_word(text: &str, word: &str) -> bool {
    let (text, word) = (text.to_lowercase(), word.to_lowercase());
    let is_edge = |letter: Option<char>| letter.is_none_or(|letter| !letter.is_ascii_alphanumeric());
    text.match_indices(&word)
        .any(|(at, _)| is_edge(text[..at].chars().next_back()) && is_edge(text[at + word.len()..].chars().next()))
}

impl Task {
    fn is_met(&self, before: &Files, after: &Files, answer: &str) -> bool {
        let mut wanted = before.clone();
        wanted.retain(|name, _| !self.removes.contains(name));
        wanted.extend(self.writes.clone());
        // A prompt cannot say whether a file ends with a newline.
        let plain = |files: &Files| {
            files.iter().map(|(name, text)| (name.clone(), text.trim_end().to_owned())).collect::<Files>()
        };
        plain(&wanted) == plain(after)
            && self.says.iter().all(|word| has_word(answer, word))
            && !self.omits.iter().any(|word| has_word(answer, word))
    }

    async fn run(
        &self,
        files: &Files,
        settings: &Settings,
        model: Arc<dyn Model>,
        cancel: &CancellationToken,
    ) -> Result<Value> {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path().join("files");
        for (name, text) in files {
            std::fs::create_dir_all(root.join(name).parent().unwrap_or(&root))?;
            std::fs::write(root.join(name), text)?;
        }
        let server = FsServer::builder().folder(&root).journal(Journal::new(scratch.path().join("journal"))).build()?;
        let hub = Hub::connect(&Config::from_iter([ServerSpec::embedded("files", server)])).await;
        let builder = settings.agent(model, hub.clone()).rules(Rules::default().allow("*")?);
        let builder = builder.max_steps(settings.flags.max_steps.map_or(MAX_STEPS, |steps| steps as usize));
        let agent = builder.max_tokens(settings.flags.max_tokens.unwrap_or(MAX_TOKENS)).build();

        let ([valid, invalid], start) = ([0, 0].map(AtomicUsize::new), Instant::now());
        let events = |event| match event {
            Event::ToolCall { .. } => drop(valid.fetch_add(1, Ordering::Relaxed)),
            Event::InvalidCall { .. } => drop(invalid.fetch_add(1, Ordering::Relaxed)),
            _ => {}
        };
        let (stop, mut conversation) = (cancel.child_token(), Conversation::new());
        let overdue = async {
            tokio::time::sleep(TASK_TIME).await;
            stop.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = agent.run(&mut conversation, &self.prompt, &events, &stop) => outcome,
            never = overdue => never,
        };
        hub.close().await;
        if let (StopReason::Error, 0, Some(error)) = (outcome.stop_reason, outcome.steps, &outcome.error) {
            bail!("{error}");
        }
        let mut after = Files::new();
        read_all(&root, "", &mut after)?;
        Ok(json!({
            "name": self.name, "held_out": self.held_out, "success": self.is_met(files, &after, &outcome.answer),
            "valid_calls": valid.into_inner(), "invalid_calls": invalid.into_inner(), "prompt_tokens": outcome.usage.prompt_tokens,
            "completion_tokens": outcome.usage.completion_tokens, "seconds": start.elapsed().as_secs_f64(),
        }))
    }
}

pub async fn eval(settings: &Settings, split: Split, only: Option<&str>) -> Result<u8> {
    let mut suite: Suite = toml::from_str(include_str!("tasks.toml"))?;
    suite.task.retain(|task| {
        (split == Split::All || task.held_out == (split == Split::HeldOut))
            && task.name.contains(only.unwrap_or_default())
    });
    if suite.task.is_empty() {
        bail!(Usage("no task matches".into()));
    }
    let (status, cancel, mut rows) = (Status::new(), CancellationToken::new(), Vec::new());
    let model = models::chat_model(settings, None, &status).await.inspect_err(|_| status.hide())?;
    let _interrupts = terminal::cancel_on_interrupt(cancel.clone(), true);
    for task in &suite.task {
        status.show(&task.name);
        let row = task.run(&suite.folders[&task.folder], settings, model.clone(), &cancel).await;
        status.hide();
        let row = row?;
        if cancel.is_cancelled() {
            return Ok(INTERRUPTED);
        } else if !settings.flags.json {
            print(&format!("{}  {}", if row["success"] == true { "pass" } else { "FAIL" }, task.name));
        }
        rows.push(row);
    }
    let count = |keys: &[&str]| rows.iter().filter(|row| keys.iter().all(|key| row[key] == true)).count();
    let [valid, invalid, prompt, completion] = ["valid_calls", "invalid_calls", "prompt_tokens", "completion_tokens"]
        .map(|key| rows.iter().filter_map(|row| row[key].as_u64()).sum::<u64>());
    let (tasks, passed, held_out, held_out_passed) =
        (rows.len(), count(&["success"]), count(&["held_out"]), count(&["success", "held_out"]));
    let seconds: f64 = rows.iter().filter_map(|row| row["seconds"].as_f64()).sum();
    if settings.flags.json {
        print_json(&json!({
            "tasks": tasks, "passed": passed, "held_out_tasks": held_out, "held_out_passed": held_out_passed, "valid_calls": valid,
            "invalid_calls": invalid, "prompt_tokens": prompt, "completion_tokens": completion, "seconds": seconds, "results": rows,
        }));
    } else {
        print(&format!(
            "\nsuccess: {passed} of {tasks} (held out: {held_out_passed} of {held_out})\nvalid calls: {valid} of {}\n\
             tokens: {prompt} read, {completion} written\ntime: {seconds:.1} s",
            valid + invalid
        ));
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_can_be_met_but_not_by_doing_nothing_or_echoing_it() {
        let suite: Suite = toml::from_str(include_str!("tasks.toml")).unwrap();
        assert!(
            suite.task.len() >= 40 && suite.task.iter().filter(|task| task.held_out).count() * 3 >= suite.task.len()
        );
        for task in &suite.task {
            let before = &suite.folders[&task.folder];
            let after = before
                .clone()
                .into_iter()
                .filter(|(name, _)| !task.removes.contains(name))
                .chain(task.writes.clone())
                .collect();
            assert!(task.removes.iter().all(|name| before.contains_key(name)), "{}", task.name);
            assert!(
                task.is_met(before, &after, &task.says.join(" ")) && !task.is_met(before, before, &task.prompt),
                "{}",
                task.name
            );
        }
    }
}
