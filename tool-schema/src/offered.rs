//! Rewrites a schema for a model: simple enough for any endpoint, and never stricter than the original.

use serde_json::{Value, json};

use crate::Object;
use crate::shape::type_of;

/// Beyond these, a value is offered as anything.
const MAX_DEPTH: usize = 8;
const MAX_INDIRECTION: usize = 12;
const MAX_NODES: usize = 20_000;
const MAX_CASES: usize = 64;
/// Endpoints that make a grammar unroll length limits, and fail on large ones.
const MAX_UNROLLED: u64 = 1000;

/// One way to satisfy a schema: all of these hold.
type Case<'a> = Vec<&'a Object>;

/// Returns `schema` with references inlined, and with `anyOf` as its only combinator. A limit that some endpoint
/// would refuse, such as a pattern, is put into the description.
///
/// The result can be looser than `schema`, so arguments are checked against the original.
pub fn offered(schema: &Object) -> Object {
    let root = Value::Object(schema.clone());
    let mut rewriter = Rewriter { root: &root, nodes: 0 };
    let cases = rewriter.cases(&root, 0);
    let mut result = Object::from_iter([("type".to_owned(), json!("object"))]);
    // No endpoint takes alternatives at the top, so there they are merged.
    rewriter.describe_object(&cases, 0, &mut result);
    result
}

struct Rewriter<'a> {
    root: &'a Value,
    nodes: usize,
}

fn all<'a>(case: &[&'a Object], key: &str) -> impl Iterator<Item = &'a Value> {
    case.iter().filter_map(move |part| part.get(key))
}

