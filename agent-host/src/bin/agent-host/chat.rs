//! `chat`: a conversation at the terminal, or one line at a time from a pipe.

use agent_host::{Attachment, CancellationToken, Host, Memory, Options, Outcome, Prompt, Session, StopReason, Undo};
use anyhow::{Context, Result, bail};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use crate::cli::Flags;
use crate::exit::{INTERRUPTED, Usage};
use crate::terminal::{self, Asker, Editor, Format, Mode, Signals, Status, Typed, View, brief, complain, print};
use crate::{front, inspect, server_prompts, stored};

const HELP: &str = "\
/tools            list the tools
/undo             undo the last turn's file changes
/compact          replace the conversation so far with a summary
/memory [QUERY]   list or search remembered facts
/plan [GOAL]      work towards a goal in steps, or go on with the plan
/resources        list the servers' resources
/attach FILE|URI  add a picture, a text file or a resource to your next message
/clear            start a new conversation
exit              leave (or Ctrl-D)
For another line, press Alt-Enter or end the line with \\. Ctrl-C stops the agent.";
const SHOWN_RESOURCES: usize = 100;

struct Chat {
    host: Host,
    session: Session,
    view: View,
    attachments: Vec<Attachment>,
    failed: bool,
}

enum Source {
    Terminal(Editor),
    Pipe(Lines<BufReader<Stdin>>),
}

impl Source {
    /// One message, which a backslash at the end of a line continues.
    async fn message(&mut self) -> Result<Option<String>> {
        let mut message = String::new();
        loop {
            let typed = match self {
                Self::Terminal(editor) => editor.read(if message.is_empty() { "> " } else { "… " }).await,
                Self::Pipe(lines) => {
                    lines.next_line().await.context("cannot read the input")?.map_or(Typed::End, Typed::Line)
                }
            };
            match typed {
                Typed::End => return Ok(None),
                Typed::Interrupt if message.is_empty() => complain("Type exit or press Ctrl-D to leave."),
                Typed::Interrupt => message.clear(),
                Typed::Line(line) => match line.strip_suffix('\\') {
                    Some(start) => message.extend([start, "\n"]),
                    None => return Ok(Some(message + &line)),
                },
            }
        }
    }
}

pub async fn chat(options: Options, flags: Flags) -> Result<u8> {
    if flags.json {
        bail!(Usage("chat has no --json; use run".into()));
    }
    let status = Status::new();
    let starting = CancellationToken::new();
    let asker = Asker::if_terminal(status.clone(), starting.clone());
    let host = front::builder(options, &status, asker.as_ref()).build()?;
    let editor = Editor::if_terminal(&host.settings().data_folder()?);
    let attachments = front::attachments(&flags.attach).await?;
    let interrupts = terminal::cancel_on(Signals::Interrupt, starting.clone());
    status.show("starting");
    let opened = starting.run_until_cancelled(host.open(&front::here()?, flags.start())).await;
    status.hide();
    let Some(session) = opened.transpose()? else { return Ok(INTERRUPTED) };
    let mut source = editor.map_or_else(|| Source::Pipe(BufReader::new(tokio::io::stdin()).lines()), Source::Terminal);
    if let Source::Terminal(_) = source {
        drop(interrupts);
        complain(&format!(
            "{} tools. Type /help for commands, or exit to leave.",
            session.workspace.hub().tools().len()
        ));
        if let Some(last) = session.conversation.transcript().last() {
            complain(&format!("Continuing after: {}", brief(&last.text(), 200)));
        }
    }
    let view = View::new(Mode::for_format(Format::Text), status);
    let mut chat = Chat { host, session, view, attachments, failed: false };
    while let Some(Some(message)) = starting.run_until_cancelled(chat.wait_for(&mut source)).await.transpose()? {
        if matches!(message.trim(), "exit" | "quit" | "/exit" | "/quit") {
            break;
        }
        let cancel = CancellationToken::new();
        if let Source::Terminal(editor) = &source {
            editor.remember(&message).await;
        }
        if let Some(asker) = &asker {
            asker.serves(cancel.clone());
        }
        // A question that is still open when the work ends gives the keyboard back.
        let _over = cancel.clone().drop_guard();
        let _interrupts = terminal::cancel_on(Signals::Interrupt, cancel.clone());
        if let Err(error) = chat.handle(message.trim(), &cancel).await {
            chat.view.status.hide();
            chat.failed = true;
            complain(&format!("{error:#}"));
        }
    }
    chat.session.workspace.close().await;
    if let (Source::Terminal(_), Some(id)) = (&source, chat.session.conversation.id()) {
        complain(&format!("To go on later: agent-host --resume {id}"));
    }
    Ok(if starting.is_cancelled() { INTERRUPTED } else { (chat.failed && matches!(source, Source::Pipe(_))).into() })
}

/// Servers are asked only for as long as the user waits.
async fn unless_cancelled<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Result<T> {
    cancel.run_until_cancelled(work).await.context("interrupted")
}

