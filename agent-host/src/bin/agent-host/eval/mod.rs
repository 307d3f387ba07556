//! `eval`: file tasks in scratch folders, judged by what is on disk afterwards or by the answer.

mod task;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use agent_host::{Agent, CancellationToken, Conversation, Event, Host, Rules, Settings, Shell, StopReason};
use anyhow::{Result, bail};
use fs_server::{FsServer, Journal};
use llm_backend::{Message, Model, ToolCall};
use mcp_core::{Config, Hub, ServerSpec};
use serde_json::{Value, json};
use task::{Files, Task};

use crate::cli::Split;
use crate::exit::{INTERRUPTED, Usage};
use crate::terminal::{self, Format, Signals, Status, print, print_json};

const MAX_STEPS: usize = 8;
const MAX_TOKENS: u32 = 2048;
const TASK_TIME: Duration = Duration::from_secs(600);

fn read_all(folder: &Path, prefix: &str, files: &mut Files) -> std::io::Result<()> {
    let entries: Vec<_> = folder.read_dir()?.collect::<Result<_, _>>()?;
    if entries.is_empty() {
        files.insert(prefix.to_owned(), String::new());
    }
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_name() == "__pycache__" {
            continue;
        } else if entry.file_type()?.is_dir() {
            read_all(&entry.path(), &format!("{name}/"), files)?;
        } else {
            files.insert(name, task::content_of(&std::fs::read(entry.path())?));
        }
    }
    Ok(())
}

impl Task {
    async fn run(&self, settings: &Settings, model: Arc<dyn Model>, cancel: &CancellationToken) -> Result<Value> {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path().join("files");
        for (name, text) in self.files.iter() {
            std::fs::create_dir_all(root.join(name).parent().unwrap_or(&root))?;
            std::fs::write(root.join(name), task::bytes_of(text))?;
        }
        let server = FsServer::builder().folder(&root).journal(Journal::new(scratch.path().join("journal"))).build()?;
        let hub = Hub::connect(&Config::from_iter([ServerSpec::embedded("files", server)])).await;
        let builder = Agent::builder(model, hub.clone()).max_steps(MAX_STEPS).max_tokens(MAX_TOKENS);
        let mut builder = settings.apply(builder).rules(Rules::default().allow("*")?.allow("run_command")?);
        if self.runs.is_some() || settings.allows_commands() {
            builder = builder.commands(Shell::new(&root)?);
        }
        let agent = builder.build();

        let [valid, invalid] = [0, 0].map(AtomicUsize::new);
        let start = Instant::now();
        let events = |event| match event {
            Event::ToolCall { .. } => drop(valid.fetch_add(1, Ordering::Relaxed)),
            Event::InvalidCall { .. } => drop(invalid.fetch_add(1, Ordering::Relaxed)),
            _ => {}
        };
        let stop = cancel.child_token();
        let mut conversation = Conversation::new();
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
        let transcript = conversation.transcript();
        let has_run = self.runs.as_ref().is_none_or(|text| {
            let names_it = |call: &&ToolCall| {
                call.arguments.get("command").and_then(Value::as_str).is_some_and(|line| line.contains(text))
            };
            let last = transcript.iter().flat_map(Message::calls).rfind(names_it);
            last.is_some_and(|call| conversation.has_failed(&call.id) != self.passes)
        });
        let mut after = Files::new();
        read_all(&root, "", &mut after)?;
        Ok(json!({
            "set": self.set, "name": self.name, "damaged": self.is_damaged(&after),
            "held_out": self.held_out, "success": has_run && self.is_met(&after, &outcome.answer),
            "valid_calls": valid.into_inner(), "invalid_calls": invalid.into_inner(), "prompt_tokens": outcome.usage.prompt_tokens,
            "completion_tokens": outcome.usage.completion_tokens, "seconds": start.elapsed().as_secs_f64(),
        }))
    }
}

/// Which tasks to run.
pub struct Wanted {
    pub split: Split,
    pub set: Option<String>,
    pub only: Option<String>,
}

pub async fn eval(host: &Host, status: &Status, wanted: &Wanted, format: Format) -> Result<u8> {
    let mut chosen = task::all()?;
    chosen.retain(|task| {
        wanted.set.as_ref().is_none_or(|set| set == task.set)
            && (wanted.split == Split::All || task.held_out == (wanted.split == Split::HeldOut))
            && task.name.contains(wanted.only.as_deref().unwrap_or_default())
    });
    if !Shell::has_sandbox()
        && !host.settings().allows_commands()
        && chosen.extract_if(.., |task| task.runs.is_some()).count() > 0
    {
        terminal::complain(
            "There is no sandbox here, so the tasks with commands are left out. --allow run_command runs them with your rights.",
        );
    }
    if chosen.is_empty() {
        bail!(Usage("no task matches".into()));
    }
    let cancel = CancellationToken::new();
    let mut rows = Vec::new();
    let model = host.model(None).await?;
    let _interrupts = terminal::cancel_on(Signals::InterruptOrTerminate, cancel.clone());
    for task in &chosen {
        status.show(&task.name);
        let row = task.run(host.settings(), model.clone(), &cancel).await;
        status.hide();
        let row = row?;
        if cancel.is_cancelled() {
            return Ok(INTERRUPTED);
        } else if format == Format::Text {
            print(&format!("{}  {} {}", if row["success"] == true { "pass" } else { "FAIL" }, task.set, task.name));
        }
        rows.push(row);
    }
    let count = |keys: &[&str]| rows.iter().filter(|row| keys.iter().all(|key| row[key] == true)).count();
    let [valid, invalid, prompt, completion] = ["valid_calls", "invalid_calls", "prompt_tokens", "completion_tokens"]
        .map(|key| rows.iter().filter_map(|row| row[key].as_u64()).sum::<u64>());
    let tasks = rows.len();
    let passed = count(&["success"]);
    let held_out = count(&["held_out"]);
    let held_out_passed = count(&["success", "held_out"]);
    let damaged = count(&["damaged"]);
    let seconds: f64 = rows.iter().filter_map(|row| row["seconds"].as_f64()).sum();
    if format == Format::Json {
        print_json(&json!({
            "tasks": tasks, "passed": passed, "held_out_tasks": held_out, "held_out_passed": held_out_passed, "damaged": damaged,
            "valid_calls": valid,
            "invalid_calls": invalid, "prompt_tokens": prompt, "completion_tokens": completion, "seconds": seconds, "results": rows,
        }));
    } else {
        print(&format!(
            "\nsuccess: {passed} of {tasks} (held out: {held_out_passed} of {held_out})\ndamaged other files: {damaged}\n\
             valid calls: {valid} of {}\n\
             tokens: {prompt} read, {completion} written\ntime: {seconds:.1} s",
            valid + invalid
        ));
    }
    Ok(0)
}
