//! `chat`: a conversation at the terminal, or one line at a time from a pipe.

use agent_host::{CancellationToken, Conversation, Memory, Outcome, Prompt, StopReason, Undo};
use anyhow::{Context, Result, bail};
use mcp_core::rmcp::model::{self, JsonObject, ResourceContents};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use crate::servers::Host;
use crate::settings::Settings;
use crate::terminal::{self, Asker, Editor, Mode, Status, Typed, View, brief, complain, print};
use crate::{INTERRUPTED, Usage, inspect, stored};

const HELP: &str = "\
/tools            list the tools
/undo             undo the last turn's file changes
/compact          replace the conversation so far with a summary
/memory [QUERY]   list or search remembered facts
/plan [GOAL]      work towards a goal in steps, or go on with the plan
/resources        list the servers' resources
/attach URI       add a resource to your next message
/clear            start a new conversation
exit              leave (or Ctrl-D)
For another line, press Alt-Enter or end the line with \\. Ctrl-C stops the agent.";
const SHOWN_RESOURCES: usize = 100;

struct Chat {
    host: Host,
    settings: Settings,
    conversation: Conversation,
    view: View,
    attachments: Vec<String>,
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

pub async fn chat(settings: Settings) -> Result<u8> {
    if settings.flags.json {
        bail!(Usage("chat has no --json; use run".into()));
    }
    let (status, starting) = (Status::new(), CancellationToken::new());
    let (asker, editor) = (
        Asker::if_terminal(status.clone(), starting.clone()),
        Editor::if_terminal(settings.data_folder()?.join("history")),
    );
    let interrupts = terminal::cancel_on_interrupt(starting.clone(), false);
    let Some(started) = starting.run_until_cancelled(Host::start(&settings, asker.as_ref(), &status)).await else {
        return Ok(INTERRUPTED);
    };
    let ((host, conversation), view) = (started?, View::new(Mode::for_run(false), status));
    let mut source = editor.map_or_else(|| Source::Pipe(BufReader::new(tokio::io::stdin()).lines()), Source::Terminal);
    if let Source::Terminal(_) = source {
        drop(interrupts);
        complain(&format!("{} tools. Type /help for commands, or exit to leave.", host.hub.tools().len()));
        conversation
            .transcript()
            .last()
            .iter()
            .for_each(|last| complain(&format!("Continuing after: {}", brief(&last.text, 200))));
    }
    let mut chat = Chat { host, settings, conversation, view, attachments: Vec::new(), failed: false };
    while let Some(Some(message)) = starting.run_until_cancelled(source.message()).await.transpose()? {
        if matches!(message.trim(), "exit" | "quit" | "/exit" | "/quit") {
            break;
        }
        let cancel = CancellationToken::new();
        if let Source::Terminal(editor) = &source {
            editor.remember(&message).await;
        }
        asker.iter().for_each(|asker| asker.serves(cancel.clone()));
        // A question that is still open when the work ends gives the keyboard back.
        let _over = cancel.clone().drop_guard();
        let _interrupts = terminal::cancel_on_interrupt(cancel.clone(), false);
        if let Err(error) = chat.handle(message.trim(), &cancel).await {
            chat.view.status.hide();
            chat.failed = true;
            complain(&format!("{error:#}"));
        }
    }
    chat.host.hub.close().await;
    if let (Source::Terminal(_), Some(id)) = (&source, chat.conversation.id()) {
        complain(&format!("To go on later: agent-host --resume {id}"));
    }
    Ok(if starting.is_cancelled() { INTERRUPTED } else { (chat.failed && matches!(source, Source::Pipe(_))).into() })
}

/// Servers are asked only for as long as the user waits.
async fn unless_cancelled<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Result<T> {
    cancel.run_until_cancelled(work).await.context("interrupted")
}

impl Chat {
    async fn handle(&mut self, message: &str, cancel: &CancellationToken) -> Result<()> {
        let (word, rest) =
            message.split_once(char::is_whitespace).map_or((message, ""), |(word, rest)| (word, rest.trim()));
        let (agent, events) = (&self.host.agent, |event| self.view.show(event));
        match word {
            "" => {}
            "/help" => {
                print(HELP);
                for (server, prompt) in unless_cancelled(cancel, self.prompts()).await? {
                    let arguments: String =
                        prompt.arguments.iter().flatten().map(|argument| format!(" {}=…", argument.name)).collect();
                    print(&format!(
                        "/{}{arguments}  {} ({server})",
                        prompt.name,
                        brief(prompt.description.as_deref().unwrap_or_default(), 60)
                    ));
                }
            }
            "/tools" => inspect::print_tools(&self.host.hub),
            "/clear" => {
                (self.conversation, self.attachments) = (self.host.sessions.start(), Vec::new());
                complain("Started a new conversation.");
            }
            "/undo" => {
                let reports = agent.undo(&mut self.conversation, cancel).await?;
                reports.is_empty().then(|| print("There is no file change to undo."));
                for Undo { id, undone, text, .. } in reports {
                    self.failed |= !undone;
                    match undone {
                        true => print(&text),
                        false => complain(&format!("{text} It is passed over; `fs-server undo {id}` tries it again.")),
                    }
                }
            }
            "/compact" => {
                if !agent.compact(&mut self.conversation, &events, cancel).await? {
                    print("There is nothing to summarise.");
                }
                self.view.status.hide();
            }
            "/memory" => match &self.host.memory {
                Some(memory) if !rest.is_empty() => stored::print_facts(&memory.search(rest, 10).await?, false),
                memory => {
                    memory.is_none().then(|| complain("Memory is off. Start with --memory to turn it on."));
                    stored::print_facts(&Memory::open(&self.settings.data_folder()?)?.list()?, false);
                }
            },
            "/plan" if rest.is_empty() => {
                let outcome = agent.resume_plan(&mut self.conversation, &events, cancel).await;
                self.finish(&outcome);
            }
            "/plan" => {
                let goal = self.attachments.drain(..).fold(Prompt::from(rest), Prompt::attach);
                let outcome = agent.plan(&mut self.conversation, goal, &events, cancel).await;
                self.finish(&outcome);
            }
            "/attach" if rest.is_empty() => bail!("Give a path or a URI: /attach notes.txt. /resources lists them."),
            "/resources" => unless_cancelled(cancel, self.list_resources()).await?,
            "/attach" => unless_cancelled(cancel, self.attach(rest)).await??,
            // A message may also start with a path.
            _ if word.starts_with('/') && !word[1..].contains('/') && !std::path::Path::new(word).exists() => {
                let text = unless_cancelled(cancel, self.server_prompt(&word[1..], rest)).await??;
                self.say(Prompt::quoted(text), cancel).await;
            }
            _ => self.say(message.into(), cancel).await,
        }
        Ok(())
    }

