//! Whether a call may run unasked, and asking the user where it may not.

use std::collections::BTreeSet;

use llm_backend::ToolCall;

use crate::agent::setup::RunContext;
use crate::conversation::entry::Guidance;
use crate::tools::output::Output;
use crate::{Approval, ApprovalRequest, Failure, FilePlan, Permission, Table};

const NAMED_SOURCES: usize = 8;

/// A call of a server's tool or a command, as the rules see it.
#[derive(Default)]
pub(crate) struct Proposal {
    pub server: String,
    pub name: String,
    /// Whether a rule lets it run unasked.
    pub is_allowed: bool,
    /// What else would. Without one, an approval counts for this call alone.
    pub permission: Option<Permission>,
    /// The files with secrets that it could read.
    pub secrets: Vec<String>,
    pub cautions: Vec<String>,
    pub is_unconfined: bool,
    /// Whether it can send data to another machine, and none of the user's own rules covers it.
    pub may_send: bool,
}

impl Proposal {
    /// A server's skill is that server's word, so once the model has one, the user is asked about each command.
    pub fn prompted_by<'a>(&mut self, mut given: impl Iterator<Item = &'a Guidance>) {
        if let Some((name, server)) = given.find_map(|given| Some((&given.name, given.server.as_ref()?))) {
            (self.is_allowed, self.permission) = (false, None);
            self.cautions.push(format!("It may have been prompted by the skill {name:?}, from the server {server:?}."));
        }
    }
}

/// Text that the model has read may tell it to send data away, so after that no earlier answer of the user's counts.
fn after_reading(has_read: &BTreeSet<String>) -> String {
    let mut names: Vec<_> = has_read.iter().take(NAMED_SOURCES).map(|name| format!("{name:?}")).collect();
    names.extend((has_read.len() > NAMED_SOURCES).then(|| format!("{} more", has_read.len() - NAMED_SOURCES)));
    format!(
        "It can send data to another machine, and may have been prompted by what the model has read: {}.",
        names.join(", ")
    )
}

pub(crate) fn forbidden(why: impl Into<String>) -> Output {
    Output::failed(Failure::Forbidden, why)
}

/// The question for the user, unless the rules and the permissions let the call run.
pub(crate) fn question(
    cx: &RunContext,
    call: &ToolCall,
    proposal: Proposal,
    has_read: &BTreeSet<String>,
) -> Option<ApprovalRequest> {
    let Proposal { server, name, mut is_allowed, mut permission, mut secrets, mut cautions, is_unconfined, may_send } =
        proposal;
    let permissions = &cx.setup.permissions;
    if may_send && !has_read.is_empty() {
        (is_allowed, permission) = (false, None);
        cautions.push(after_reading(has_read));
    }
    let for_secret = |path: &String| Permission::Secret { server: server.clone(), path: path.clone() };
    secrets.sort_unstable();
    secrets.dedup();
    // Someone who is asked about this one call is told of all that it could read.
    if is_allowed || permission.is_some() {
        secrets.retain(|path| !cx.setup.rules.allows_everything() && !permissions.has(&for_secret(path)));
    }
    if secrets.is_empty() && (is_allowed || permission.as_ref().is_some_and(|it| permissions.has(it))) {
        return None;
    }
    let grants = permission.map(|permission| {
        // Someone who is asked about a secret has not been asked about all that its tool can do.
        let is_asked_for = secrets.is_empty() || !matches!(permission, Permission::Tool { .. });
        is_asked_for.then_some(permission).into_iter().chain(secrets.iter().map(for_secret)).collect()
    });
    Some(ApprovalRequest {
        id: call.id.clone(),
        server,
        name,
        called_as: call.name.clone(),
        arguments: call.arguments.clone(),
        diff: None,
        changes: Vec::new(),
        cells: Vec::new(),
        notes: Vec::new(),
        table: None,
        reads_only: false,
        plan: None,
        secrets,
        cautions,
        is_unconfined,
        grants: grants.unwrap_or_default(),
    })
}

/// A call as the user wants it instead.
pub(crate) enum Correction {
    Plan(FilePlan),
    Table(Table),
}

/// Gives the user's correction, if there is one. The error is what the model is told.
pub(crate) async fn ask(cx: &RunContext<'_>, request: ApprovalRequest) -> Result<Option<Correction>, Output> {
    let Some(approver) = &cx.setup.approver else {
        let cause = request.secrets.first().map(|path| format!("{path} may hold secrets, so ")).unwrap_or_default();
        return Err(forbidden(format!(
            "This call was refused: {cause}it needs the user's approval, and nobody can be asked. Say so in your answer."
        )));
    };
    let permissions = &cx.setup.permissions;
    let grants = request.grants.clone().into_iter();
    let (plan, table) = (request.plan.clone(), request.table.clone());
    match approver.approve(request).await {
        Approval::Once => {}
        Approval::Corrected(files) => {
            let plan =
                plan.ok_or_else(|| forbidden("The user wanted this call changed, and it has no plan to change."))?;
            return plan.corrected(files).map(|plan| Some(Correction::Plan(plan))).map_err(forbidden);
        }
        Approval::CorrectedTable(rows) => {
            let table = table.filter(|table| !rows.is_empty() && rows.iter().all(|row| row.len() == table.names.len()));
            let table = table.ok_or_else(|| forbidden("The user's correction of the table does not fit it."))?;
            return Ok(Some(Correction::Table(Table { rows, ..table })));
        }
        Approval::Always => grants.for_each(|grant| permissions.grant(grant)),
        Approval::Keep => {
            for error in grants.filter_map(|grant| permissions.keep(grant).err()) {
                cx.reporter.notice(format!("the permission lasts only until agent-host exits: {error}"));
            }
        }
        Approval::Deny(why) if why.is_empty() => return Err(forbidden("The user refused this call.")),
        Approval::Deny(why) => return Err(forbidden(format!("The user refused this call, and said: {why}"))),
    }
    Ok(None)
}
