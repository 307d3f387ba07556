//! Working towards a goal in steps that the model writes, and rewrites when one is blocked.

use llm_backend::Message;
use plumbing::text::clip;
use serde_json::{Value, json};

use super::run::Run;
use crate::context::{request, summary};
use crate::conversation::entry::{Entry, shown_with};
use crate::error::{Error, Result};
use crate::model::question::{json_in, object_of};
use crate::model::{Audience, generate};
use crate::tools::{offer, results};
use crate::turn::Ending;
use crate::{Event, Prompt, Step, StepState, StopReason};

const MAX_STEPS: usize = 20;
const MAX_REVISIONS: usize = 3;
const BLOCKED: &str = "BLOCKED";

/// An endpoint without structured output may give bare texts, or a numbered list.
fn steps_in(reply: &str) -> Vec<Step> {
    let step = |text: &str, changes_files| Step {
        text: text.trim().to_owned(),
        state: StepState::NotStarted,
        note: String::new(),
        changes_files,
    };
    let of_item = |item: &Value| {
        let text = item.as_str().or_else(|| item.as_object()?.values().find_map(Value::as_str))?;
        Some(step(text, item["changes_files"] == true))
    };
    let of_line = |line: &str| {
        let rest = line.trim_start().trim_start_matches(|letter: char| letter.is_ascii_digit());
        Some(step(rest.strip_prefix(['.', ')', '-'])?, false))
    };
    let value = json_in(reply);
    let mut steps: Vec<_> = match value["steps"].as_array().or(value.as_array()) {
        Some(items) => items.iter().filter_map(of_item).collect(),
        None => reply.lines().filter_map(of_line).collect(),
    };
    steps.retain(|step| !step.text.is_empty());
    steps
}

/// The reason that an answer gives for being blocked: after the word at the start of a line, or before a colon.
fn blocked_by(answer: &str) -> Option<String> {
    answer.lines().find_map(|line| {
        let (before, after) = line.split_once(BLOCKED)?;
        let meant = before.trim_matches(['*', ' ']).is_empty() || after.trim_start_matches('*').starts_with(':');
        (meant && !before.ends_with(char::is_alphabetic)).then(|| after.trim_start_matches([':', '*', ' ']).to_owned())
    })
}

fn outline(steps: &[Step]) -> String {
    steps.iter().enumerate().map(|(index, step)| format!("{}. [{}] {}\n", index + 1, step.state, step.text)).collect()
}

pub(super) async fn start(run: &mut Run<'_>, prompt: Prompt) -> Result<Ending> {
    run.begin(&prompt)?;
    let goal = prompt.text;
    request::brief(&run.cx, &run.catalog(), run.conversation, &goal, None).await?;
    run.conversation.push(Entry::Plan { goal, steps: Vec::new() })?;
    follow(run).await
}

pub(super) async fn follow(run: &mut Run<'_>) -> Result<Ending> {
    run.cx.reporter.check()?;
    let Some((goal, steps)) = run.conversation.latest_plan() else {
        return Err(Error::Invalid("this conversation has no plan to go on with; give a goal".into()));
    };
    let goal = goal.to_owned();
    let mut steps = steps.to_vec();
    if steps.is_empty() {
        steps = write_steps(run, &goal, &[]).await?;
    }
    let mut revisions = 0;
    let last_begun = steps.iter().rfind(|step| step.state != StepState::NotStarted);
    let mut needs_revision = last_begun.is_some_and(|step| step.state == StepState::Blocked);
    loop {
        if needs_revision {
            revisions += 1;
            let settled: Vec<_> = steps.iter().filter(|step| step.state != StepState::NotStarted).cloned().collect();
            let next = if revisions > MAX_REVISIONS { Vec::new() } else { write_steps(run, &goal, &settled).await? };
            if next.is_empty() {
                let why = settled.last().map(|step| format!("the plan is blocked at \"{}\": {}", step.text, step.note));
                return Ok(Ending { stop: Some((StopReason::Blocked, why.unwrap_or_default())), ..Ending::default() });
            }
            run.cx.reporter.notice("a step is blocked, so the plan was revised");
            steps = [settled, next].concat();
        }
        save(run, &goal, &steps)?;
        let is_open = |step: &Step| matches!(step.state, StepState::NotStarted | StepState::InProgress);
        let Some(index) = steps.iter().position(is_open) else { break };
        run_step(run, &goal, &mut steps, index).await?;
        needs_revision = steps[index].state == StepState::Blocked;
        if needs_revision {
            save(run, &goal, &steps)?;
        }
    }
    Ok(Ending { answer: steps.last().map(|step| step.note.clone()).unwrap_or_default(), ..Ending::default() })
}

