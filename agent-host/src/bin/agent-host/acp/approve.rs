//! Asking the editor's user to approve a call.

use std::sync::Arc;

use agent_client_protocol::v1::schema::*;
use agent_host::{Approval, ApprovalRequest, Approver, BoxFuture};

use super::updates::{Updates, fenced};
use crate::terminal::brief;

pub struct EditorApprover(pub Arc<Updates>);

impl EditorApprover {
    /// The user vouches for the whole call, so all of it is shown.
    fn question(&self, request: &ApprovalRequest) -> RequestPermissionRequest {
        let secrets =
            request.secrets.iter().map(|path| format!("{path:?} may hold secrets, which the model would see."));
        let warnings = request.cautions.iter().cloned().chain(secrets);
        let mut content: Vec<_> = warnings.map(|warning| fenced("", &warning)).collect();
        let diffs = self.0.diffs(&request.called_as, &request.arguments);
        match &request.diff {
            _ if !diffs.is_empty() => content.extend(diffs),
            Some(effect) => content.push(fenced("diff", effect)),
            None => content.push(fenced("json", &format!("{:#}", serde_json::Value::from(request.arguments.clone())))),
        }
        let grants =
            request.grants.iter().map(|grant| brief(&grant.to_string(), 80)).collect::<Vec<_>>().join(", and ");
        let mut options = vec![
            PermissionOption::new("once", "Allow", PermissionOptionKind::AllowOnce),
            PermissionOption::new(
                "always",
                format!("In this session, allow {grants}"),
                PermissionOptionKind::AllowAlways,
            ),
            PermissionOption::new(
                "keep",
                format!("In this folder, always allow {grants}"),
                PermissionOptionKind::AllowAlways,
            ),
            PermissionOption::new("no", "Reject", PermissionOptionKind::RejectOnce),
        ];
        options.retain(|option| option.kind != PermissionOptionKind::AllowAlways || !request.grants.is_empty());
        let lead = if request.is_unconfined { "No sandbox: " } else { "" };
        let title = format!("{lead}{}", super::updates::title(&request.called_as, &request.arguments));
        let fields = ToolCallUpdateFields::new().title(title).content(content);
        RequestPermissionRequest::new(self.0.id.clone(), ToolCallUpdate::new(request.id.clone(), fields), options)
    }
}

impl Approver for EditorApprover {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Approval> {
        Box::pin(async move {
            let answer = self.0.connection.send_request(self.question(&request)).block_task().await;
            let Ok(RequestPermissionOutcome::Selected(choice)) = answer.map(|answer| answer.outcome) else {
                return Approval::Deny(String::new());
            };
            match &*choice.option_id.0 {
                "once" => Approval::Once,
                "always" => Approval::Always,
                "keep" => Approval::Keep,
                _ => Approval::Deny(String::new()),
            }
        })
    }
}
