//! The chat's commands.

use agent_host::{CancellationToken, Ending, Left, Memory, Prompt, Session, Shell, Start, Undo, wording};
use anyhow::{Context, Result, bail};

use super::input::unquoted;
use super::{Chat, server_prompts, unless_cancelled};
use crate::terminal::{Format, brief, complain, print, print_part};
use crate::{inspect, stored};

const HELP: &str = "\
/undo, /redo      take back the last turn's file changes, or make them again
/diff             show what this conversation has changed
/retry            undo the last turn, and ask again
/plan [GOAL]      work towards a goal in steps, or go on with the plan
/attach FILE|URI  add a picture, a file or a resource to your next message; so does @FILE in it
!COMMAND          run a command yourself, and show the model its output
/model [NAME]     switch to another model
/status           show the model, the context in use, the speed and the servers
/tools            list the tools
/resources        list the servers' resources
/reload           start the servers anew, and read AGENTS.md and the skills again
/permissions      list what runs unasked; /permissions remove N takes one back
/network on|off   let the model's commands use the network
/sessions [ID]    list the conversations, or go on with one
/compact          replace the conversation so far with a summary
/memory [QUERY]   list or search remembered facts
/clear            start a new conversation
exit              leave (or Ctrl-D)
For another line, press Alt-Enter or end the line with \\. Ctrl-C stops the agent.";
const NAMES: &str = "attach clear compact diff help memory model network permissions plan redo reload resources retry sessions status tools undo";
const SHOWN_RESOURCES: usize = 100;

impl Chat {
    pub(super) fn command_names(&self) -> Vec<String> {
        let skills = self.session.agent.project().skills_for_the_user();
        NAMES.split(' ').chain(skills.map(|skill| skill.name.as_str())).map(|name| format!("/{name}")).collect()
    }

    pub(super) async fn handle(&mut self, message: &str, cancel: &CancellationToken) -> Result<()> {
        let (word, rest) =
            message.split_once(char::is_whitespace).map_or((message, ""), |(word, rest)| (word, rest.trim()));
        let Session { agent, conversation, workspace, .. } = &mut self.session;
        let events = |event| self.view.show(event);
        match word {
            "" => {}
            "/help" => {
                print(HELP);
                for skill in agent.project().skills_for_the_user() {
                    print(&format!("/{}  {} (a skill)", skill.name, brief(&skill.description, 60)));
                }
                unless_cancelled(cancel, server_prompts::list(workspace)).await?;
            }
            "/tools" => inspect::print_tools(workspace.hub()),
            "/status" => self.show_status(),
            "/clear" => {
                *conversation = self.host.conversation(workspace.folder(), Start::New)?;
                self.attachments.clear();
                complain("Started a new conversation.");
            }
            "/undo" => {
                let reports = agent.undo(conversation, cancel).await?;
                reports.is_empty().then(|| print("There is no file change to undo."));
                self.report(reports);
            }
            "/redo" => self.redo(cancel).await?,
            "/retry" => {
                let (prompt, reports) = agent.take_back(conversation, cancel).await?;
                self.report(reports);
                self.say(prompt, cancel).await;
            }
            "/diff" => {
                let diff = agent.diff(conversation).await?;
                print(if diff.is_empty() { "This conversation has changed no file." } else { &diff });
            }
            "/model" => self.switch_model(rest, cancel).await?,
            "/reload" => self.reload(&[], cancel).await?,
            "/sessions" => self.switch_conversation(rest, cancel).await?,
            "/permissions" => self.permissions(rest)?,
            "/network" => self.network(rest)?,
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
            _ if word.starts_with('!') && self.takes_commands => self.run_own(message[1..].trim(), cancel).await?,
            // A message may also start with a path.
            _ if word.starts_with('/') && !word[1..].contains('/') => {
                let prompt = match agent.project().skill(&word[1..]).filter(|skill| skill.is_for_the_user) {
                    Some(_) => unless_cancelled(cancel, agent.with_skill(message.into())).await??,
                    None if std::path::Path::new(word).exists() => message.into(),
                    None => unless_cancelled(cancel, server_prompts::fill(workspace, &word[1..], rest)).await??,
                };
                self.say(prompt, cancel).await;
            }
            _ => self.tell(message, cancel).await?,
        }
        Ok(())
    }

    async fn run_own(&mut self, line: &str, cancel: &CancellationToken) -> Result<()> {
        if line.is_empty() {
            bail!("Give a command: !git status");
        }
        let ran = Shell::run_as_user(self.session.workspace.folder(), line, &print_part, cancel).await?;
        (!ran.output.is_empty() && !ran.output.ends_with('\n')).then(|| print(""));
        (ran.ending != Ending::Exited(0)).then(|| complain(&ran.ending.to_string()));
        self.attachments.push(format!("I ran `{line}` myself. {ran}").into());
        Ok(())
    }