async fn run_step(run: &mut Run<'_>, goal: &str, steps: &mut [Step], index: usize) -> Result<()> {
    let interrupted = std::mem::replace(&mut steps[index].state, StepState::InProgress) == StepState::InProgress;
    let task = format!(
        "Goal: {goal}\nPlan:\n{}\nDo only step {} now: {}\n\
         Then say briefly what came of it. If it cannot be done, reply \"{BLOCKED}:\" and the reason.",
        outline(steps),
        index + 1,
        steps[index].text
    );
    if !interrupted {
        save(run, goal, steps)?;
    }
    let ending = if interrupted && run.conversation.task().is_some_and(|current| current.starts_with(&task)) {
        run.resume().await?
    } else {
        let warning = "\nThis step was begun earlier, and interrupted. Do not repeat what is done already.";
        results::close_open_calls(run.conversation, &run.cx.reporter)?;
        run.conversation.push(Entry::Step { text: task + if interrupted { warning } else { "" } })?;
        run.work(Vec::new(), None).await?
    };
    let Ending { answer, stop, has_changed, obstacle, .. } = ending;
    // An interrupted step may have made its change before.
    let lacks_change = steps[index].changes_files && !has_changed && !interrupted;
    let no_change = || lacks_change.then(|| format!("it changed no file, and said: {}", clip(&answer, 250)));
    let reason = stop.map(|(_, why)| why).or_else(|| blocked_by(&answer)).or(obstacle).or_else(no_change);
    (steps[index].state, steps[index].note) = match reason {
        Some(reason) => (StepState::Blocked, reason),
        None => (StepState::Done, answer),
    };
    Ok(())
}

fn save(run: &mut Run, goal: &str, steps: &[Step]) -> Result<()> {
    if run.conversation.latest_plan() != Some((goal, steps)) {
        run.conversation.push(Entry::Plan { goal: goal.to_owned(), steps: steps.to_vec() })?;
    }
    run.cx.reporter.emit(Event::Plan(steps.to_vec()));
    Ok(())
}

/// What the planner is told of the work so far.
fn question(run: &Run, goal: &str, settled: &[Step]) -> String {
    if !settled.is_empty() {
        let line = |step: &Step| format!("- [{}] {}: {}\n", step.state, step.text, clip(&step.note, 300));
        let history: String = settled.iter().map(line).collect();
        let wanted = "Write the remaining steps, going round what is blocked. Write none if there is no way.";
        return format!("Goal: {goal}\nSo far:\n{history}{wanted}");
    }
    let messages = request::messages(&run.cx, run.conversation);
    if matches!(&messages[..], [only] if only.text() == goal && only.pictures().next().is_none()) {
        return format!("Goal: {goal}");
    }
    let said: String = messages.into_iter().map(summary::written).collect();
    let start = said.ceil_char_boundary(said.len().saturating_sub(run.cx.context_size()));
    format!("The conversation so far{}:\n{}Goal: {goal}", if start > 0 { " ends" } else { "" }, &said[start..])
}

/// The first steps, or those after `settled`. A revision may have none, which gives the goal up.
async fn write_steps(run: &mut Run<'_>, goal: &str, settled: &[Step]) -> Result<Vec<Step>> {
    let listed = offer::current(&run.cx, &run.catalog(), run.conversation).listed;
    let tools: Vec<_> = listed.into_iter().map(|tool| tool.name).collect();
    // A model whose answers are checked has that done for each step, and need not mark any.
    let (shown, item) = match run.cx.profile.is_checked {
        true => (r#""first step", "second step""#, json!({"type": "string"})),
        false => (
            r#"{"text": "first step", "changes_files": false}, {"text": "second step", "changes_files": true}"#,
            object_of(json!({"text": {"type": "string"}, "changes_files": {"type": "boolean"}})),
        ),
    };
    let system = format!(
        "You plan work for an assistant with these tools: {}.\nReply with JSON: {{\"steps\": [{shown}]}}. \
         Use as few steps as will do, and keep the names and texts that the goal gives.",
        clip(&tools.join(", "), run.cx.context_size() / 2)
    );
    let pictures = run.conversation.entries.iter().rev().find_map(|entry| match entry {
        Entry::User { pictures, .. } => Some(&pictures[..]),
        _ => None,
    });
    let mut request = run.cx.blank_request();
    let question = shown_with(pictures.unwrap_or_default(), question(run, goal, settled));
    request.messages = vec![Message::system(system), Message::User(question)];
    let list =
        json!({"type": "array", "items": item, "minItems": usize::from(settled.is_empty()), "maxItems": MAX_STEPS});
    request.response_schema = Some(object_of(json!({"steps": list})));
    run.cx.reporter.progress("planning");
    let reply = generate(&run.cx, run.conversation, request, Audience::Host).await?;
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
