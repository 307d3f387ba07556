//! `run` and `plan`: one prompt, and only its answer on stdout.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use agent_host::{CancellationToken, Event, Outcome, Prompt, StopReason};
use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::servers::Host;
use crate::settings::{Settings, decode};
use crate::terminal::{self, Asker, Mode, Status, View};
use crate::{INTERRUPTED, Usage};

const MAX_PIPED_BYTES: u64 = 32 << 20;
/// Programs often leave a pipe open that they never write to, so after this long the user is told of the wait.
const PIPE_NOTICE: Duration = Duration::from_secs(3);

/// The lines of `--json`, which are a promise to programs and so are kept apart from [`Event`].
fn line(event: &Event) -> Option<Value> {
    Some(match event {
        Event::Text(text) => json!({"type": "text", "text": text}),
        Event::Reasoning(text) => json!({"type": "reasoning", "text": text}),
        Event::Retract => json!({"type": "retract"}),
        Event::ToolCall { id, name, arguments, .. } => {
            json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments})
        }
        Event::ToolResult { id, is_error, text, .. } => {
            json!({"type": "tool_result", "id": id, "is_error": is_error, "text": text})
        }
        Event::Plan(steps) => json!({"type": "plan", "steps": steps}),
        _ => return None,
    })
}

fn print_end(outcome: &Outcome, session: Option<&str>) {
    let Outcome { answer, stop_reason, error, steps, usage, changes, .. } = outcome;
    error.iter().for_each(|message| terminal::print_json(&json!({"type": "error", "message": message})));
    terminal::print_json(&json!({
        "type": "done", "answer": answer, "stop_reason": stop_reason, "steps": steps, "prompt_tokens": usage.prompt_tokens,
        "cached_tokens": usage.cached_tokens, "completion_tokens": usage.completion_tokens, "session": session,
        "changes": changes,
    }));
}

/// What is piped in, however long that takes.
async fn piped() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (began, has_begun) = tokio::sync::oneshot::channel();
    let reading = tokio::task::spawn_blocking(move || {
        let (mut input, mut bytes) = (std::io::stdin().lock(), Vec::new());
        (&mut input).take(1).read_to_end(&mut bytes)?;
        let _ = began.send(());
        input.take(MAX_PIPED_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    });
    if tokio::time::timeout(PIPE_NOTICE, has_begun).await.is_err() {
        terminal::complain("agent-host: waiting for piped input. If there is none, add </dev/null to the command");
    }
    let bytes = reading.await??;
    let text = decode(&bytes).unwrap_or_else(|| {
        terminal::complain("agent-host: the piped input is not UTF-8, so some characters were replaced");
        String::from_utf8_lossy(&bytes).into_owned()
    });
    if bytes.len() as u64 > MAX_PIPED_BYTES || text.contains('\0') {
        bail!("the piped input is binary, or larger than {} MiB", MAX_PIPED_BYTES >> 20);
    }
    Ok(text.trim_end().to_owned())
}

async fn work(
    settings: Result<Settings>,
    mut words: Vec<String>,
    plans: bool,
    view: &View,
    cancel: &CancellationToken,
) -> Result<u8> {
    let settings = settings?;
    let goes_on = settings.flags.go_on || settings.flags.resume.is_some();
    // A final `-` stands for the piped input.
    words.pop_if(|last| last == "-");
    let input = Asker::if_terminal(view.status.clone(), cancel.clone());
    let starting = async {
        let (said, attached) = (words.join(" "), piped().await?);
        let prompt = match (said.trim().is_empty(), attached.trim().is_empty()) {
            (true, true) => None,
            (true, false) => Some(Prompt::quoted(attached)),
            (false, true) => Some(Prompt::from(said)),
            (false, false) => Some(Prompt::from(said).attach(attached)),
        };
        if prompt.is_none() && !goes_on {
            bail!(Usage(format!(
                "give a {}, as in: agent-host run \"What is in this folder?\"",
                if plans { "goal" } else { "prompt" }
            )));
        }
        Ok((prompt, Host::start(&settings, input.as_ref(), &view.status).await?))
    };
    let Some(started) = cancel.run_until_cancelled(starting).await else {
        let mut outcome = Outcome::default();
        outcome.stop_reason = StopReason::Interrupted;
        return Ok(report(&outcome, None, view, settings.flags.json));
    };
    let (prompt, (host, mut conversation)) = started?;
    let events = |event: Event| match line(&event).filter(|_| settings.flags.json) {
        Some(line) => terminal::print_json(&line),
        None => view.show(event),
    };
    let outcome = match (prompt, plans) {
        (None, true) => host.agent.resume_plan(&mut conversation, &events, cancel).await,
        (None, false) => host.agent.resume(&mut conversation, &events, cancel).await,
        (Some(goal), true) => host.agent.plan(&mut conversation, goal, &events, cancel).await,
        (Some(prompt), false) => host.agent.run(&mut conversation, prompt, &events, cancel).await,
    };
    let code = report(&outcome, conversation.id(), view, settings.flags.json);
    host.hub.close().await;
    if cancel.is_cancelled() {
        // Dropping an embedded model waits for the batch that it is evaluating.
        std::mem::forget(host);
    }
    Ok(code)
}

/// Returns the exit code.
fn report(outcome: &Outcome, session: Option<&str>, view: &View, json: bool) -> u8 {
    view.finish(outcome);
    if json {
        print_end(outcome, session);
    }
    match outcome.stop_reason {
        StopReason::Answered => 0,
        StopReason::Interrupted => INTERRUPTED,
        _ => 1,
    }
}

pub async fn run(settings: Result<Settings>, json: bool, words: Vec<String>, plans: bool) -> Result<u8> {
    let (view, cancel) = (View::new(Mode::for_run(json), Status::new()), CancellationToken::new());
    let _interrupts = terminal::cancel_on_interrupt(cancel.clone(), true);
    work(settings, words, plans, &view, &cancel).await.inspect_err(|error| {
        view.status.hide();
        if json {
            let mut outcome = Outcome::default();
            (outcome.stop_reason, outcome.error) = (StopReason::Error, Some(format!("{error:#}")));
            print_end(&outcome, None);
        }
    })
}
