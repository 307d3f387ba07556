//! Drawing facts from what the user said, and fitting them to what is known.

use llm_backend::{Location, Message, Model, Request, Thinking, Usage};
use serde_json::{Value, json};

use super::{MAX_FACT_BYTES, Memory};
use crate::error::{Result, stored};
use crate::help::intent;
use crate::loose_json::json_in;
use plumbing::text::clip;

const EXTRACT: &str = r#"List the lasting facts that the user states about themselves, their work or their preferences.
Leave out questions, requests and secrets. Write each as one short sentence about how things are now.
Reply with JSON: {"facts": [...]}, with an empty list if there are none. Examples:
"I teach chemistry, and I hate olives." gives {"facts": ["The user teaches chemistry.", "The user hates olives."]}
"I've switched to a Mac." gives {"facts": ["The user uses a Mac."]}
"I sold my boat." gives {"facts": ["The user no longer has a boat."]}
"What car do I drive?" gives {"facts": []}
"Delete the old logs." gives {"facts": []}"#;
const COMPARE: &str = r#"Compare a new fact with the known facts. Reply with JSON: {"action": ..., "id": ...}. The action is
"none" if it is known already,
"update" if it gives a new value for the known fact with that id, as "drives a Fiat" does for "drives a Saab",
"delete" if it only says that the fact with that id no longer holds, as "no longer drives" does,
"add" if it is about something else, as "has a bicycle" is."#;
const MAX_FACTS: usize = 8;
const MAX_SAID_BYTES: usize = 6000;
const NEIGHBOURS: usize = 3;
/// Below this cosine two facts are about different things, and the model need not be asked.
const RELATED: f32 = 0.45;

/// A small model answers a question with a fact that it makes up, or copies an example. Most of such a fact's words
/// are not the user's.
fn is_drawn_from(said: &str, fact: &str) -> bool {
    let said = said.to_lowercase();
    // A fact may be in another language than was spoken.
    if !said.is_ascii() {
        return true;
    }
    let fact = fact.to_lowercase();
    let words = fact
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| word.len() > 2 && !matches!(*word, "the" | "user"));
    let found: Vec<_> = words.map(|word| said.contains(clip(word, 4))).collect();
    found.iter().filter(|found| **found).count() * 3 >= found.len()
}

async fn ask(
    model: &dyn Model,
    instructions: &str,
    text: String,
    properties: Value,
    usage: &mut Usage,
) -> Result<Value> {
    let mut request = Request::new(vec![Message::system(instructions), Message::user(text)]);
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
    request.response_schema =
        Some(json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}));
    request.thinking = Thinking::Off;
    request.max_tokens = Some(400);
    let reply = model.complete(request).await?;
    *usage += reply.usage;
    Ok(json_in(&reply.text))
}

impl Memory {
    /// `said` is the user's own words, never a tool's output. Returns a line for each change.
    pub(crate) async fn learn(&self, model: &dyn Model, said: &str, usage: &mut Usage) -> Result<Vec<String>> {
        let list = json!({"facts": {"type": "array", "items": {"type": "string"}, "maxItems": MAX_FACTS}});
        let found = ask(model, EXTRACT, clip(said, MAX_SAID_BYTES).to_owned(), list, usage).await?;
        let facts = found["facts"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::trim);
        let facts = facts.filter(|fact| model.location() != Location::InProcess || is_drawn_from(said, fact));
        let facts: Vec<_> = facts.filter(|fact| (1..=MAX_FACT_BYTES).contains(&fact.len())).take(MAX_FACTS).collect();
        let mut changes = Vec::new();
        for fact in facts {
            let mut known = self.search(fact, NEIGHBOURS).await?;
            known.retain(|other| other.score >= Some(RELATED));
            let decision = match &known[..] {
                [] => json!({"action": "add"}),
                [nearest, ..] if nearest.text.eq_ignore_ascii_case(fact) => continue,
                _ => {
                    let lines: String = known.iter().map(|other| format!("{}: {}\n", other.id, other.text)).collect();
                    let ids: Vec<_> = known.iter().map(|other| other.id).collect();
                    let choices = json!({"action": {"type": "string", "enum": ["add", "update", "delete", "none"]}, "id": {"type": "integer", "enum": ids}});
                    ask(model, COMPARE, format!("Known facts:\n{lines}New fact: {fact}"), choices, usage).await?
                }
            };
            // Only a fact that the model was shown can be changed.
            match (decision["action"].as_str(), known.iter().find(|other| decision["id"] == other.id)) {
                (Some("none"), _) | (Some("delete"), None) => {}
                // A small model says this of a new value too, which would then be lost.
                (Some(action @ ("update" | "delete")), Some(old)) if action == "update" || !intent::negates(fact) => {
                    self.put(fact, Some(old.id)).await?;
                    changes.push(format!("remembered \"{fact}\" in place of \"{}\"", old.text));
                }
                (Some("delete"), Some(old)) => {
                    // This waits for another program's lock without holding up an interrupt.
                    stored(self.database.write_when_free(|_| Ok(())).await)?;
                    self.forget(old.id)?;
                    changes.push(format!("forgot \"{}\"", old.text));
                }
                _ => {
                    self.add(fact).await?;
                    changes.push(format!("remembered \"{fact}\""));
                }
            }
        }
        Ok(changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_fact_is_told_from_a_reworded_one() {
        assert!(is_drawn_from("I have moved to Oslo.", "The user lives in Oslo."));
        assert!(!is_drawn_from("Which city do I live in?", "The user lives in a city known for its vibrant culture."));
    }
}
