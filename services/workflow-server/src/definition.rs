//! Workflow files, and what is checked when one is read.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tool_schema::{Checker, Object};

use crate::template;

const MAX_STEPS: usize = 200;
const MAX_RETRIES: u32 = 10;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    pub id: String,
    pub name: Option<String>,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub input_schema: Object,
    pub steps: Vec<Step>,
    pub output: Option<Value>,
    /// The names that it uses as `env.NAME`.
    #[serde(skip)]
    pub variables: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: String,
    /// A list, for each item of which the step is done.
    pub for_each: Option<Value>,
    pub tool: Option<String>,
    #[serde(default)]
    pub arguments: Object,
    pub prompt: Option<String>,
    pub http: Option<Http>,
    pub command: Option<Vec<String>>,
    pub container: Option<Container>,
    pub stdin: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub timeout: Option<f64>,
    #[serde(default)]
    pub retries: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Http {
    pub url: String,
    pub method: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub body: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub image: Option<String>,
    pub rootfs: Option<String>,
    pub command: Vec<String>,
    #[serde(default)]
    pub network: bool,
}

/// A second reading of a file, for where its steps are.
#[derive(Deserialize)]
struct Lines {
    steps: Vec<StepLine>,
}

#[derive(Deserialize)]
struct StepLine {
    id: serde_saphyr::Spanned<String>,
}

impl Step {
    /// Returns the variables that it uses.
    fn check(&self, earlier: &[Step], inputs: &Object) -> Result<Vec<String>> {
        let kinds = [
            self.tool.is_some(),
            self.prompt.is_some(),
            self.http.is_some(),
            self.command.is_some(),
            self.container.is_some(),
        ];
        ensure!(
            kinds.iter().filter(|given| **given).count() == 1,
            "it needs exactly one of tool, prompt, http, command and container"
        );
        ensure!(earlier.iter().all(|step| step.id != self.id), "an earlier step has the same id");
        ensure!(
            self.retries <= MAX_RETRIES && self.timeout.is_none_or(|seconds| seconds > 0.0 && seconds <= MAX_SECONDS),
            "retries is at most {MAX_RETRIES}, and timeout at most {MAX_SECONDS} seconds"
        );
        let words = self.command.as_ref().or(self.container.as_ref().map(|container| &container.command));
        ensure!(self.tool.is_some() || self.arguments.is_empty(), "only a tool takes `arguments`");
        ensure!(
            words.is_some() || (self.stdin.is_none() && self.env.is_empty()),
            "only a command or container takes `stdin` and `env`"
        );
        words.map(|words| crate::command::check(words, self.stdin.as_deref())).transpose()?;
        if let Some(Container { image, rootfs, .. }) = &self.container {
            let source = image.as_ref().xor(rootfs.as_ref());
            ensure!(
                source.is_some_and(|name| !name.contains("{{") && !name.starts_with('-')),
                "a container needs one image or rootfs, which cannot come from a template"
            );
        }
        if let Some((fixed, _)) = self.http.as_ref().and_then(|http| http.url.split_once("{{")) {
            let host_ends =
                fixed.split_once("://").is_some_and(|(_, rest)| rest.trim_start_matches('/').contains(['/', '?']));
            ensure!(host_ends, "a template cannot be part of a URL's host");
        }
        let http = self.http.as_ref().map(|http| json!([http.url, http.headers, http.body]));
        let is_list = |list: &Value| list.is_array() || list.as_str().is_some_and(|text| text.starts_with("{{"));
        ensure!(self.for_each.as_ref().is_none_or(is_list), "`for_each` takes a list, or a template that gives one");
        let scope = Scope { earlier, inputs, has_item: false };
        let mut variables = scope.check(&json!(self.for_each))?;
        let templates = json!([self.arguments, self.prompt, http, words, self.stdin, self.env]);
        variables.extend(Scope { has_item: self.for_each.is_some(), ..scope }.check(&templates)?);
        Ok(variables)
    }
}

/// What a template can name.
#[derive(Clone, Copy)]
struct Scope<'a> {
    earlier: &'a [Step],
    inputs: &'a Object,
    has_item: bool,
}

