//! `/status`, and the speed that it shows.

use std::time::{Duration, Instant};

use agent_host::{Event, Shell};
use parking_lot::Mutex;

use super::Chat;
use crate::terminal::{brief, print};

/// Times the model's replies.
#[derive(Default)]
pub struct Speed(Mutex<Times>);

#[derive(Default)]
struct Times {
    asked: Option<Instant>,
    first_word: Option<Instant>,
    /// Of the last reply with any text: the wait for that, and the tokens a second from then on.
    last: Option<(Duration, f64)>,
}

impl Speed {
    pub fn note(&self, event: Event) -> Event {
        let times = &mut *self.0.lock();
        match &event {
            Event::Asking { .. } => *times = Times { asked: Some(Instant::now()), first_word: None, last: times.last },
            Event::Text(_) | Event::Reasoning(_) => drop(times.first_word.get_or_insert_with(Instant::now)),
            Event::Used(usage) => {
                if let (Some(asked), Some(first)) = (times.asked.take(), times.first_word) {
                    let seconds = first.elapsed().as_secs_f64().max(1e-3);
                    times.last = Some((first - asked, usage.completion_tokens.saturating_sub(1) as f64 / seconds));
                }
            }
            _ => {}
        }
        event
    }
}

impl Chat {
    pub(super) fn show_status(&self) {
        let session = &self.session;
        print(&format!("Model:     {}", session.model_name()));
        let size = session.agent.context_size().map(|tokens| format!(" of {tokens}")).unwrap_or_default();
        print(&match session.conversation.tokens() {
            Some(tokens) => format!("Context:   {tokens}{size} tokens"),
            None => format!("Context:   no count yet{size} tokens"),
        });
        print(&match self.speed.0.lock().last {
            Some((wait, rate)) => {
                format!("Speed:     {:.1} s to the first word, then {rate:.1} tokens a second", wait.as_secs_f64())
            }
            None => "Speed:     no reply yet".to_owned(),
        });
        let commands = match session.workspace.shell().filter(|_| session.agent.runs_commands()) {
            None => "off",
            Some(_) if !Shell::has_sandbox() => "with no sandbox",
            Some(shell) if shell.has_network() => "in the sandbox, with the network",
            Some(_) => "in the sandbox, with no network",
        };
        print(&format!("Commands:  {commands}"));
        let hub = session.workspace.hub();
        for server in hub.status() {
            let tools = hub.tools().iter().filter(|tool| tool.server == server.name).count();
            let state = server.error.map_or(format!("{tools} tools"), |error| brief(&error.to_string(), 200));
            print(&format!("Server:    {}, {state}", server.name));
        }
        session.agent.project().files().iter().for_each(|file| print(&format!("Follows:   {}", file.display())));
    }
}
