//! Working towards a goal in steps that the model writes, and rewrites when one is blocked.

use llm_backend::{Message, Request};
use serde_json::{Value, json};

use crate::entry::Entry;
use crate::entry::shown_with;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::generate::Audience;
use crate::help::intent;
use crate::loose_json::json_in;
use crate::turn::Turn;
use crate::{Event, Prompt, Step, StepState, StopReason};
use plumbing::text::clip;

const MAX_STEPS: usize = 20;
const MAX_REVISIONS: usize = 3;
const BLOCKED: &str = "BLOCKED";

fn steps_in(reply: &str) -> Vec<Step> {
    let value = json_in(reply);
    let texts: Vec<_> = match value["steps"].as_array().or(value.as_array()) {
        Some(items) => items
            .iter()
            .filter_map(|item| item.as_str().or_else(|| item.as_object()?.values().find_map(Value::as_str)))
            .collect(),
        None => reply
            .lines()
            .filter_map(|line| {
                line.trim_start()
                    .trim_start_matches(|letter: char| letter.is_ascii_digit())
                    .strip_prefix(['.', ')', '-'])
            })
            .collect(),
    };
    let step = |text: &str| Step { text: text.trim().to_owned(), state: StepState::NotStarted, note: String::new() };
    texts.into_iter().map(step).filter(|step| !step.text.is_empty()).collect()
}

/// The reason that an answer gives for being blocked: after the word at the start of a line, or before a colon.
fn obstacle(answer: &str) -> Option<String> {
    answer.lines().find_map(|line| {
        let (before, after) = line.split_once(BLOCKED)?;
        let meant = before.trim_matches(['*', ' ']).is_empty() || after.trim_start_matches('*').starts_with(':');
        (meant && !before.ends_with(char::is_alphabetic)).then(|| after.trim_start_matches([':', '*', ' ']).to_owned())
    })
}

fn outline(steps: &[Step]) -> String {
    steps.iter().enumerate().map(|(index, step)| format!("{}. [{}] {}\n", index + 1, step.state, step.text)).collect()
}

