use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Parser;
use crate::{Event, Finish, Reply, Tool};

fn cases_folder() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/cases")
}

fn tools() -> Vec<Tool> {
    let all: Vec<Value> = serde_json::from_slice(&std::fs::read(cases_folder().join("tools.json")).unwrap()).unwrap();
    let tool =
        |tool: &Value| Tool::new(tool["name"].as_str().unwrap(), "", tool["parameters"].as_object().unwrap().clone());
    all.iter().map(|entry| tool(&entry["function"])).collect()
}

fn cases() -> Vec<(String, Value)> {
    let lines = std::fs::read_to_string(cases_folder().join("tool-calls.jsonl")).unwrap();
    let case = |mut case: Value| (case["text"].as_str().unwrap().to_owned(), case["expect"].take());
    lines.lines().map(|line| case(serde_json::from_str(line).unwrap())).collect()
}

/// Parses in chunks of these many characters, and checks that the streamed text adds up to the answer.
fn parse(tools: &[Tool], text: &str, sizes: &[usize], finish: Finish) -> Reply {
    let mut parser = Parser::new(tools);
    let mut events = Vec::new();
    let mut rest = text;
    for size in sizes.iter().cycle() {
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(*size));
        events.extend(parser.push(chunk));
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    let (last, mut reply) = parser.finish(finish, Vec::new());
    let mut streamed = String::new();
    for event in events.into_iter().chain(last) {
        match event {
            Event::Text(text) => streamed.push_str(&text),
            Event::Retract => streamed.clear(),
            _ => {}
        }
    }
    assert!(streamed == reply.text);
    reply.calls.iter_mut().for_each(|call| call.id.clear());
    reply
}

fn calls(reply: &Reply) -> Value {
    reply.calls.iter().map(|call| json!({"name": call.name, "arguments": call.arguments})).collect()
}

#[test]
fn every_case_reads_as_labelled() {
    let tools = tools();
    for (text, expect) in cases() {
        let reply = parse(&tools, &text, &[1], Finish::Stop);
        assert_eq!(
            (calls(&reply), reply.failure.is_some()),
            (expect["calls"].clone(), expect["error"] == true),
            "{text}: {reply:?}"
        );
        assert!(expect["content"].as_str().is_none_or(|content| content == reply.text), "{text}: {reply:?}");
        assert!(reply.reasoning.contains(expect["reasoning_contains"].as_str().unwrap_or("")), "{text}: {reply:?}");
    }
}

#[test]
fn no_truncation_runs_a_call_that_differs_from_the_whole_one() {
    let tools = tools();
    for (text, expect) in
        cases().into_iter().filter(|(text, expect)| expect["calls"] != json!([]) && !text.contains("Draft"))
    {
        for (end, _) in text.char_indices() {
            let ran = calls(&parse(&tools, &text[..end], &[64], Finish::Stop));
            assert!(expect["calls"].as_array().unwrap().starts_with(ran.as_array().unwrap()), "{}", &text[..end]);
            assert_eq!(parse(&tools, &text[..end], &[64], Finish::Length).calls, []);
        }
    }
}