impl Scope<'_> {
    /// Returns the variables that the templates in `value` name.
    fn check(self, value: &Value) -> Result<Vec<String>> {
        let is_closed = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"]
            .iter()
            .all(|key| self.inputs.get(*key).is_none_or(|value| value == false));
        let declared = self.inputs.get("properties").and_then(Value::as_object).filter(|_| is_closed);
        let variables = parking_lot::Mutex::new(Vec::new());
        let known = |path: &str| {
            match path.split('.').collect::<Vec<_>>()[..] {
                ["inputs", name, ..] if declared.is_some_and(|declared| !declared.contains_key(name)) => {
                    bail!("the input schema has no `{name}`")
                }
                ["env", name] => variables.lock().push(name.to_owned()),
                ["inputs", ..] => {}
                ["item", ..] => ensure!(self.has_item, "only a step with `for_each` has an `item`"),
                ["steps", id, ..] if self.earlier.iter().any(|step| step.id == id) => {}
                _ => bail!("`{path}` is none of inputs.NAME, env.NAME and steps.ID of an earlier step"),
            }
            Ok(Value::Null)
        };
        template::fill(value, &known)?;
        Ok(variables.into_inner())
    }
}

impl Workflow {
    fn parse(text: &str) -> Result<Self> {
        // `no`, `off` and `01234` are text.
        let mut workflow: Self = serde_saphyr::from_str_with_options(
            text,
            serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true },
        )
        .map_err(|error| anyhow::anyhow!("{}", error.without_snippet()))?;
        let line_of = |key: &str| text.lines().position(|line| line.starts_with(key)).map_or(1, |line| line + 1);
        let Lines { steps: lines } =
            serde_saphyr::from_str(text).map_err(|error| anyhow::anyhow!("{}", error.without_snippet()))?;
        if let Some(fault) = tool_schema::fault(&workflow.input_schema) {
            bail!("line {}: input_schema: {fault}", line_of("input_schema"));
        }
        ensure!(
            (1..=MAX_STEPS).contains(&workflow.steps.len()),
            "line {}: a workflow has 1 to {MAX_STEPS} steps",
            line_of("steps")
        );
        for (index, step) in workflow.steps.iter().enumerate() {
            let variables = step
                .check(&workflow.steps[..index], &workflow.input_schema)
                .with_context(|| format!("line {}: step `{}`", lines[index].id.referenced.line(), step.id))?;
            workflow.variables.extend(variables);
        }
        let scope = Scope { earlier: &workflow.steps, inputs: &workflow.input_schema, has_item: false };
        let variables =
            scope.check(&json!(workflow.output)).with_context(|| format!("line {}: output", line_of("output")))?;
        workflow.variables.extend(variables);
        Ok(workflow)
    }

    pub fn check_inputs(&self, mut inputs: Object) -> Result<Object> {
        for (name, property) in self.input_schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            property.get("default").map(|default| inputs.entry(name).or_insert(default.clone()));
        }
        Checker::new(&self.input_schema).check(inputs).context("the inputs are not valid")
    }
}

/// The workflows in `folder`, and a line for each file that is broken.
pub fn load_all(folder: &Path) -> Result<(Vec<Workflow>, Vec<String>)> {
    let mut paths: Vec<_> =
        folder.read_dir().with_context(|| folder.display().to_string())?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("yaml") || kind.eq_ignore_ascii_case("yml"))
            && path.is_file()
    });
    paths.sort();
    let mut all = Vec::<Workflow>::new();
    let mut broken = Vec::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match plumbing::text::read_settings(&path).map_err(Into::into).and_then(|text| Workflow::parse(&text)) {
            Ok(workflow) if all.iter().any(|other| other.id == workflow.id) => {
                broken.push(format!("{name}: another file has the id `{}`", workflow.id))
            }
            Ok(workflow) => all.push(workflow),
            Err(error) => broken.push(plumbing::text::abridged(&format!("{name}: {error:#}"), 500)),
        }
    }
    Ok((all, broken))
}