impl Turn<'_> {
    pub async fn plan(&mut self, prompt: Prompt) -> Result<()> {
        self.prepare().await?;
        self.begin(&prompt)?;
        let goal = prompt.text;
        self.cancel.run_until_cancelled(self.brief(&goal)).await.ok_or(Error::Cancelled)??;
        self.conversation.push(Entry::Plan { goal, steps: Vec::new() })?;
        self.follow_plan().await
    }

    pub async fn follow_plan(&mut self) -> Result<()> {
        self.prepare().await?;
        let Some((goal, steps)) = self.conversation.latest_plan() else {
            return Err(Error::Invalid("this conversation has no plan to go on with; give a goal".into()));
        };
        let goal = goal.to_owned();
        let mut steps = steps.to_vec();
        if steps.is_empty() {
            steps = self.write_steps(&goal, &[]).await?;
        }
        let mut revisions = 0;
        let mut needs_revision = steps
            .iter()
            .rfind(|step| step.state != StepState::NotStarted)
            .is_some_and(|step| step.state == StepState::Blocked);
        loop {
            if std::mem::take(&mut needs_revision) {
                revisions += 1;
                let settled: Vec<_> =
                    steps.iter().filter(|step| step.state != StepState::NotStarted).cloned().collect();
                let next =
                    if revisions > MAX_REVISIONS { Vec::new() } else { self.write_steps(&goal, &settled).await? };
                if next.is_empty() {
                    let why =
                        settled.last().map(|step| format!("the plan is blocked at \"{}\": {}", step.text, step.note));
                    self.outcome.stop(StopReason::Blocked, why.unwrap_or_default());
                    return Ok(());
                }
                self.notice("a step is blocked, so the plan was revised");
                steps = [settled, next].concat();
            }
            self.save_plan(&goal, &steps)?;
            let Some(index) =
                steps.iter().position(|step| matches!(step.state, StepState::NotStarted | StepState::InProgress))
            else {
                break;
            };
            self.run_step(&goal, &mut steps, index).await?;
            needs_revision = steps[index].state == StepState::Blocked;
            if needs_revision {
                self.save_plan(&goal, &steps)?;
            }
        }
        self.outcome.answer = steps.last().map(|step| step.note.clone()).unwrap_or_default();
        Ok(())
    }

    async fn run_step(&mut self, goal: &str, steps: &mut [Step], index: usize) -> Result<()> {
        let interrupted = std::mem::replace(&mut steps[index].state, StepState::InProgress) == StepState::InProgress;
        let task = format!(
            "Goal: {goal}\nPlan:\n{}\nDo only step {} now: {}\nThen say briefly what came of it. If it cannot be done, reply \"{BLOCKED}:\" and the reason.",
            outline(steps),
            index + 1,
            steps[index].text
        );
        if !interrupted {
            self.save_plan(goal, steps)?;
        }
        self.setback = None;
        self.refused.clear();
        if interrupted && self.conversation.task().is_some_and(|current| current.starts_with(&task)) {
            self.resume().await?;
        } else {
            let warning = "\nThis step was begun earlier, and interrupted. Do not repeat what is done already.";
            self.close_open_calls()?;
            self.conversation.push(Entry::Step { text: task + if interrupted { warning } else { "" } })?;
            self.work().await?;
        }
        let answer = std::mem::take(&mut self.outcome.answer);
        let failure = self.outcome.error.take();
        self.outcome.stop_reason = StopReason::Answered;
        // An interrupted step may have made its change before.
        if !interrupted
            && self.is_idle()
            && !Files::all(self.setup).is_empty()
            && intent::asks_for_change(&steps[index].text)
            && intent::claims_change(&answer)
        {
            self.setback.get_or_insert_with(|| format!("it changed no file, and said: {}", clip(&answer, 250)));
        }
        let refusal = self.refused.pop().map(|(_, tool)| format!("its call of {tool} was refused"));
        let setback = refusal.or(self.setback.take());
        (steps[index].state, steps[index].note) = match failure.or_else(|| obstacle(&answer)).or(setback) {
            Some(reason) => (StepState::Blocked, reason),
            None => (StepState::Done, answer),
        };
        Ok(())
    }

    fn save_plan(&mut self, goal: &str, steps: &[Step]) -> Result<()> {
        if self.conversation.latest_plan() != Some((goal, steps)) {
            self.conversation.push(Entry::Plan { goal: goal.to_owned(), steps: steps.to_vec() })?;
        }
        (self.emit)(Event::Plan(steps.to_vec()));
        Ok(())
    }

    /// The first steps, or those after `settled`. A revision may have none, which gives the goal up.
    async fn write_steps(&mut self, goal: &str, settled: &[Step]) -> Result<Vec<Step>> {
        let tools: Vec<_> = self.offer().listed.into_iter().map(|tool| tool.name).collect();
        let system = format!(
            "You plan work for an assistant with these tools: {}.\nReply with JSON: {{\"steps\": [\"first step\", \"second step\"]}}. Use as few steps as will do, and keep the names and texts that the goal gives.",
            clip(&tools.join(", "), self.setup.context_size() / 2)
        );
        let history: String = settled
            .iter()
            .map(|step| format!("- [{}] {}: {}\n", step.state, step.text, clip(&step.note, 300)))
            .collect();
        let question = match settled {
            [] => match self.messages() {
                messages if matches!(&messages[..], [only] if only.text() == goal && only.pictures().next().is_none()) =>
                {
                    format!("Goal: {goal}")
                }
                messages => {
                    let said: String = messages.into_iter().map(crate::compact::written).collect();
                    let start = said.ceil_char_boundary(said.len().saturating_sub(self.setup.context_size()));
                    format!(
                        "The conversation so far{}:\n{}Goal: {goal}",
                        if start > 0 { " ends" } else { "" },
                        &said[start..]
                    )
                }
            },
            _ => format!(
                "Goal: {goal}\nSo far:\n{history}Write the remaining steps, going round what is blocked. Write none if there is no way."
            ),
        };
        let mut request: Request = self.setup.request.clone();
        let pictures = self.conversation.entries.iter().rev().find_map(|entry| match entry {
            Entry::User { pictures, .. } => Some(&pictures[..]),
            _ => None,
        });
        request.messages =
            vec![Message::system(system), Message::User(shown_with(pictures.unwrap_or_default(), question))];
        let list = json!({"type": "array", "items": {"type": "string"}, "minItems": usize::from(settled.is_empty()), "maxItems": MAX_STEPS});
        request.response_schema = Some(
            json!({"type": "object", "properties": {"steps": list}, "required": ["steps"], "additionalProperties": false}),
        );
        self.progress("planning");
        let reply = self.generate(request, Audience::Host).await?;
        match steps_in(&reply.text) {
            steps if steps.len() > MAX_STEPS * 5 => {
                Err(Error::Invalid(format!("the model wrote {} steps; give a smaller goal", steps.len())))
            }
            steps if steps.is_empty() && settled.is_empty() => {
                Err(Error::Invalid(format!("the model wrote no plan, but: {}", clip(&reply.text, 300))))
            }
            steps => Ok(steps),
        }
    }
}