#[test]
fn talk_about_calls_is_text_and_damaged_calls_fail() {
    let tools = tools();
    let call = r#"{"name": "list_directory", "arguments": {"path": "a"}}"#;
    for text in [
        format!("Like so:\n```\n<tool_call>\n{call}\n</tool_call>\n```\nThat is the format."),
        format!("Send {call} to list it."),
        format!("The file says \"<tool_call>{call}</tool_call>\", which I ignore."),
        format!("~~~\n<tool_call>{call}</tool_call>\n~~~\nNot run."),
        format!("````\n```\n<tool_call>{call}</tool_call>\n```\n````\nNot run."),
        format!("The call would have been {call}"),
        "It ends with:\n```\n</think>\n```".into(),
        "Put it between <tool_call> and </tool_call> tags.".into(),
        "Reasoning ends with </think> in that model.".into(),
        "import functools\n\nprint([len(x) for x in y])".into(),
        r#"{"name": "list_directory", "description": "Lists.", "parameters": {}}"#.into(),
        r#"[{"name": "src", "type": "directory"}]"#.into(),
        "```xml\n<function name=\"main\">\n  <doc/>\n</function>\n```".into(),
    ] {
        assert_eq!(parse(&tools, &text, &[3], Finish::Stop), Reply { text, ..Reply::default() });
    }
    for text in [
        format!("```ls``` is missing.\n<tool_call>{call}</tool_call>\nListing."),
        format!("```json {call}```"),
        format!("Now: {call}"),
    ] {
        assert_eq!(parse(&tools, &text, &[3], Finish::Stop).calls.len(), 1, "{text}");
    }
    let xml = |body: &str| {
        format!(
            "<tool_call>\n<function=read_text_file>\n<parameter=path>\n{body}\n</parameter>\n</function>\n</tool_call>"
        )
    };
    for text in [
        xml("a\n<parameter=head>\n1"),
        xml("a").replace("</parameter>", "") + &xml("b"),
        format!("First:\n```json\n{call}\n```\nThen:\n```json\n{}\n```", call.replace("\"a\"", "\"b\"")),
        xml("a\n</parameter>\n</function>\nmore"),
        "<tool_call>\nlist the folder\n</tool_call>".into(),
        r#"<tool_call>{"name": "list_directory", "arguments": {"path": "C:\new\dir"}}</tool_call>"#.into(),
        r#"<tool_call>{"name": "read_text_file", "arguments": {"path": "a"}, "head": 1}</tool_call>"#.into(),
        r#"{"name": "write_file", "arguments": {"path": "a", "content": "say "hi" now"}}"#.into(),
        format!("<tool_call>{{\"name\": \"write_file\", \"arguments\": {}", "[".repeat(100_000)),
    ] {
        let reply = parse(&tools, &text, &[3], Finish::Stop);
        assert!(reply.calls.is_empty() && reply.failure.is_some(), "{reply:?}");
    }
}

#[test]
fn prose_streams_as_it_comes() {
    let mut parser = Parser::new(&tools());
    for word in ["Use", " {a,", " b}", " or", " [x]", " if", " 3", " < 5."] {
        let streamed = parser.push(&format!("{word} "));
        assert!(matches!(&streamed[..], [Event::Text(text)] if text.trim() == word.trim()), "{word}: {streamed:?}");
    }
}

/// A parser that read any of these again for each chunk or marker would need hours.
#[test]
fn ten_megabytes_take_one_pass() {
    let tools = tools();
    let size = 10 << 20;
    let content = "x".repeat(size);
    let call = format!(r#"<tool_call>{{"name": "write_file", "arguments": {{"path": "a", "content": "{content}"}}}}"#);
    assert_eq!(parse(&tools, &call, &[16], Finish::Stop).calls[0].arguments["content"], content);
    for (start, unit) in [
        ("", "plain words, "),
        ("", "{\"name\": ["),
        ("", "[list_directory(x y. "),
        ("", " "),
        ("", "```\n"),
        ("<think>", "<function=f><parameter=k>v"),
        ("", "<tool_call>{\"a\": \"</tool_call>"),
        ("", "to=functions.x"),
    ] {
        let text = format!("{start}{}", unit.repeat(size / 8 / unit.len()));
        assert_eq!(parse(&tools, &text, &[16], Finish::Stop).calls, []);
    }
}

fn mixture() -> impl Strategy<Value = String> {
    let texts: Vec<_> = cases().into_iter().map(|(text, _)| text).collect();
    let piece = (prop::sample::select(texts), 0..40usize, 0..400usize)
        .prop_map(|(text, start, length)| text.chars().skip(start.saturating_sub(25)).take(length).collect::<String>());
    prop::collection::vec(piece, 1..5).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn chunking_never_changes_the_result(text in mixture(), sizes in prop::collection::vec(1..12usize, 1..6)) {
        let tools = tools();
        prop_assert_eq!(parse(&tools, &text, &sizes, Finish::Stop), parse(&tools, &text, &[usize::MAX], Finish::Stop));
    }

    #[test]
    fn any_content_survives_a_json_call(content in any::<String>(), tag in "(</tool_call>|</think>|```|)") {
        let call = json!({"name": "write_file", "arguments": {"path": "p", "content": content + &tag}});
        let reply = parse(&tools(), &format!("<tool_call>{call}</tool_call>"), &[7], Finish::Stop);
        prop_assert_eq!(calls(&reply), json!([call]));
    }
}
