//! Choosing an earlier conversation, and going on with it.

use agent_host::{CancellationToken, Host, SessionInfo, Start};
use anyhow::{Context, Result, bail};
use llm_backend::Message;

use super::Chat;
use crate::exit::Usage;
use crate::front;
use crate::terminal::{Asker, brief, complain, print};

const LISTED: usize = 20;
const SHOWN_TURNS: usize = 3;

/// The latest, with this folder's first, and a line for each.
fn latest(host: &Host) -> Result<Vec<(SessionInfo, String)>> {
    let here = front::here()?;
    let mut all = host.sessions()?.list()?;
    all.sort_by_key(|info| info.folder != here);
    let line = |info: SessionInfo| {
        let time = chrono::DateTime::<chrono::Local>::from(info.updated).format("%Y-%m-%d %H:%M");
        let place = if info.folder == here { String::new() } else { format!("  (in {})", info.folder.display()) };
        let line = format!("{time}  {}{place}", brief(&info.title, 60));
        (info, line)
    };
    Ok(all.into_iter().take(LISTED).map(line).collect())
}

pub async fn pick(host: &Host, asker: Option<&Asker>) -> Result<Start> {
    let Some(asker) = asker else { bail!(Usage("--resume needs an id here; `agent-host sessions` lists them".into())) };
    let all = latest(host)?;
    if all.is_empty() {
        bail!("there are no stored conversations");
    }
    all.iter().enumerate().for_each(|(index, (_, line))| complain(&format!("{:2}. {line}", index + 1)));
    loop {
        let answer = asker.ask(String::new(), "Which one? [1] ").await.unwrap_or_default();
        let index = if answer.is_empty() {
            Some(0)
        } else {
            answer.parse::<usize>().ok().and_then(|number| number.checked_sub(1))
        };
        if let Some((info, _)) = index.and_then(|index| all.get(index)) {
            return Ok(Start::Stored(info.id.clone()));
        }
    }
}

impl Chat {
    /// Shows the last turns, and offers the servers that they had. A new conversation has neither.
    pub(super) async fn welcome_back(&mut self, cancel: &CancellationToken) -> Result<()> {
        let said = self.session.conversation.dialogue();
        let turns = said.iter().enumerate().filter(|(_, message)| matches!(message, Message::User(_)));
        let start = turns.rev().take(SHOWN_TURNS).last().map_or(0, |(index, _)| index);
        for message in &said[start..] {
            match message {
                Message::User(_) => complain(&format!("> {}", brief(&message.text(), 300))),
                Message::Assistant(turn) => {
                    (!turn.text.is_empty()).then(|| complain(&brief(&turn.text, 600)));
                    turn.calls.iter().for_each(|call| complain(&format!("▸ {}", call.name)));
                }
                _ => {}
            }
        }
        let mut missing = self.session.conversation.configs();
        missing.retain(|path| !self.session.workspace.configs().contains(path));
        let names = missing.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ");
        if let Some(asker) = self.asker.as_ref().filter(|_| !missing.is_empty())
            && asker.confirms(&format!("It had the servers of {names}. Start them?")).await
        {
            self.reload(&missing, cancel).await?;
        }
        Ok(())
    }

    pub(super) async fn switch_conversation(&mut self, id: &str, cancel: &CancellationToken) -> Result<()> {
        let current = self.session.conversation.id();
        if id.is_empty() {
            let all = latest(&self.host)?;
            for (info, line) in &all {
                print(&format!("{} {}  {line}", if current == Some(&info.id) { '*' } else { ' ' }, info.id));
            }
            print(if all.is_empty() { "There are no stored conversations." } else { "/sessions ID goes on with one." });
            return Ok(());
        } else if current.is_none_or(|current| !current.starts_with(id)) {
            let folder = self.session.workspace.folder();
            self.session.conversation = self.host.conversation(folder, Start::Stored(id.to_owned()))?;
            self.attachments.clear();
        }
        self.welcome_back(cancel).await.context("its servers could not be started")
    }
}
