//! Work that takes a while, such as a download or a summary. The protocol has no progress, so it shows as a call whose
//! title changes.

use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::*;
use agent_host::Startup;
use indicatif::DecimalBytes;

use crate::terminal::brief;

const EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Progress {
    /// The call's id, and when it was last updated.
    shown: Option<(String, Instant)>,
    /// What is being done, to which a detail is added.
    heading: String,
}

/// `None` if it is not progress.
pub fn of_startup(step: &Startup) -> Option<String> {
    match step {
        Startup::Downloading { name, done, total, .. } => {
            let file = name.rsplit(':').next().unwrap_or_default();
            Some(format!("downloading {file}, {} of {}", DecimalBytes(*done), DecimalBytes(*total)))
        }
        Startup::Loading => Some("loading the model".to_owned()),
        _ => None,
    }
}

impl Progress {
    pub fn show(&mut self, text: String, is_detail: bool) -> Option<SessionUpdate> {
        let title =
            if is_detail && !self.heading.is_empty() { format!("{}: {text}", self.heading) } else { text.clone() };
        let title = brief(&title, 200);
        if !is_detail {
            self.heading = text;
        }
        let Some((id, updated)) = &mut self.shown else {
            let id = format!("progress-{}", uuid::Uuid::new_v4().simple());
            self.shown = Some((id.clone(), Instant::now()));
            return Some(SessionUpdate::ToolCall(
                ToolCall::new(id, title).kind(ToolKind::Think).status(ToolCallStatus::InProgress),
            ));
        };
        (updated.elapsed() >= EVERY).then(|| {
            *updated = Instant::now();
            let fields = ToolCallUpdateFields::new().title(title).status(ToolCallStatus::InProgress);
            SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.clone(), fields))
        })
    }

    pub fn end(&mut self, status: ToolCallStatus) -> Option<SessionUpdate> {
        let Self { shown, heading } = std::mem::take(self);
        let fields =
            ToolCallUpdateFields::new().status(status).title((!heading.is_empty()).then(|| brief(&heading, 200)));
        Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(shown?.0, fields)))
    }
}