/// A path as it was meant. A terminal quotes one that is dropped on it, or escapes its spaces.
fn unquoted(typed: &str) -> String {
    let quoted = ['"', '\''].into_iter().find_map(|quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    if let Some(inner) = quoted {
        return inner.to_owned();
    } else if cfg!(windows) || std::path::Path::new(typed).exists() {
        return typed.to_owned();
    }
    let mut letters = typed.chars();
    std::iter::from_fn(|| letters.next().and_then(|letter| if letter == '\\' { letters.next() } else { Some(letter) }))
        .collect()
}

impl Chat {
    /// The next message. Until the first, the model reads ahead.
    async fn wait_for(&self, source: &mut Source) -> Result<Option<String>> {
        let mut message = std::pin::pin!(source.message());
        tokio::select! {
            biased;
            message = &mut message => return message,
            () = self.session.agent.read_ahead(), if self.session.conversation.id().is_none() => {}
        }
        message.await
    }

    async fn handle(&mut self, message: &str, cancel: &CancellationToken) -> Result<()> {
        let (word, rest) =
            message.split_once(char::is_whitespace).map_or((message, ""), |(word, rest)| (word, rest.trim()));
        let Session { agent, conversation, workspace, .. } = &mut self.session;
        let events = |event| self.view.show(event);
        match word {
            "" => {}
            "/help" => {
                print(HELP);
                unless_cancelled(cancel, server_prompts::list(workspace)).await?;
            }
            "/tools" => inspect::print_tools(workspace.hub()),
            "/clear" => {
                *conversation = self.host.sessions()?.start(workspace.folder());
                self.attachments.clear();
                complain("Started a new conversation.");
            }
            "/undo" => self.undo(cancel).await?,
            "/compact" => {
                if !agent.compact(conversation, &events, cancel).await? {
                    print("There is nothing to summarise.");
                }
                self.view.status.hide();
            }
            "/memory" => self.show_memory(rest).await?,
            "/plan" if rest.is_empty() => {
                let outcome = agent.resume_plan(conversation, &events, cancel).await;
                self.finish(&outcome);
            }
            "/plan" => {
                let mut goal = Prompt::from(rest);
                goal.extend(self.attachments.drain(..));
                let outcome = agent.plan(conversation, goal, &events, cancel).await;
                self.finish(&outcome);
            }
            "/resources" => unless_cancelled(cancel, self.list_resources()).await?,
            "/attach" if rest.is_empty() => bail!("Give a path or a URI: /attach notes.txt. /resources lists them."),
            "/attach" => {
                let given = unquoted(rest);
                self.attachments.extend(unless_cancelled(cancel, workspace.attachments(&given)).await??);
                complain(&format!("{given} will go with your next message."));
            }
            // A message may also start with a path.
            _ if word.starts_with('/') && !word[1..].contains('/') && !std::path::Path::new(word).exists() => {
                let prompt = unless_cancelled(cancel, server_prompts::fill(workspace, &word[1..], rest)).await??;
                self.say(prompt, cancel).await;
            }
            _ => self.say(message.into(), cancel).await,
        }
        Ok(())
    }

    async fn say(&mut self, mut prompt: Prompt, cancel: &CancellationToken) {
        prompt.extend(self.attachments.drain(..));
        let Session { agent, conversation, .. } = &mut self.session;
        let outcome = agent.run(conversation, prompt, &|event| self.view.show(event), cancel).await;
        self.finish(&outcome);
    }

    fn finish(&mut self, outcome: &Outcome) {
        self.failed |= outcome.stop_reason != StopReason::Answered;
        self.view.finish(outcome);
    }

    async fn undo(&mut self, cancel: &CancellationToken) -> Result<()> {
        let reports = self.session.agent.undo(&mut self.session.conversation, cancel).await?;
        if reports.is_empty() {
            print("There is no file change to undo.");
        }
        for Undo { id, undone, text, .. } in reports {
            self.failed |= !undone;
            if undone {
                print(&text);
            } else if id.is_empty() {
                complain(&format!("{text} Another /undo goes on with the turn before."));
            } else {
                complain(&format!("{text} It is passed over; `fs-server undo {id}` tries it again."));
            }
        }
        Ok(())
    }

    async fn show_memory(&self, query: &str) -> Result<()> {
        let settings = self.host.settings();
        if !settings.uses_memory() {
            complain("Memory is off. Start with --memory to turn it on.");
        }
        let facts = if settings.uses_memory() && !query.is_empty() {
            self.host.memory().await?.search(query, 10).await?
        } else {
            Memory::open(&settings.data_folder()?)?.list()?
        };
        stored::print_facts(&facts, Format::Text);
        Ok(())
    }

    async fn list_resources(&self) {
        let workspace = &self.session.workspace;
        for server in workspace.running() {
            let resources = workspace.hub().resources(&server).await;
            let resources = resources.inspect_err(|error| complain(&error.to_string())).unwrap_or_default();
            for resource in resources.iter().take(SHOWN_RESOURCES) {
                print(&format!("{}  ({server})", brief(&resource.uri, 300)));
            }
            if resources.len() > SHOWN_RESOURCES {
                print(&format!("… and {} more from {server}", resources.len() - SHOWN_RESOURCES));
            }
        }
    }
}