/// The cases in which one of `left` and one of `right` hold. If they are too many, `right` is left out.
fn both<'a>(left: Vec<Case<'a>>, right: &[Case<'a>]) -> Vec<Case<'a>> {
    if left.len() > 1 && left.len() * right.len() > MAX_CASES {
        return left;
    }
    left.iter().flat_map(|first| right.iter().map(move |second| [&first[..], second].concat())).collect()
}

impl<'a> Rewriter<'a> {
    fn cases(&mut self, node: &'a Value, indirection: usize) -> Vec<Case<'a>> {
        self.nodes += 1;
        let is_within_limits = indirection <= MAX_INDIRECTION && self.nodes <= MAX_NODES;
        let Some(object) = node.as_object().filter(|_| is_within_limits) else { return vec![Vec::new()] };
        let mut cases = vec![vec![object]];
        let pointer = node["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let target = pointer.and_then(|pointer| self.root.pointer(pointer));
        for part in target.into_iter().chain(node["allOf"].as_array().into_iter().flatten()) {
            cases = both(cases, &self.cases(part, indirection + 1));
        }
        for branches in ["anyOf", "oneOf"].iter().filter_map(|key| node[key].as_array()) {
            let either: Vec<_> = branches.iter().flat_map(|branch| self.cases(branch, indirection + 1)).collect();
            cases = both(cases, &either);
        }
        cases
    }

    /// The cases in which all of `nodes` hold.
    fn cases_of_all(&mut self, nodes: impl Iterator<Item = &'a Value>) -> Vec<Case<'a>> {
        let mut cases = vec![Vec::new()];
        for node in nodes {
            cases = both(cases, &self.cases(node, 0));
        }
        cases
    }

    fn value(&mut self, cases: &[Case<'a>], depth: usize) -> Value {
        let is_shared = |part: &&Object| cases.iter().all(|case| case.iter().any(|other| std::ptr::eq(*other, *part)));
        let shared: Vec<_> = cases.first().into_iter().flatten().copied().filter(is_shared).collect();
        let mut branches = Vec::new();
        for case in cases.iter().filter(|_| depth < MAX_DEPTH) {
            let own: Vec<_> = case.iter().copied().filter(|part| !is_shared(part)).collect();
            let Some(kinds) = kinds(case) else {
                branches = vec![limits(case, None).filter(|_| cases.len() == 1).unwrap_or_default()];
                break;
            };
            for kind in kinds {
                let mut branch = self.branch(case, kind, depth);
                prefix_description(&mut branch, all(&own, "description").next());
                add_branch(&mut branches, branch);
            }
        }
        let mut result = match branches.len() {
            0 | 1 => branches.pop().unwrap_or_default(),
            _ => Object::from_iter([("anyOf".to_owned(), branches.into())]),
        };
        prefix_description(&mut result, all(&shared, "description").next());
        if let Some(default) = all(&shared, "default").find(|default| !default.is_null()) {
            result.insert("default".to_owned(), default.clone());
        }
        result.into()
    }

    fn branch(&mut self, case: &Case<'a>, kind: &str, depth: usize) -> Object {
        let mut result = Object::from_iter([("type".to_owned(), json!(kind))]);
        result.extend(limits(case, Some(kind)).unwrap_or_default());
        if let Some(choices) = choices(case).filter(|_| kind != "null") {
            result.insert("enum".to_owned(), choices.iter().filter(|choice| is_of(kind, choice)).cloned().collect());
        }
        match kind {
            "array" => {
                let items = self.items(case);
                result.insert("items".to_owned(), self.value(&items, depth + 1));
            }
            "object" => self.describe_object(std::slice::from_ref(case), depth, &mut result),
            _ => {}
        }
        result
    }

    /// A tuple's members are offered for every place in it.
    fn items(&mut self, case: &Case<'a>) -> Vec<Case<'a>> {
        let Some(members) = all(case, "prefixItems").chain(all(case, "items")).find_map(Value::as_array) else {
            return self.cases_of_all(all(case, "items"));
        };
        let mut rest =
            all(case, "items").chain(all(case, "additionalItems")).filter(|rest| !rest.is_array()).peekable();
        let is_closed = rest.peek().is_some_and(|rest| *rest == false)
            || all(case, "maxItems").filter_map(Value::as_u64).any(|most| most <= members.len() as u64);
        let mut cases: Vec<_> = members.iter().flat_map(|member| self.cases(member, 0)).collect();
        if !is_closed {
            cases.extend(self.cases_of_all(rest));
        }
        cases
    }

    fn describe_object(&mut self, cases: &[Case<'a>], depth: usize, result: &mut Object) {
        let parts = cases.concat();
        let mut properties = Object::new();
        for name in all(&parts, "properties").filter_map(Value::as_object).flat_map(Object::keys) {
            if properties.contains_key(name) {
                continue;
            }
            let mut either = Vec::new();
            for case in cases {
                let nodes: Vec<_> = all(case, "properties").filter_map(|properties| properties.get(name)).collect();
                if !nodes.is_empty() {
                    either.extend(self.cases_of_all(nodes.into_iter()));
                }
            }
            properties.insert(name.clone(), self.value(&either, depth + 1));
        }
        let requires = |case: &Case, name: &String| {
            all(case, "required").filter_map(Value::as_array).flatten().any(|other| other == name)
        };
        let required: Vec<_> =
            properties.keys().filter(|name| cases.iter().all(|case| requires(case, name))).cloned().collect();
        // As for the checker, an object that names nothing is free-form, but for a tool with an empty list of arguments.
        let is_free_form = properties.is_empty() && (depth > 0 || all(&parts, "properties").next().is_none());
        let is_map = depth > 0 && properties.is_empty();
        result.insert("properties".to_owned(), properties.into());
        if !required.is_empty() {
            result.insert("required".to_owned(), required.into());
        }
        let extras: Vec<_> = all(&parts, "additionalProperties").chain(all(&parts, "unevaluatedProperties")).collect();
        let has_patterns = all(&parts, "patternProperties").next().is_some();
        let offered = match extras[..] {
            _ if has_patterns => json!({}),
            [] if is_free_form => json!({}),
            _ if extras.iter().all(|extra| **extra == false) => return,
            [only] if cases.len() == 1 => {
                let cases = self.cases(only, 0);
                self.value(&cases, depth + 1)
            }
            _ => json!({}),
        };
        // Some endpoints drop `additionalProperties`, and then take an empty list of properties for all that there may be.
        if is_map {
            result.shift_remove("properties");
        }
        // llama.cpp's grammars read an empty schema here as "any object".
        result.insert("additionalProperties".to_owned(), if offered == json!({}) { true.into() } else { offered });
    }
}

fn is_of(kind: &str, value: &Value) -> bool {
    type_of(value) == kind || (kind == "number" && value.is_number())
}

/// The values that the case lists, if it is closed.
fn choices<'a>(case: &Case<'a>) -> Option<&'a [Value]> {
    all(case, "const")
        .next()
        .map(std::slice::from_ref)
        .or_else(|| all(case, "enum").find_map(|list| Some(&list.as_array()?[..])))
}

/// The types that the case allows. `None` if it does not say.
fn kinds<'a>(case: &Case<'a>) -> Option<Vec<&'a str>> {
    let named = |kind: &'a Value| -> Vec<&'a str> {
        kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice).iter().filter_map(Value::as_str).collect()
    };
    let stated: Vec<_> = all(case, "type").map(named).collect();
    let allows =
        |kinds: &Vec<&str>, kind: &str| kinds.contains(&kind) || (kind == "integer" && kinds.contains(&"number"));
    let mut kinds = stated.concat();
    kinds.retain(|kind| stated.iter().all(|kinds| allows(kinds, kind)));
    match choices(case) {
        Some(choices) if stated.is_empty() => kinds.extend(choices.iter().map(|choice| -> &'a str { type_of(choice) })),
        Some(choices) => kinds.retain(|kind| choices.iter().any(|choice| is_of(kind, choice))),
        None if stated.is_empty() => {
            kinds.extend(all(case, "properties").next().map(|_| "object"));
            kinds.extend(all(case, "items").next().map(|_| "array"));
        }
        None => {}
    }
    const KNOWN: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
    let is_known = kinds.iter().all(|kind| KNOWN.contains(kind));
    (is_known && !(kinds.is_empty() && stated.is_empty())).then_some(kinds)
}

/// The limits on a value of type `kind`, or of any. `None` if there are none.
fn limits(case: &Case, kind: Option<&str>) -> Option<Object> {
    const NUMBER: [&str; 5] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
    const STRING: [&str; 4] = ["minLength", "maxLength", "pattern", "format"];
    const ARRAY: [&str; 3] = ["minItems", "maxItems", "uniqueItems"];
    let keys = match kind {
        Some("integer" | "number") => NUMBER.to_vec(),
        Some("string") => STRING.to_vec(),
        Some("array") => ARRAY.to_vec(),
        Some(_) => Vec::new(),
        None => [&NUMBER[..], &STRING, &ARRAY].concat(),
    };
    let mut result = Object::new();
    let mut in_words = Vec::new();
    for (key, value) in keys.into_iter().filter_map(|key| Some((key, all(case, key).next()?))) {
        let is_keyword = match key {
            _ if value.is_null() || *value == false => continue,
            "minimum" | "maximum" => value.as_f64().is_some_and(|bound| bound.abs() < 1e15),
            "minLength" | "maxLength" | "minItems" | "maxItems" => value.as_u64().is_some_and(|n| n <= MAX_UNROLLED),
            _ => false,
        };
        if is_keyword {
            result.insert(key.to_owned(), value.clone());
        } else {
            in_words.push(format!("{key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        }
    }
    if !in_words.is_empty() {
        result.insert("description".to_owned(), format!("({})", in_words.join(", ")).into());
    }
    (!result.is_empty()).then_some(result)
}

fn prefix_description(schema: &mut Object, text: Option<&Value>) {
    let Some(text) = text.and_then(Value::as_str) else { return };
    let whole = match schema.shift_remove("description") {
        Some(Value::String(rest)) => format!("{text} {rest}"),
        _ => text.to_owned(),
    };
    schema.shift_insert(usize::from(schema.contains_key("type")), "description".to_owned(), whole.into());
}

/// Adds an alternative. Listed values of one type become one list, in which each keeps its description.
fn add_branch(branches: &mut Vec<Object>, mut branch: Object) {
    if let (Some([only]), Some(Value::String(text))) =
        (branch.get("enum").and_then(Value::as_array).map(Vec::as_slice), branch.get("description"))
    {
        branch["description"] = format!("{only}: {text}").into();
    }
    let is_list = |schema: &Object| {
        schema.contains_key("enum") && schema.keys().all(|key| matches!(&**key, "type" | "enum" | "description"))
    };
    let joins = |other: &&mut Object| is_list(other) && is_list(&branch) && other["type"] == branch["type"];
    if branches.contains(&branch) {
        return;
    }
    let Some(list) = branches.iter_mut().find(joins) else { return branches.push(branch) };
    if let (Value::Array(values), Value::Array(more)) = (&mut list["enum"], &branch["enum"]) {
        let new: Vec<_> = more.iter().filter(|value| !values.contains(value)).cloned().collect();
        values.extend(new);
    }
    let earlier = list.shift_remove("description");
    prefix_description(list, branch.get("description"));
    prefix_description(list, earlier.as_ref());
}
