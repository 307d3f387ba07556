//! The lines of `--json`, which are a promise to programs and so are kept apart from [`Event`].

use agent_host::{Event, Outcome};
use serde_json::{Value, json};

use crate::terminal::print_json;

pub fn notice(text: &str) -> Value {
    json!({"type": "notice", "text": text})
}

pub fn line(event: &Event) -> Option<Value> {
    Some(match event {
        Event::Text(text) => json!({"type": "text", "text": text}),
        Event::Reasoning(text) => json!({"type": "reasoning", "text": text}),
        Event::Retract => json!({"type": "retract"}),
        Event::ToolCall { id, name, arguments, .. } => {
            json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments})
        }
        Event::ToolResult { id, is_error, failure, text, pictures, diff, .. } => {
            let mut line = json!({"type": "tool_result", "id": id, "is_error": is_error, "text": text});
            if let Some(failure) = failure {
                line["failure"] = json!(failure);
            }
            if !pictures.is_empty() {
                line["pictures"] = pictures.iter().map(described).collect();
            }
            if let Some(diff) = diff {
                line["diff"] = json!(diff);
            }
            line
        }
        Event::FilePlan { id, plan, .. } => {
            json!({"type": "file_plan", "id": id, "action": plan.action, "files": plan.files})
        }
        Event::CommandOutput { id, text, .. } => json!({"type": "command_output", "id": id, "text": text}),
        Event::InvalidCall { reason, cause, .. } => {
            json!({"type": "invalid_call", "kind": cause.kind(), "reason": reason})
        }
        Event::Notice { text, .. } => notice(text),
        Event::Plan(steps) => json!({"type": "plan", "steps": steps}),
        _ => return None,
    })
}

pub fn described(picture: &llm_backend::Picture) -> Value {
    let (width, height) = picture.size();
    json!({"name": picture.name(), "width": width, "height": height})
}

pub fn print_end(outcome: &Outcome, session: Option<&str>) {
    let Outcome { answer, stop_reason, error, steps, usage, changes, sources, not_found, not_done, calls, .. } =
        outcome;
    if let Some(message) = error {
        print_json(&json!({"type": "error", "message": message}));
    }
    print_json(&json!({
        "type": "done", "answer": answer, "stop_reason": stop_reason, "steps": steps, "prompt_tokens": usage.prompt_tokens,
        "cached_tokens": usage.cached_tokens, "completion_tokens": usage.completion_tokens, "session": session,
        "changes": changes, "sources": sources, "not_found": not_found, "not_done": not_done, "calls": calls,
    }));
}