    async fn say(&mut self, prompt: Prompt, cancel: &CancellationToken) {
        let prompt = self.attachments.drain(..).fold(prompt, Prompt::attach);
        let outcome = self.host.agent.run(&mut self.conversation, prompt, &|event| self.view.show(event), cancel).await;
        self.finish(&outcome);
    }

    fn finish(&mut self, outcome: &Outcome) {
        self.failed |= outcome.stop_reason != StopReason::Answered;
        self.view.finish(outcome);
    }

    fn servers(&self) -> Vec<String> {
        self.host.hub.status().into_iter().filter(|server| server.error.is_none()).map(|server| server.name).collect()
    }

    async fn prompts(&self) -> Vec<(String, model::Prompt)> {
        let mut all = Vec::new();
        for server in self.servers() {
            let prompts = self.host.hub.prompts(&server).await.inspect_err(|error| complain(&error.to_string()));
            all.extend(prompts.unwrap_or_default().into_iter().map(|prompt| (server.clone(), prompt)));
        }
        all
    }

    /// Arguments are `name=value`, or values in the prompt's own order. The last one takes the rest of the line.
    async fn server_prompt(&self, name: &str, given: &str) -> Result<String> {
        let named = |(server, prompt): &(String, model::Prompt)| {
            prompt.name == name || format!("{server}__{}", prompt.name) == name
        };
        let (server, prompt) = self
            .prompts()
            .await
            .into_iter()
            .find(named)
            .with_context(|| format!("There is no command /{name}. Type /help."))?;
        let (declared, mut values) = (prompt.arguments.unwrap_or_default(), Vec::<(&str, String)>::new());
        let by_name = declared.iter().any(|argument| given.starts_with(&format!("{}=", argument.name)));
        for word in given.split_inclusive(char::is_whitespace) {
            let keyed = word.split_once('=').filter(|(key, _)| declared.iter().any(|argument| argument.name == *key));
            let next = declared
                .get(values.len())
                .filter(|_| !by_name && !word.trim().is_empty())
                .map(|argument| (argument.name.as_str(), word));
            match (keyed.or(next), values.last_mut()) {
                (Some((key, value)), _) => values.push((key, value.to_owned())),
                (None, Some((_, last))) => last.push_str(word),
                (None, None) => bail!("/{name} takes no arguments."),
            }
        }
        if let Some(missing) = declared
            .iter()
            .find(|argument| argument.required == Some(true) && values.iter().all(|(key, _)| *key != argument.name))
        {
            bail!("/{name} needs {}=…", missing.name);
        }
        let arguments: JsonObject =
            values.into_iter().map(|(key, value)| (key.to_owned(), value.trim_end().into())).collect();
        let messages =
            serde_json::to_value(self.host.hub.get_prompt(&server, &prompt.name, arguments).await?.messages)?;
        let contents = messages.as_array().into_iter().flatten().map(|message| &message["content"]);
        Ok(contents
            .filter_map(|content| content["text"].as_str().or(content["resource"]["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n\n"))
    }

    async fn list_resources(&self) {
        for server in self.servers() {
            let resources = self
                .host
                .hub
                .resources(&server)
                .await
                .inspect_err(|error| complain(&error.to_string()))
                .unwrap_or_default();
            resources
                .iter()
                .take(SHOWN_RESOURCES)
                .for_each(|resource| print(&format!("{}  ({server})", brief(&resource.uri, 300))));
            if resources.len() > SHOWN_RESOURCES {
                print(&format!("… and {} more from {server}", resources.len() - SHOWN_RESOURCES));
            }
        }
    }

    async fn attach(&mut self, given: &str) -> Result<()> {
        let as_file = std::path::absolute(given)
            .ok()
            .filter(|_| !given.contains("://"))
            .and_then(|path| url::Url::from_file_path(path).ok());
        let (uri, mut failure) = (as_file.map_or(given.to_owned(), String::from), "no server has it".to_owned());
        for server in self.servers() {
            let contents = match self.host.hub.read_resource(&server, &uri).await {
                Ok(result) => result.contents,
                Err(error) => {
                    failure = error.to_string();
                    continue;
                }
            };
            let texts = contents.iter().map(|content| match content {
                ResourceContents::TextResourceContents { text, .. } => Ok(text.as_str()),
                _ => bail!("{given} is not text."),
            });
            self.attachments.push(format!("Contents of {given}:\n{}", texts.collect::<Result<Vec<_>>>()?.join("\n")));
            complain(&format!("{given} will go with your next message."));
            return Ok(());
        }
        bail!("Cannot attach `{given}`: {failure}")
    }
}
