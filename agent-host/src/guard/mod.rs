//! Whether a call may run: the rules, the user's approval, secrets, and files that nobody has seen.

mod overwrite;
mod secrets;

use crate::approval::Grant;
use crate::output::Output;
use crate::target::Target;
use crate::turn::Turn;
use crate::{Approval, ApprovalRequest, Failure};
use llm_backend::ToolCall;

impl Turn<'_> {
    /// What the model is told, if the call may not run.
    pub async fn refusal(&self, call: &ToolCall, target: &Target) -> Option<Output> {
        let forbidden = |why: String| Some(Output::failed(Failure::Forbidden, why));
        let setup = self.setup;
        let tool = &target.tool;
        if setup.rules.denies(tool) {
            return forbidden("This call was refused: the user's settings deny this tool.".into());
        }
        let grants = || setup.grants.lock();
        let for_tool = Grant::Tool { server: tool.server.clone(), name: tool.tool.name.to_string() };
        let for_secret = |path: &String| Grant::Secret { server: tool.server.clone(), path: path.clone() };
        let mut secrets = secrets::named_by(target);
        secrets.retain(|path| !setup.rules.allows_everything() && !grants().contains(&for_secret(path)));
        if secrets.is_empty() && (setup.rules.allows(tool) || grants().contains(&for_tool)) {
            return self.unseen_overwrite(target).await.map(|why| Output::failed(Failure::Unseen, why));
        }
        let Some(approver) = &setup.approver else {
            let cause = secrets.first().map(|path| format!("{path} may hold secrets, so ")).unwrap_or_default();
            return forbidden(format!(
                "This call was refused: {cause}it needs the user's approval, and nobody can be asked. Say so in your answer."
            ));
        };
        let request = ApprovalRequest {
            id: call.id.clone(),
            server: tool.server.clone(),
            name: tool.name.clone(),
            arguments: target.arguments.clone(),
            diff: crate::preview::diff(&setup.hub, target).await,
            secrets: secrets.clone(),
        };
        match approver.approve(request).await {
            Approval::Once => {}
            Approval::Always if secrets.is_empty() => drop(grants().insert(for_tool)),
            Approval::Always => grants().extend(secrets.iter().map(for_secret)),
            Approval::Deny(why) if why.is_empty() => {
                return forbidden("The user refused this call.".into());
            }
            Approval::Deny(why) => {
                return forbidden(format!("The user refused this call, and said: {why}"));
            }
        }
        None
    }
}
