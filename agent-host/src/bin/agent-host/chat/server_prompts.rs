//! The servers' prompts, as chat commands.

use agent_host::{Prompt, Workspace};
use anyhow::{Context, Result, bail};
use mcp_core::rmcp::model::{self, JsonObject};

use crate::terminal::{brief, complain, print};

/// Each with its server.
async fn all(workspace: &Workspace) -> Vec<(String, model::Prompt)> {
    let mut all = Vec::new();
    for server in workspace.running() {
        let prompts = workspace.hub().prompts(&server).await.inspect_err(|error| complain(&error.to_string()));
        all.extend(prompts.unwrap_or_default().into_iter().map(|prompt| (server.clone(), prompt)));
    }
    all
}

pub async fn list(workspace: &Workspace) {
    for (server, prompt) in all(workspace).await {
        let arguments: String =
            prompt.arguments.iter().flatten().map(|argument| format!(" {}=…", argument.name)).collect();
        let description = brief(prompt.description.as_deref().unwrap_or_default(), 60);
        print(&format!("/{}{arguments}  {description} ({server})", prompt.name));
    }
}

/// The prompt called `name`, with the arguments in `given`.
pub async fn fill(workspace: &Workspace, name: &str, given: &str) -> Result<Prompt> {
    let is_named = |(server, prompt): &(String, model::Prompt)| {
        prompt.name == name || format!("{server}__{}", prompt.name) == name
    };
    let found = all(workspace).await.into_iter().find(is_named);
    let (server, prompt) = found.with_context(|| format!("There is no command /{name}. Type /help."))?;
    Ok(workspace.prompt(&server, &prompt.name, arguments(&prompt, given)?).await?)
}

/// Arguments are `name=value`, or values in the prompt's own order. The last one takes the rest of the line.
fn arguments(prompt: &model::Prompt, given: &str) -> Result<JsonObject> {
    let name = &prompt.name;
    let declared = prompt.arguments.as_deref().unwrap_or_default();
    let mut values = Vec::<(&str, String)>::new();
    let by_name = declared.iter().any(|argument| given.starts_with(&format!("{}=", argument.name)));
    for word in given.split_inclusive(char::is_whitespace) {
        let keyed = word.split_once('=').filter(|(key, _)| declared.iter().any(|argument| argument.name == *key));
        let next = declared
            .get(values.len())
            .filter(|_| !by_name && !word.trim().is_empty())
            .map(|argument| (argument.name.as_str(), word));
        match (keyed.or(next), values.last_mut()) {
            (Some((key, value)), _) => values.push((key, value.to_owned())),
            (None, Some((_, last))) => last.push_str(word),
            (None, None) => bail!("/{name} takes no arguments."),
        }
    }
    if let Some(missing) = declared
        .iter()
        .find(|argument| argument.required == Some(true) && values.iter().all(|(key, _)| *key != argument.name))
    {
        bail!("/{name} needs {}=…", missing.name);
    }
    Ok(values.into_iter().map(|(key, value)| (key.to_owned(), value.trim_end().into())).collect())
}
