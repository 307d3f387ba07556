//! One prompt from the editor, which may be a command.

use agent_client_protocol::v1::schema::*;
use agent_host::{CancellationToken, Event, Outcome, Session, StopReason as Stop, Undo};

use super::content::Said;
use super::updates::Updates;
use super::wire::{Reply, failed};

const COMMANDS: [(&str, &str); 4] = [
    ("plan", "Work towards a goal in steps"),
    ("undo", "Take back the last turn's file changes"),
    ("redo", "Make the changes again that were undone"),
    ("compact", "Replace the conversation so far with a summary"),
];

pub fn commands(session: &Session) -> SessionUpdate {
    let skills = session.agent.project().skills_for_the_user();
    let skills = skills.map(|skill| (skill.name.as_str(), skill.description.as_str()));
    let commands = COMMANDS.into_iter().chain(skills).map(|(name, description)| {
        let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("what to do"));
        AvailableCommand::new(name, description).input((!matches!(name, "undo" | "redo" | "compact")).then_some(input))
    });
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect()))
}

pub async fn take(
    session: &mut Session,
    said: Said,
    updates: &Updates,
    cancel: &CancellationToken,
) -> Reply<StopReason> {
    let Session { agent, conversation, .. } = session;
    let agent = &*agent;
    let events = |event| match event {
        Event::Used(usage) => {
            let used = usage.prompt_tokens + usage.completion_tokens;
            updates.send(SessionUpdate::UsageUpdate(UsageUpdate::new(used, agent.room() as u64)));
        }
        event => updates.show(event),
    };
    let text = said.text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()));
    let outcome = match word {
        "/undo" => return report(updates, "undo", agent.undo(conversation, cancel).await),
        "/redo" => return report(updates, "redo", agent.redo(conversation, cancel).await),
        "/compact" => {
            let compacted = agent.compact(conversation, &events, cancel).await;
            if cancel.is_cancelled() {
                return Ok(StopReason::Cancelled);
            }
            updates.note(if compacted.map_err(failed)? {
                "The conversation is summarised."
            } else {
                "There is nothing to summarise."
            });
            return Ok(StopReason::EndTurn);
        }
        "/plan" if rest.is_empty() => agent.resume_plan(conversation, &events, cancel).await,
        "/plan" => agent.plan(conversation, said.with(rest), &events, cancel).await,
        _ => {
            let Some(prompt) = cancel.run_until_cancelled(agent.with_skill(said.with(text))).await else {
                return Ok(StopReason::Cancelled);
            };
            agent.run(conversation, prompt.map_err(failed)?, &events, cancel).await
        }
    };
    finish(updates, &outcome, cancel)
}

fn report(updates: &Updates, verb: &str, reports: Result<Vec<Undo>, agent_host::Error>) -> Reply<StopReason> {
    let reports = reports.map_err(failed)?;
    reports.is_empty().then(|| updates.note(&format!("There is nothing to {verb}.")));
    reports
        .iter()
        .filter(|report| !report.undone || !report.left.is_empty())
        .for_each(|report| updates.note(&report.text));
    updates.list_changes(&reports.into_iter().flat_map(|report| report.changes).collect::<Vec<_>>());
    Ok(StopReason::EndTurn)
}

fn finish(updates: &Updates, outcome: &Outcome, cancel: &CancellationToken) -> Reply<StopReason> {
    updates.finish(outcome);
    match outcome.stop_reason {
        _ if cancel.is_cancelled() => Ok(StopReason::Cancelled),
        Stop::Answered => Ok(StopReason::EndTurn),
        Stop::Interrupted => Ok(StopReason::Cancelled),
        Stop::Length => Ok(StopReason::MaxTokens),
        Stop::MaxSteps => Ok(StopReason::MaxTurnRequests),
        Stop::Blocked => {
            outcome.error.iter().for_each(|why| updates.note(why));
            Ok(StopReason::EndTurn)
        }
        _ => Err(failed(outcome.error.as_deref().unwrap_or("it failed"))),
    }
}
