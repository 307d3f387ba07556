//! Drawing facts from what the user said, and fitting them to what is known.

use llm_backend::Message;
use plumbing::text::clip;
use serde_json::{Value, json};

use super::{MAX_FACT_BYTES, Memory};
use crate::agent::setup::RunContext;
use crate::error::{Error, Result, stored};
use crate::model::question::{self, MultipleChoice};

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

/// A small model answers a question with a fact that it makes up, or copies an example.
const IS_STATED: MultipleChoice<bool> = MultipleChoice {
    instructions: "Does the user's message state the fact?",
    key: "stated",
    choices: &[("yes", true), ("no", false)],
    examples: &[
        ("Message: I grew up on Crete.\nFact: The user is from Crete.", "yes"),
        ("Message: What is my favourite tea?\nFact: The user likes green tea.", "no"),
        ("Message: Tidy up my desktop.\nFact: The user has a boat.", "no"),
        ("Message: Ich bin jetzt Vegetarier.\nFact: The user is a vegetarian.", "yes"),
    ],
};

/// A small model says "delete" of a new value too, which would then be lost.
const ONLY_DENIES: MultipleChoice<bool> = MultipleChoice {
    instructions: "Does the sentence say that something has ended, or how something is now?",
    key: "says",
    choices: &[("ended", true), ("now", false)],
    examples: &[
        ("The user no longer rows.", "ended"),
        ("The user works at a bakery.", "now"),
        ("The user has moved to Lyon.", "now"),
        ("The user does not have a parrot any more.", "ended"),
    ],
};

async fn ask(cx: &RunContext<'_>, instructions: &str, text: &str, properties: Value) -> Result<Value> {
    question::ask(cx, vec![Message::system(instructions), Message::user(text)], properties).await
}

/// `said` is the user's own words, never a tool's output. The run's answer stands whatever happens here.
pub(crate) async fn from_prompt(cx: &RunContext<'_>, memory: &Memory, said: &str) {
    cx.reporter.progress("updating memory");
    match cx.reporter.unless_cancelled(learn(cx, memory, clip(said, MAX_SAID_BYTES))).await.flatten() {
        Ok(()) | Err(Error::Cancelled) => {}
        Err(error) => cx.reporter.notice(format!("memory could not be updated: {error}")),
    }
}

async fn learn(cx: &RunContext<'_>, memory: &Memory, said: &str) -> Result<()> {
    let list = json!({"facts": {"type": "array", "items": {"type": "string"}, "maxItems": MAX_FACTS}});
    let found = ask(cx, EXTRACT, said, list).await?;
    let facts = found["facts"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::trim);
    let facts: Vec<_> = facts.filter(|fact| (1..=MAX_FACT_BYTES).contains(&fact.len())).take(MAX_FACTS).collect();
    for fact in facts {
        if !cx.profile.is_checked || IS_STATED.ask(cx, &format!("Message: {said}\nFact: {fact}")).await? == Some(true) {
            fit(cx, memory, fact).await?;
        }
    }
    Ok(())
}

/// Adds `fact`, or lets it replace or end a known one.
async fn fit(cx: &RunContext<'_>, memory: &Memory, fact: &str) -> Result<()> {
    let mut known = memory.search(fact, NEIGHBOURS).await?;
    known.retain(|other| other.score >= Some(RELATED));
    let decision = match &known[..] {
        [] => json!({"action": "add"}),
        [nearest, ..] if nearest.text.eq_ignore_ascii_case(fact) => return Ok(()),
        _ => {
            let lines: String = known.iter().map(|other| format!("{}: {}\n", other.id, other.text)).collect();
            let ids: Vec<_> = known.iter().map(|other| other.id).collect();
            let action = json!({"type": "string", "enum": ["add", "update", "delete", "none"]});
            let choices = json!({"action": action, "id": {"type": "integer", "enum": ids}});
            ask(cx, COMPARE, &format!("Known facts:\n{lines}New fact: {fact}"), choices).await?
        }
    };
    // Only a fact that the model was shown can be changed.
    let change = match (decision["action"].as_str(), known.iter().find(|other| decision["id"] == other.id)) {
        (Some("none"), _) | (Some("delete"), None) => return Ok(()),
        (Some("delete"), Some(old))
            if !cx.profile.confirms_forgetting || ONLY_DENIES.ask(cx, fact).await? == Some(true) =>
        {
            // This waits for another program's lock without holding up an interrupt.
            stored(memory.database.write_when_free(|_| Ok(())).await)?;
            memory.forget(old.id)?;
            format!("forgot \"{}\"", old.text)
        }
        (Some("update" | "delete"), Some(old)) => {
            memory.put(fact, Some(old.id)).await?;
            format!("remembered \"{fact}\" in place of \"{}\"", old.text)
        }
        _ => {
            memory.add(fact).await?;
            format!("remembered \"{fact}\"")
        }
    };
    cx.reporter.notice(change);
    Ok(())
}