    fn report(&mut self, reports: Vec<Undo>) {
        let changes: Vec<_> = reports.iter().flat_map(|report| &report.changes).collect();
        if !changes.is_empty() {
            let lines = changes.iter().map(|change| format!("\n  {}", brief(&wording::undone(change), 500)));
            print(&format!("Undone:{}", lines.collect::<String>()));
        }
        for report in &reports {
            let Undo { id, undone, text, left, .. } = report;
            self.failed |= !report.is_whole();
            let stay = Left::report(left);
            let stay = stay.trim_start();
            if left.iter().any(|left| left.reason.may_pass()) && *undone {
                print(&format!(
                    "{stay}\nOnce they are out of the way, `fs-server undo {id}` takes back the rest, as does /undo until the next turn."
                ));
            } else if *undone && report.changes.is_empty() {
                let stay = if left.is_empty() { "That has been undone already." } else { stay };
                print(&format!("{stay}\nAnother /undo goes on with the turn before."));
            } else if *undone {
                (!left.is_empty()).then(|| print(stay));
            } else if id.is_empty() {
                complain(&format!("{text} Another /undo goes on with the turn before."));
            } else {
                complain(&format!("{text}\nIt is passed over; `fs-server undo {id}` tries it again."));
            }
        }
    }

    async fn redo(&mut self, cancel: &CancellationToken) -> Result<()> {
        let reports = self.session.agent.redo(&mut self.session.conversation, cancel).await?;
        reports.is_empty().then(|| print("There is no undo to take back."));
        for report in reports {
            self.failed |= !report.is_whole();
            (!report.is_whole()).then(|| complain(&report.text));
            report.changes.iter().for_each(|change| print(&format!("Again: {}", brief(&change.to_string(), 500))));
        }
        Ok(())
    }

    async fn switch_model(&mut self, name: &str, cancel: &CancellationToken) -> Result<()> {
        if name.is_empty() {
            let names: String = self.host.settings().model_names().map(|name| format!("{name}, ")).collect();
            print(&format!(
                "The model is {}. /model takes {names}a GGUF, or another of your endpoint's models.",
                self.session.model_name()
            ));
            return Ok(());
        }
        unless_cancelled(cancel, self.host.switch_model(&mut self.session, &unquoted(name))).await??;
        self.view.status.hide();
        self.speed = Default::default();
        print(&format!("The model is now {}.", self.session.model_name()));
        self.warn_unless_local(cancel).await;
        Ok(())
    }

    pub(super) async fn warn_unless_local(&self, cancel: &CancellationToken) {
        if cancel.run_until_cancelled(self.session.agent.is_known_to_be_local()).await == Some(false) {
            complain(
                "This model is not known to run on this machine. All that it reads, and the project's instructions, go to its endpoint.",
            );
        }
    }

    pub(super) async fn reload(&mut self, more: &[std::path::PathBuf], cancel: &CancellationToken) -> Result<()> {
        self.view.status.show("starting");
        let reloaded = cancel.run_until_cancelled(self.host.reload(&mut self.session, more)).await;
        self.view.status.hide();
        reloaded.context("interrupted. The servers have stopped, and /reload starts them")??;
        let workspace = &self.session.workspace;
        print(&format!("{} tools, from: {}", workspace.hub().tools().len(), workspace.running().join(", ")));
        Ok(())
    }

    fn permissions(&self, order: &str) -> Result<()> {
        let permissions = self.session.workspace.permissions();
        let kept = permissions.kept()?.into_iter().map(|permission| (permission, "kept for this folder"));
        let all: Vec<_> =
            kept.chain(permissions.for_now().into_iter().map(|permission| (permission, "until you leave"))).collect();
        if order.is_empty() {
            all.is_empty().then(|| print("You have allowed nothing for more than one call."));
            for (index, (permission, how_long)) in all.iter().enumerate() {
                print(&format!("{}. {} ({how_long})", index + 1, brief(&permission.to_string(), 300)));
            }
            return Ok(());
        }
        let number = order.strip_prefix("remove").and_then(|number| number.trim().parse::<usize>().ok());
        let chosen = number.and_then(|number| all.get(number.checked_sub(1)?));
        let (permission, _) = chosen.context("Give a number from /permissions: /permissions remove 1")?;
        permissions.remove(permission)?;
        print(&format!("Removed {}.", brief(&permission.to_string(), 300)));
        Ok(())
    }

    fn network(&self, order: &str) -> Result<()> {
        let shell = self.session.workspace.shell().filter(|_| self.session.agent.runs_commands());
        let shell = shell.context("The model runs no commands here.")?;
        match order {
            _ if !Shell::has_sandbox() => bail!("There is no sandbox here, so commands always have the network."),
            "on" | "off" => shell.set_network(order == "on"),
            "" => {}
            _ => bail!("Give on or off: /network on"),
        }
        print(if shell.has_network() { "Commands have the network." } else { "Commands have no network." });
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
