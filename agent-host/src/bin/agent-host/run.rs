//! `run` and `plan`: one prompt, and only its answer on stdout.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use agent_host::{CancellationToken, Event, Options, Outcome, Prompt, Session, Start, Startup, StopReason};
use anyhow::{Context, Result, bail};

use crate::cli::Flags;
use crate::exit::{INTERRUPTED, NOT_DONE, Usage};
use crate::terminal::{self, Asker, Mode, Signals, Status, View};
use crate::{front, json_lines};

const MAX_PIPED_BYTES: u64 = 32 << 20;
/// Programs often leave a pipe open that they never write to, so after this long the user is told of the wait.
const PIPE_NOTICE: Duration = Duration::from_secs(3);

/// What is piped in, however long that takes.
async fn piped() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let (began, has_begun) = tokio::sync::oneshot::channel();
    let reading = tokio::task::spawn_blocking(move || {
        let mut input = std::io::stdin().lock();
        let mut bytes = Vec::new();
        (&mut input).take(1).read_to_end(&mut bytes)?;
        let _ = began.send(());
        input.take(MAX_PIPED_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    });
    if tokio::time::timeout(PIPE_NOTICE, has_begun).await.is_err() {
        terminal::complain("agent-host: waiting for piped input. If there is none, add </dev/null to the command");
    }
    let bytes = reading.await??;
    if bytes.len() as u64 > MAX_PIPED_BYTES {
        bail!("the piped input is larger than {} MiB", MAX_PIPED_BYTES >> 20);
    }
    let text = tokio::task::spawn_blocking(move || fs_server::text_of("the piped input", &bytes)).await??;
    let text = text.context("the piped input is binary. For a picture, use --attach FILE")?;
    Ok(text.trim_end().to_owned())
}

/// What to do with the words.
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Answer,
    Plan,
}

struct Run {
    flags: Flags,
    job: Job,
    view: View,
    cancel: CancellationToken,
}

impl Run {
    /// `None` goes on with the conversation as it stands.
    async fn prompt(&self, mut words: Vec<String>) -> Result<Option<Prompt>> {
        // A final `-` stands for the piped input.
        words.pop_if(|last| last == "-");
        let attachments = front::attachments(&self.flags.attach).await?;
        let said = words.join(" ");
        let piped = piped().await?;
        let mut prompt = match (said.trim().is_empty(), piped.trim().is_empty()) {
            (true, true) if self.flags.start() != Start::New && attachments.is_empty() => return Ok(None),
            (true, true) => {
                let what = if self.job == Job::Plan { "goal" } else { "prompt" };
                bail!(Usage(format!("give a {what}, as in: agent-host run \"What is in this folder?\"")));
            }
            (true, false) => Prompt::quoted(piped),
            (false, true) => Prompt::from(said),
            (false, false) => Prompt::from(said).attach(piped),
        };
        prompt.extend(attachments);
        Ok(Some(prompt))
    }

    fn show(&self, event: Event) {
        let line = json_lines::line(&event).filter(|_| self.flags.json);
        if let Some(line) = &line {
            terminal::print_json(line);
        }
        // A person who watches stderr wants to hear of trouble too.
        if line.is_none() || matches!(event, Event::Notice { .. } | Event::InvalidCall { .. }) {
            self.view.show(event);
        }
    }

    async fn work(&self, options: Options, words: Vec<String>) -> Result<u8> {
        let Self { flags, view, cancel, .. } = self;
        let asker = Asker::if_terminal(view.status.clone(), cancel.clone());
        let status = view.status.clone();
        let is_json = flags.json;
        let on_startup = move |step| {
            if is_json && let Startup::Warning(text) = &step {
                terminal::print_json(&json_lines::notice(text));
            }
            front::show(&step, &status);
        };
        let host = front::builder(options, &view.status, asker.as_ref()).on_startup(on_startup).build()?;
        let starting = async {
            let prompt = self.prompt(words).await?;
            view.status.show("starting");
            anyhow::Ok((prompt, host.open(&front::here()?, flags.start()).await?))
        };
        let started = cancel.run_until_cancelled(starting).await;
        view.status.hide();
        let Some((prompt, Session { agent, mut conversation, workspace, .. })) = started.transpose()? else {
            let mut outcome = Outcome::default();
            outcome.stop_reason = StopReason::Interrupted;
            return Ok(self.report(&outcome, None));
        };
        let events = |event| self.show(event);
        let outcome = match (prompt, self.job) {
            (None, Job::Plan) => agent.resume_plan(&mut conversation, &events, cancel).await,
            (None, Job::Answer) => agent.resume(&mut conversation, &events, cancel).await,
            (Some(goal), Job::Plan) => agent.plan(&mut conversation, goal, &events, cancel).await,
            (Some(prompt), Job::Answer) => {
                agent.run(&mut conversation, agent.with_skill(prompt).await?, &events, cancel).await
            }
        };
        let code = self.report(&outcome, conversation.id());
        workspace.close().await;
        if cancel.is_cancelled() {
            // Dropping an embedded model waits for the batch that it is evaluating.
            std::mem::forget(agent);
        }
        Ok(code)
    }

    /// Returns the exit code.
    fn report(&self, outcome: &Outcome, session: Option<&str>) -> u8 {
        self.view.finish(outcome);
        if self.flags.json {
            json_lines::print_end(outcome, session);
        }
        match outcome.stop_reason {
            StopReason::Answered if outcome.not_done.is_empty() => 0,
            StopReason::Answered => NOT_DONE,
            StopReason::Interrupted => INTERRUPTED,
            _ => 1,
        }
    }
}

pub async fn run(options: Options, flags: Flags, words: Vec<String>, job: Job) -> Result<u8> {
    let view = View::new(Mode::for_format(flags.format()), Status::new());
    let run = Run { flags, job, view, cancel: CancellationToken::new() };
    let _interrupts = terminal::cancel_on(Signals::InterruptOrTerminate, run.cancel.clone());
    run.work(options, words).await.inspect_err(|error| {
        run.view.status.hide();
        if run.flags.json {
            let mut outcome = Outcome::default();
            outcome.stop_reason = StopReason::Error;
            outcome.error = Some(format!("{error:#}"));
            json_lines::print_end(&outcome, None);
        }
    })
}
