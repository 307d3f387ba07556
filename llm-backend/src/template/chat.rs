//! A chat template, and what it turns out to support when it is tried.

use serde_json::{Value, json};

use super::jinja::Jinja;
use super::python_json;
use crate::parse::Parser;
use crate::{Error, Finish, Message, Role, Thinking, Tool, ToolCall, wire};

/// How a template writes a call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CallStyle {
    /// `<tool_call>` and JSON.
    Json,
    /// `<tool_call>` and `<function=…>`.
    Xml,
    /// Another syntax that the parser reads.
    Other,
}

pub(crate) struct ChatTemplate {
    jinja: Jinja,
    tokens: [String; 2],
    has_system_role: bool,
    arguments_as_text: bool,
    /// `None` if its calls cannot be read back.
    pub calls: Option<CallStyle>,
    /// It asks for calls in `<tool_call>` tags, but leaves writing them to the message's text, as SmolLM3's does.
    calls_in_text: bool,
    pub describes_tools: bool,
    pub may_think: bool,
}

/// Writes calls and results in the tags of the Hermes format.
fn move_calls_into_text(message: &mut Message) {
    if message.role == Role::Tool {
        message.text = format!("<tool_response>\n{}\n</tool_response>", message.text);
    }
    for call in std::mem::take(&mut message.calls) {
        let gap = if message.text.is_empty() { "" } else { "\n" };
        let call = python_json(&json!({"name": call.name, "arguments": call.arguments}));
        message.text.push_str(&format!("{gap}<tool_call>\n{call}\n</tool_call>"));
    }
}

impl ChatTemplate {
    pub fn new(source: &str, bos: String, eos: String) -> Result<Self, String> {
        let jinja = Jinja::new(source).map_err(|error| format!("its chat template is not valid: {error}"))?;
        let may_think = source.contains("think>");
        let mut template = Self {
            jinja,
            tokens: [bos, eos],
            has_system_role: true,
            arguments_as_text: false,
            calls: None,
            calls_in_text: false,
            describes_tools: false,
            may_think,
        };
        let question = Message::user("probe_question");
        let with_system =
            template.render(&[Message::system("probe_rules"), question.clone()], &[], Thinking::Auto, true);
        template.has_system_role = with_system.is_ok_and(|text| text.contains("probe_rules"));

        let object = |value: Value| value.as_object().cloned().unwrap_or_default();
        let schema = json!({"type": "object", "properties": {"key": {"type": "string", "description": "A key."}}, "required": ["key"]});
        let tools = [Tool::new("probe_tool", "probe_purpose", object(schema))];
        let call = ToolCall::new("a1b2c3d4e", "probe_tool", object(json!({"key": "probe_value"})));
        let offered = template.render(&[question], &tools, Thinking::Auto, true);
        let offered = offered.unwrap_or_default();
        template.describes_tools = offered.contains("probe_purpose");
        let asks_for_tags = template.describes_tools && offered.contains("<tool_call>\n{\"name\"");
        for (as_text, in_text) in [(false, false), (true, false), (false, asks_for_tags)] {
            template.arguments_as_text = as_text;
            template.calls_in_text = in_text;
            if let Some((text, calls)) = template.read_back(&call, &tools)
                && matches!(&calls[..], [read] if read.arguments == call.arguments)
            {
                template.calls = Some(match text.split_once("<tool_call>").map(|(_, body)| body.trim_start()) {
                    Some(body) if body.starts_with("{\"name\"") => CallStyle::Json,
                    Some(body) if body.starts_with("<function=") => CallStyle::Xml,
                    _ => CallStyle::Other,
                });
                return Ok(template);
            }
        }
        template.arguments_as_text = false;
        template.calls_in_text = false;
        Ok(template)
    }

    /// Renders `call` as the assistant's turn. Returns that turn, and the calls that the parser finds in it.
    pub fn read_back(&self, call: &ToolCall, tools: &[Tool]) -> Option<(String, Vec<ToolCall>)> {
        let turn = Message { calls: vec![call.clone()], ..Message::assistant("") };
        let messages = [Message::user("probe_question"), turn, Message::tool(&call.id, "probe_result")];
        let whole = self.render(&messages, tools, Thinking::Auto, false).ok()?;
        let turn = whole.rsplit_once("probe_question")?.1.split_once("probe_result")?.0;
        // The turn's end token is not known here, and would read as prose after an unmarked call.
        let ends = turn.rmatch_indices(['}', ']']).map(|(at, _)| at + 1).take(1);
        [turn.len()].into_iter().chain(ends).find_map(|end| {
            let mut parser = Parser::new(tools);
            parser.push(&turn[..end]);
            let reply = parser.finish(Finish::Stop, Vec::new()).1;
            // A name left in the text shows that only a part of the syntax was understood.
            (!reply.calls.is_empty() && !reply.text.contains(&call.name)).then(|| (turn.to_owned(), reply.calls))
        })
    }

    /// `messages` must be regular. `open_reply` adds the start of the assistant's next turn.
    pub fn render(
        &self,
        messages: &[Message],
        tools: &[Tool],
        thinking: Thinking,
        open_reply: bool,
    ) -> Result<String, Error> {
        let mut messages = messages.to_vec();
        if !self.has_system_role && messages.first().is_some_and(|first| first.role == Role::System) {
            messages[0].role = Role::User;
            messages = wire::regular(messages);
        }
        if self.calls_in_text {
            messages.iter_mut().for_each(move_calls_into_text);
        }
        let turns = messages.iter().enumerate().map(|(index, message)| {
            let mut value = wire::message(message, self.arguments_as_text);
            if message.role == Role::Tool {
                value["name"] = wire::tool_name(&messages, index).into();
            } else if !message.reasoning.is_empty() {
                value["reasoning_content"] = json!(message.reasoning);
                // gpt-oss has another name for it, and refuses it beside text.
                if message.text.is_empty() {
                    value["thinking"] = json!(message.reasoning);
                }
            }
            value
        });
        let [bos, eos] = &self.tokens;
        let mut context = json!({"messages": turns.collect::<Value>(), "add_generation_prompt": open_reply, "bos_token": bos, "eos_token": eos});
        context["tools"] = if tools.is_empty() { Value::Null } else { wire::tools(tools).into() };
        if thinking != Thinking::Auto {
            context["enable_thinking"] = (thinking != Thinking::Off).into();
            context["thinking"] = (thinking != Thinking::Off).into();
        }
        self.jinja
            .render(&context)
            .map_err(|error| Error::Invalid(format!("the model's chat template refused the conversation: {error}")))
    }
}
