//! One run: its steps in order, each recorded as it ends.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use store::jobs::{Job, Record};

use crate::definition::{Step, Workflow};
use crate::secrets::{MASK, Secrets};
use crate::steps::{self, Means};
use crate::template;

const DEFAULT_SECONDS: f64 = 300.0;
const MAX_ITEMS: usize = 1000;

/// A new run's record, with the steps and items that an `earlier` run finished.
pub fn detail(workflow: &Workflow, inputs: Value, earlier: Option<&Record>) -> Value {
    let finished = |step: &Step| {
        let mut steps = earlier?.detail["steps"].as_array()?.iter();
        steps.find(|old| old["id"] == *step.id && (old["state"] == "done" || old["items"].is_array())).cloned()
    };
    let steps: Value = workflow
        .steps
        .iter()
        .map(|step| finished(step).unwrap_or_else(|| json!({"id": step.id, "state": "waiting"})))
        .collect();
    json!({"workflow": workflow.id, "inputs": inputs, "resumes": earlier.map(|run| &run.id), "steps": steps, "output": null})
}

/// One run.
struct Run<'a> {
    means: &'a Means,
    job: &'a Job,
    secrets: Secrets,
    variables: Secrets,
    /// What is stored and shown.
    detail: Value,
    /// The results of the steps that this run has done, with nothing hidden.
    results: HashMap<&'a str, Value>,
}

fn follow<'a>(start: &'a Value, mut parts: std::str::Split<char>) -> Option<&'a Value> {
    parts.try_fold(start, |value, part| value.get(part).or_else(|| value.get(part.parse::<usize>().ok()?)))
}

/// The result of a step with `for_each`, from those of its items.
fn gathered(results: &[Value]) -> Result<Value> {
    let texts: Vec<_> = results.iter().filter_map(|result| result["text"].as_str()).collect();
    let each = |result: &Value| match &result["json"] {
        json @ (Value::Object(_) | Value::Array(_)) => json.clone(),
        _ => result["text"].clone(),
    };
    let mut all = steps::result(texts.join("\n"))?;
    all["json"] = results.iter().map(each).collect();
    Ok(all)
}

impl<'a> Run<'a> {
    fn look_up(&self, path: &str, item: &Value) -> Result<Value> {
        let mut parts = path.split('.');
        let found = match parts.next() {
            Some("env") => {
                let value = std::env::var(parts.next().unwrap_or_default());
                return value.ok().map(Into::into).with_context(|| format!("`{path}` is not set"));
            }
            Some("item") => follow(item, parts),
            Some("steps") => {
                let id = parts.next().unwrap_or_default();
                let stored = self.detail["steps"].as_array().into_iter().flatten().find(|step| step["id"] == id);
                let found = self
                    .results
                    .get(id)
                    .or(stored.map(|step| &step["result"]))
                    .and_then(|result| follow(result, parts));
                let is_masked = stored.is_some_and(|step| step["masked"] == true && !self.results.contains_key(id));
                ensure!(
                    !(is_masked && found.is_some_and(|value| value.to_string().contains(MASK))),
                    "`{path}` held a variable's value, which was not stored. Start a new run in place of resuming"
                );
                found
            }
            _ => follow(&self.detail["inputs"], parts),
        };
        found.cloned().with_context(|| format!("`{path}` has no value"))
    }

    async fn attempts(&self, step: &Step, item: &Value) -> Result<Value> {
        let seconds = step.timeout.unwrap_or(DEFAULT_SECONDS);
        let lookup = |path: &str| self.look_up(path, item);
        // A program's complaint often quotes its arguments.
        let hidden = |error: anyhow::Error| anyhow!(self.variables.hide_in_text(format!("{error:#}")));
        let mut attempt = 0;
        loop {
            let outcome =
                tokio::time::timeout(Duration::from_secs_f64(seconds), self.means.perform(step, &lookup)).await;
            match outcome.unwrap_or_else(|_| Err(anyhow!("it passed its timeout of {seconds} s"))).map_err(hidden) {
                Err(error) if attempt < step.retries => self.job.log(&format!("{}: {error:#}; trying again", step.id)),
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_millis(500 << attempt.min(6))).await;
            attempt += 1;
        }
    }

    /// Each item is recorded as it ends, so that a resumed run does not repeat it.
    async fn perform(&mut self, index: usize, step: &Step) -> Result<Value> {
        let Some(list) = &step.for_each else { return self.attempts(step, &Value::Null).await };
        let Value::Array(items) = template::fill(list, &|path| self.look_up(path, &Value::Null))? else {
            bail!("`for_each` is not a list");
        };
        ensure!(items.len() <= MAX_ITEMS, "`for_each` has {} items, and the most is {MAX_ITEMS}", items.len());
        let mut results = self.detail["steps"][index]["items"].as_array().cloned().unwrap_or_default();
        let mut shown = results.clone();
        ensure!(
            self.detail["steps"][index]["masked"] != true,
            "its finished items held a variable's value, which was not stored. Start a new run in place of resuming"
        );
        for (number, item) in items.iter().enumerate().skip(results.len()) {
            let result = self.attempts(step, item).await.with_context(|| format!("item {}", number + 1))?;
            shown.push(self.secrets.hide(&result));
            results.push(result);
            self.detail["steps"][index]["items"] = shown.clone().into();
            self.detail["steps"][index]["masked"] = (shown != results).into();
            self.job.set_detail(&self.detail)?;
            gathered(&results)?;
        }
        gathered(&results)
    }

    async fn step(&mut self, index: usize, step: &'a Step) -> Result<()> {
        self.detail["steps"][index]["state"] = "started".into();
        self.job.set_detail(&self.detail)?;
        let outcome = self.job.stop.run_until_cancelled(self.perform(index, step)).await;
        let state = outcome.as_ref().map_or("stopped", |outcome| if outcome.is_ok() { "done" } else { "failed" });
        let record = &mut self.detail["steps"][index];
        if let Some(Ok(result)) = &outcome {
            *record = json!({"id": step.id, "state": state, "result": self.secrets.hide(result)});
            if record["result"] != *result {
                record["masked"] = true.into();
            }
        }
        record["state"] = state.into();
        self.job.set_detail(&self.detail)?;
        self.job.log(&format!("{}: {state}", step.id));
        self.results.insert(&step.id, outcome.context("stopped")?.with_context(|| format!("step `{}`", step.id))?);
        Ok(())
    }
}

pub async fn run(workflow: &Workflow, detail: Value, means: &Means, job: &Job) -> Result<()> {
    let mut run = Run {
        means,
        job,
        secrets: Secrets::of_likely(&workflow.variables),
        variables: Secrets::of_all(&workflow.variables),
        detail,
        results: HashMap::new(),
    };
    for (index, step) in workflow.steps.iter().enumerate() {
        if run.detail["steps"][index]["state"] != "done" {
            run.step(index, step).await?;
        }
    }
    run.detail["output"] = match &workflow.output {
        Some(output) => {
            run.secrets.hide(&template::fill(output, &|path| run.look_up(path, &Value::Null)).context("output")?)
        }
        None => run.detail["steps"][workflow.steps.len() - 1]["result"].clone(),
    };
    Ok(job.set_detail(&run.detail)?)
}
