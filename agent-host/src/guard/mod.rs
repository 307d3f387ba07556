//! Whether a call may run: the rules, the user's approval, secrets, and files that nobody has seen.

mod overwrite;
mod secrets;

use llm_backend::ToolCall;

use crate::command::Prospect;
use crate::output::Output;
use crate::own_tools::HOST;
use crate::shell::words::first_words;
use crate::target::Target;
use crate::turn::Turn;
use crate::{Approval, ApprovalRequest, Failure, Permission};

fn forbidden(why: impl Into<String>) -> Option<Output> {
    Some(Output::failed(Failure::Forbidden, why))
}

fn for_command(line: &str) -> Permission {
    first_words(line)
        .map_or_else(|| Permission::Command { line: line.to_owned() }, |words| Permission::FirstWords { words })
}

fn for_secret(server: &str, path: &str) -> Permission {
    Permission::Secret { server: server.to_owned(), path: path.to_owned() }
}

impl Turn<'_> {
    /// What the model is told, if the call may not run.
    pub async fn refusal(&self, call: &ToolCall, target: &Target) -> Option<Output> {
        let setup = self.setup;
        let tool = &target.tool;
        if setup.rules.denies(tool) {
            return forbidden("This call was refused: the user's settings deny this tool.");
        }
        let for_tool = Permission::Tool { server: tool.server.clone(), name: tool.tool.name.to_string() };
        let secrets = self.unapproved(&tool.server, secrets::named_by(target));
        if secrets.is_empty() && (setup.rules.allows(tool) || setup.permissions.has(&for_tool)) {
            return self.unseen_overwrite(target).await.map(|why| Output::failed(Failure::Unseen, why));
        }
        let request = ApprovalRequest {
            id: call.id.clone(),
            server: tool.server.clone(),
            name: tool.name.clone(),
            arguments: target.arguments.clone(),
            diff: if setup.approver.is_some() { crate::preview::diff(&setup.hub, target).await } else { None },
            cautions: Vec::new(),
            grants: if secrets.is_empty() {
                vec![for_tool]
            } else {
                secrets.iter().map(|path| for_secret(&tool.server, path)).collect()
            },
            secrets,
        };
        self.ask_user(request).await
    }

    fn unapproved(&self, server: &str, mut secrets: Vec<String>) -> Vec<String> {
        secrets.retain(|path| {
            !self.setup.rules.allows_everything() && !self.setup.permissions.has(&for_secret(server, path))
        });
        secrets
    }

    fn secrets_open_to(&self, line: &str, prospect: &Prospect) -> Vec<String> {
        let mut secrets = if prospect.is_kept_from_secrets { Vec::new() } else { secrets::named_in(line) };
        secrets.extend(prospect.exposed.iter().cloned());
        secrets.sort_unstable();
        secrets.dedup();
        self.unapproved(HOST, secrets)
    }

    pub fn needs_approval_for(&self, line: &str, prospect: &Prospect) -> bool {
        let is_allowed = self.setup.rules.allows_commands || self.setup.permissions.has(&for_command(line));
        !is_allowed || !self.secrets_open_to(line, prospect).is_empty()
    }

    /// Asks about a command that needs approval.
    pub async fn command_refusal(&self, call: &ToolCall, line: &str, prospect: &Prospect) -> Option<Output> {
        let secrets = self.secrets_open_to(line, prospect);
        let request = ApprovalRequest {
            id: call.id.clone(),
            server: HOST.to_owned(),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            diff: None,
            cautions: prospect.cautions.clone(),
            grants: [for_command(line)].into_iter().chain(secrets.iter().map(|path| for_secret(HOST, path))).collect(),
            secrets,
        };
        self.ask_user(request).await
    }

    async fn ask_user(&self, request: ApprovalRequest) -> Option<Output> {
        let Some(approver) = &self.setup.approver else {
            let cause = request.secrets.first().map(|path| format!("{path} may hold secrets, so ")).unwrap_or_default();
            return forbidden(format!(
                "This call was refused: {cause}it needs the user's approval, and nobody can be asked. Say so in your answer."
            ));
        };
        let permissions = &self.setup.permissions;
        let grants = request.grants.clone().into_iter();
        match approver.approve(request).await {
            Approval::Once => {}
            Approval::Always => grants.for_each(|grant| permissions.grant(grant)),
            Approval::Keep => {
                for error in grants.filter_map(|grant| permissions.keep(grant).err()) {
                    self.notice(format!("the permission lasts only until agent-host exits: {error}"));
                }
            }
            Approval::Deny(why) if why.is_empty() => return forbidden("The user refused this call."),
            Approval::Deny(why) => return forbidden(format!("The user refused this call, and said: {why}")),
        }
        None
    }
}
