//! The work that a page starts: a turn, or an undo. One goes on at a time.

use std::path::Path;

use agent_host::{CancellationToken, Conversation, Outcome, Prompt, Undo};
use anyhow::{Context, Result, bail, ensure};

use super::live::Live;
use super::state::{Attached, Phase, State};
use super::views::{sentence, turn};
use super::window::Window;

const NAMED_PROBLEMS: usize = 20;

/// A sentence for each thing that an undo has not taken back.
fn problems(reports: &[Undo], folder: &Path) -> Vec<String> {
    let real = dunce::canonicalize(folder).unwrap_or_default();
    let mut problems = Vec::new();
    for report in reports.iter().filter(|report| !report.is_whole()) {
        for left in &report.left {
            let path = Path::new(&left.path);
            problems.push(format!(
                "{} stays as it is: {}.",
                path.strip_prefix(&real).unwrap_or(path).display(),
                left.reason
            ));
        }
        match report.left.is_empty() {
            true => problems.push(report.text.clone()),
            false if !report.undone => problems.push("The files that were changed with it stay too.".to_owned()),
            false => {}
        }
    }
    let more = problems.len().saturating_sub(NAMED_PROBLEMS);
    problems.truncate(NAMED_PROBLEMS);
    problems.extend((more > 0).then(|| format!("And {more} more.")));
    problems
}

/// Marks the window as busy, and takes its conversation out.
fn begin(state: &mut State) -> Result<Conversation> {
    state.ensure_idle()?;
    let (sessions, place) = (state.sessions()?, state.place_mut()?);
    let mut conversation = place.conversation.take().context("the conversation is in use")?;
    if let Err(error) = sessions.hold(&mut conversation) {
        place.conversation = Some(conversation);
        bail!(error);
    }
    state.is_busy = true;
    Ok(conversation)
}

/// Puts the conversation back, and shows what it has gained.
fn end(state: &mut State, mut conversation: Conversation) {
    conversation.release();
    state.is_busy = false;
    if let (Some(sessions), Some(place)) = (&state.sessions, &mut state.place) {
        place.conversation = Some(conversation);
        let _ = sessions.catch_up(&place.id, &mut place.shown);
        turn::draw_all(place);
    }
}

impl Window {
    /// With no `words`, it goes on with the last turn.
    pub fn ask(&self, words: Option<String>) -> Result<()> {
        let cancel = CancellationToken::new();
        let (mut conversation, attached) = self.update(|state| {
            match &state.model.phase {
                Phase::Absent => bail!("download the model first, or choose another"),
                Phase::Failed { .. } => bail!("the model did not start. Try it again, or choose another"),
                _ => ensure!(words.as_ref().is_none_or(|words| !words.trim().is_empty()), "say what you want first"),
            }
            let conversation = begin(state)?;
            let attached = if words.is_some() { std::mem::take(&mut state.attachments) } else { Vec::new() };
            state.warming = None;
            state.place_mut()?.unsent = None;
            state.live = Some(Live {
                prompt: words.clone(),
                attached: attached.iter().map(|attached| attached.name.clone()).collect(),
                status: "getting ready".to_owned(),
                cancel: cancel.clone(),
                ..Live::default()
            });
            Ok((conversation, attached))
        })?;
        let window = self.clone();
        tokio::spawn(async move {
            let earlier = conversation.prompts().count();
            let outcome = window.run(&mut conversation, words.clone(), &attached, &cancel).await;
            window.refresh(false).await;
            let error = outcome.map_or_else(|error| Some(format!("{error:#}")), |outcome| outcome.error);
            let count = conversation.prompts().count();
            window.update(|state| {
                let mut remarks = state.live.take().unwrap_or_default().notices;
                let turns = conversation.turns(None);
                let stored = turns.last().and_then(|turn| turn.outcome.as_ref()?.error.as_ref());
                let Some(place) = &mut state.place else { return };
                match words {
                    Some(words) if count == earlier => {
                        place.unsent =
                            Some((words, sentence(error.as_deref().unwrap_or("it was stopped before it began"))));
                        state.attachments.splice(..0, attached);
                    }
                    // A run that has added nothing leaves no record of its error.
                    _ => remarks.extend(error.filter(|error| stored != Some(error))),
                }
                place.remarks.entry(count.saturating_sub(1)).or_default().extend(remarks);
                end(state, conversation);
            });
            window.read_ahead();
        });
        Ok(())
    }

    async fn run(
        &self,
        conversation: &mut Conversation,
        words: Option<String>,
        attached: &[Attached],
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let agent = cancel.run_until_cancelled(self.agent()).await.context("it was stopped before it began")??;
        let events =
            |event| self.update_live(|state| state.live.as_mut().map(|live| live.take_in(event))).unwrap_or_default();
        let Some(words) = words else { return Ok(agent.resume(conversation, &events, cancel).await) };
        let mut prompt = Prompt::from(words.trim());
        prompt.extend(attached.iter().map(|attached| attached.content.clone()));
        Ok(agent.run(conversation, agent.with_skill(prompt).await?, &events, cancel).await)
    }

    pub fn stop(&self) {
        self.update(|state| {
            if let Some(live) = &mut state.live {
                live.cancel.cancel();
                live.say("stopping");
            }
        });
    }

    /// `id` is that of the conversation which the page was showing.
    pub async fn undo_turn(&self, id: &str, number: usize, is_redo: bool) -> Result<String> {
        self.refresh(false).await;
        let (workspace, history, mut conversation) = self.update(|state| {
            ensure!(state.place()?.id == id, "another conversation has been opened meanwhile");
            Ok((state.workspace()?, state.history()?, begin(state)?))
        })?;
        let reports = match is_redo {
            true => workspace.redo_turn(&mut conversation, &history, number).await,
            false => workspace.undo_turn(&mut conversation, &history, number).await,
        };
        let problems = reports
            .as_ref()
            .map_or_else(|error| vec![sentence(&error.to_string())], |all| problems(all, workspace.base()));
        let is_whole = problems.is_empty();
        self.refresh(true).await;
        self.update(|state| {
            state.place.iter_mut().for_each(|place| drop(place.problems.insert(number, problems.clone())));
            end(state, conversation);
        });
        Ok(match (is_whole, is_redo) {
            (true, false) => "Undone.",
            (true, true) => "Made again.",
            (false, _) => "Not all of it could be done.",
        }
        .to_owned())
    }

    /// For changes in the history. The error says what stays as it is.
    pub async fn undo_changes(&self, ids: &[String], is_redo: bool) -> Result<String> {
        self.refresh(false).await;
        let (history, folder) = self.update(|state| {
            state.ensure_idle()?;
            let found = (state.history()?, state.place()?.base.clone());
            state.is_busy = true;
            anyhow::Ok(found)
        })?;
        let reports = match ids {
            [id] if is_redo => history.redo(id).await,
            _ => history.undo(ids).await,
        };
        self.refresh(true).await;
        self.update(|state| state.is_busy = false);
        let problems = problems(&reports?, &folder);
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(if is_redo { "Made again." } else { "Undone." }.to_owned())
    }
}
