//! One run: its steps in order, each recorded as it ends.

use parking_lot::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use store::jobs::{Job, Record};

use crate::definition::{Step, Workflow};
use crate::steps::{Means, in_url};
use crate::template::{self, Lookup};

const DEFAULT_SECONDS: f64 = 300.0;

/// A new run's record, with the steps that an `earlier` run finished.
pub fn detail(workflow: &Workflow, inputs: Value, earlier: Option<&Record>) -> Value {
    let finished = |step: &Step| {
        earlier?.detail["steps"].as_array()?.iter().find(|old| old["id"] == *step.id && old["state"] == "done").cloned()
    };
    let steps: Value = workflow
        .steps
        .iter()
        .map(|step| finished(step).unwrap_or_else(|| json!({"id": step.id, "state": "waiting"})))
        .collect();
    json!({"workflow": workflow.id, "inputs": inputs, "resumes": earlier.map(|run| &run.id), "steps": steps, "output": null})
}

fn look_up(detail: &Value, path: &str) -> Result<Value> {
    let mut parts = path.split('.');
    let start = match parts.next() {
        Some("env") => {
            return std::env::var(parts.next().unwrap_or_default())
                .ok()
                .map(Into::into)
                .with_context(|| format!("`{path}` is not set"));
        }
        Some("steps") => parts
            .next()
            .and_then(|id| Some(&detail["steps"].as_array()?.iter().find(|step| step["id"] == id)?["result"])),
        _ => Some(&detail["inputs"]),
    };
    let found = start.and_then(|start| {
        parts.try_fold(start, |value, part| value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?)))
    });
    found.cloned().with_context(|| format!("`{path}` has no value"))
}

async fn attempts(step: &Step, lookup: Lookup<'_>, means: &Means, job: &Job) -> Result<Value> {
    let seconds = step.timeout.unwrap_or(DEFAULT_SECONDS);
    let mut attempt = 0;
    let secrets = Mutex::new(Vec::new());
    // A program's complaint often quotes its arguments, and a variable's value may be a secret.
    let noting = |path: &str| {
        let note = |value: &Value| {
            secrets
                .lock()
                .extend(value.as_str().filter(|text| path.starts_with("env.") && !text.is_empty()).map(str::to_owned))
        };
        lookup(path).inspect(note)
    };
    let hidden = |error: anyhow::Error| {
        let secrets = secrets.lock();
        anyhow!(secrets.iter().fold(format!("{error:#}"), |text, secret| {
            text.replace(secret, "[hidden]").replace(&in_url(secret), "[hidden]")
        }))
    };
    loop {
        let outcome = tokio::time::timeout(Duration::from_secs_f64(seconds), means.perform(step, &noting)).await;
        match outcome.unwrap_or_else(|_| Err(anyhow!("it passed its timeout of {seconds} s"))).map_err(hidden) {
            Err(error) if attempt < step.retries => job.log(&format!("{}: {error:#}; trying again", step.id)),
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_millis(500 << attempt.min(6))).await;
        attempt += 1;
    }
}

pub async fn run(workflow: &Workflow, mut detail: Value, means: &Means, job: &Job) -> Result<()> {
    for (index, step) in workflow.steps.iter().enumerate() {
        if detail["steps"][index]["state"] == "done" {
            continue;
        }
        detail["steps"][index]["state"] = "started".into();
        job.set_detail(&detail)?;
        let outcome = job.stop.run_until_cancelled(attempts(step, &|path| look_up(&detail, path), means, job)).await;
        let state = outcome.as_ref().map_or("stopped", |outcome| if outcome.is_ok() { "done" } else { "failed" });
        detail["steps"][index] = json!({"id": step.id, "state": state, "result": outcome.as_ref().and_then(|outcome| outcome.as_ref().ok())});
        job.set_detail(&detail)?;
        job.log(&format!("{}: {state}", step.id));
        outcome.context("stopped")?.with_context(|| format!("step `{}`", step.id))?;
    }
    detail["output"] = match &workflow.output {
        Some(output) => template::fill(output, &|path| look_up(&detail, path)).context("output")?,
        None => detail["steps"][workflow.steps.len() - 1]["result"].clone(),
    };
    Ok(job.set_detail(&detail)?)
}
