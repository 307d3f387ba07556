//! Choosing an earlier conversation.

use agent_host::{Host, SessionInfo, Start};
use anyhow::{Result, bail};

use crate::exit::Usage;
use crate::front;
use crate::terminal::{Asker, brief, complain};

const LISTED: usize = 20;

/// The latest, with this folder's first, and a line for each.
pub fn latest(host: &Host) -> Result<Vec<(SessionInfo, String)>> {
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
