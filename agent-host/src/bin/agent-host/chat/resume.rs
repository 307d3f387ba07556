//! Going on with an earlier conversation.

use agent_host::{CancellationToken, Start};
use anyhow::{Context, Result};
use llm_backend::Message;

use super::Chat;
use super::choice::latest;
use crate::terminal::{brief, complain, print};

const SHOWN_TURNS: usize = 3;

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
