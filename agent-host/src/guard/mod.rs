//! Whether a call may run: the rules, the user's approval, secrets, and files that nobody has seen.

mod overwrite;
mod secrets;

use std::sync::PoisonError;

use crate::calls::Target;
use crate::conversation::Call;
use crate::turn::Turn;
use crate::{Approval, ApprovalRequest};

/// What was approved with [`Approval::Always`].
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Grant {
    Tool { server: String, name: String },
    Secret { server: String, path: String },
}

/// Why a call does not run, in words for the model.
pub(crate) enum Refusal {
    /// The user or the rules do not allow it.
    Forbidden(String),
    /// It may run once the model has done something else.
    Premature(String),
}

impl Turn<'_> {
    pub async fn refusal(&self, call: &Call, target: &Target) -> Option<Refusal> {
        let agent = self.agent;
        let tool = &target.tool;
        if agent.rules.denies(tool) {
            return Some(Refusal::Forbidden("This call was refused: the user's settings deny this tool.".into()));
        }
        let grants = || agent.grants.lock().unwrap_or_else(PoisonError::into_inner);
        let for_tool = Grant::Tool { server: tool.server.clone(), name: tool.tool.name.to_string() };
        let for_secret = |path: &String| Grant::Secret { server: tool.server.clone(), path: path.clone() };
        let mut secrets = secrets::named_by(target);
        secrets.retain(|path| !agent.rules.allows_everything() && !grants().contains(&for_secret(path)));
        if secrets.is_empty() && (agent.rules.allows(tool) || grants().contains(&for_tool)) {
            return self.unseen_overwrite(target).await.map(Refusal::Premature);
        }
        let Some(approver) = &agent.approver else {
            let cause = secrets.first().map(|path| format!("{path} may hold secrets, so ")).unwrap_or_default();
            return Some(Refusal::Forbidden(format!(
                "This call was refused: {cause}it needs the user's approval, and nobody can be asked. Say so in your answer."
            )));
        };
        let request = ApprovalRequest {
            id: call.id.clone(),
            server: tool.server.clone(),
            name: tool.name.clone(),
            arguments: target.arguments.clone(),
            diff: crate::preview::diff(&agent.hub, target).await,
            secrets: secrets.clone(),
        };
        match approver.approve(request).await {
            Approval::Once => {}
            Approval::Always if secrets.is_empty() => drop(grants().insert(for_tool)),
            Approval::Always => grants().extend(secrets.iter().map(for_secret)),
            Approval::Deny(why) if why.is_empty() => {
                return Some(Refusal::Forbidden("The user refused this call.".into()));
            }
            Approval::Deny(why) => {
                return Some(Refusal::Forbidden(format!("The user refused this call, and said: {why}")));
            }
        }
        None
    }
}
