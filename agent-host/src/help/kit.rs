//! A few plain file tools for a small model. Each becomes one call of fs-server's, which is what rules and the user see.

use fs_server::host::{Inspection, Question, SurveyRequest};
use llm_backend::Tool;
use serde_json::{Value, json};

use super::lines::{self, Ambiguity, Edit};
use super::{Help, intent, tags, words};
use crate::files::{Files, suggestions};
use crate::output::{Output, Sequel};
use crate::own_tools::builtin;
use crate::setup::Setup;
use crate::target::{Resolved, Target};
use llm_backend::ToolCall;
use plumbing::text::clip;

/// The first page of a result. The model can read on.
const PAGE_BYTES: usize = 2000;
const FOUND_BYTES: usize = 900;
const SHOWN_CHANGES: usize = 12;
const PICTURE_EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "bmp"];

struct Plain {
    name: &'static str,
    /// The tool of fs-server that does the work.
    real: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    /// An optional argument, and its description.
    optional: Option<(&'static str, &'static str)>,
    /// A request that it suits.
    suits: &'static str,
}

const SECTION: Option<(&str, &str)> =
    Some(("section", "Only if the text occurs more than once: the heading above the right one, or its line number"));

#[rustfmt::skip]
const TOOLS: [Plain; 12] = [
    Plain { name: "read_file", real: "read_text_file", description: "Read a file.", required: &["path"], optional: None, suits: "" },
    Plain { name: "list_directory", real: "list_directory", description: "List what is in a folder.", required: &["path"], optional: None, suits: "" },
    Plain { name: "search_text", real: "grep_files", description: "Find words inside all files.", required: &["query"], optional: None, suits: "" },
    Plain { name: "replace_text", real: "edit_file", description: "Change a piece of text in one file. Copy old exactly from the file.", required: &["path", "old", "new"], optional: SECTION, suits: "change a value or fix a word" },
    Plain { name: "replace_in_all_files", real: "replace_in_files", description: "Rename or replace a word wherever it is used, in all files at once.", required: &["old", "new"], optional: None, suits: "rename something in the code or text everywhere" },
    Plain { name: "append_line", real: "write_file", description: "Add a line to the end of a file.", required: &["path", "line"], optional: None, suits: "add an item to a list" },
    Plain { name: "remove_line", real: "edit_file", description: "Remove one line from a file, such as an item of a list.", required: &["path", "line"], optional: SECTION, suits: "take an item off a list" },
    Plain { name: "create_file", real: "write_file", description: "Create a new file.", required: &["path", "content"], optional: None, suits: "write a new file" },
    Plain { name: "create_directory", real: "create_directory", description: "Create a folder.", required: &["path"], optional: None, suits: "" },
    Plain { name: "move_file", real: "move_file", description: "Move or rename a file. To move several, give a pattern such as docs/*.pdf.", required: &["source", "destination"], optional: None, suits: "move or rename files" },
    Plain { name: "copy_file", real: "copy_file", description: "Copy a file.", required: &["source", "destination"], optional: None, suits: "" },
    Plain { name: "delete_file", real: "delete_path", description: "Delete a file or folder. To delete several, give a pattern such as **/*.tmp.", required: &["path"], optional: None, suits: "delete whole files" },
];

/// The plain tools, on the agent's one fs-server.
pub(crate) struct Kit {
    files: Files,
    sends_passages: bool,
}

/// The arguments for the real tool, or the answer that makes it needless.
type Translation = Result<Value, Output>;

impl Kit {
    /// There is none for a hosted model, or where a name could mean two tools.
    pub fn of(setup: &Setup) -> Option<Self> {
        let [files] = Files::all(setup).try_into().ok()?;
        let clashes = |tool: &mcp_core::HubTool| {
            tool.server != files.server() && TOOLS.iter().any(|plain| tool.tool.name == plain.name)
        };
        let suits = setup.is_local() && setup.gives(Help::FewTools) && files.shows_names() && files.shows_text();
        (suits && !setup.tools().iter().any(clashes)).then_some(Self { files, sends_passages: setup.sends_passages() })
    }

    pub fn server(&self) -> &str {
        self.files.server()
    }

    fn available(&self) -> impl Iterator<Item = &'static Plain> {
        TOOLS.iter().filter(|plain| self.files.tool(plain.real).is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.available().any(|plain| plain.name == name)
    }

    pub fn writes(&self, name: &str) -> bool {
        let real = self.available().find(|plain| plain.name == name).and_then(|plain| self.files.tool(plain.real));
        real.is_some_and(|tool| !tool.reads_only())
    }

    /// Whether a result may tell the model to call this tool.
    pub fn mentions(&self, tool: &mcp_core::HubTool) -> bool {
        tool.server == self.server() && matches!(&*tool.tool.name, "write_file" | "read_text_file" | "edit_file")
    }

    pub fn tools(&self) -> Vec<Tool> {
        let tool = |plain: &Plain| {
            let mut properties = json!({});
            plain.required.iter().for_each(|name| properties[name] = json!({"type": "string"}));
            if let Some((name, description)) = plain.optional {
                properties[name] = json!({"type": "string", "description": description});
            }
            builtin(
                plain.name,
                plain.description,
                json!({"type": "object", "properties": properties, "required": plain.required}),
            )
        };
        self.available().map(tool).collect()
    }

    /// Which tool makes which change, a line each.
    pub fn uses(&self) -> String {
        let uses = self.available().filter(|plain| !plain.suits.is_empty());
        uses.map(|plain| format!("\n- To {}, call {}.", plain.suits, plain.name)).collect()
    }

    pub fn guidance(&self) -> String {
        let uses = self.uses();
        let changing =
            if uses.is_empty() { "" } else { "\nFiles change only when you call a tool, so call it at once:" };
        format!("{changing}{uses}\nAnswer briefly, in the user's language.")
    }

    /// `request` is what the user asked for.
    pub async fn resolve(&self, call: &ToolCall, request: &str) -> Resolved {
        let real = self.available().find(|plain| plain.name == call.name).and_then(|plain| self.files.tool(plain.real));
        let real = self.viewer(call).or(real);
        let call = self.without_folder_name(call, request).await;
        let mut resolved = match (real, self.translate(&call, request).await) {
            (Some(tool), Ok(Value::Object(arguments))) => Resolved::send(tool, arguments),
            (_, other) => Resolved::Answer(other.err().unwrap_or_default()),
        };
        if let Resolved::Send(target) = &mut resolved {
            target.is_from_kit = true;
        }
        resolved
    }

    /// The tool that shows a picture, if the call reads one.
    fn viewer(&self, call: &ToolCall) -> Option<&mcp_core::HubTool> {
        let path = call.arguments.get("path")?.as_str().filter(|_| call.name == "read_file")?;
        let extension = path.rsplit_once('.')?.1.to_lowercase();
        self.files.tool("read_media_file").filter(|_| PICTURE_EXTENSIONS.contains(&extension.as_str()))
    }

    /// A model that is told the folder's name tends to begin paths with it.
    async fn without_folder_name(&self, call: &ToolCall, request: &str) -> ToolCall {
        let mut call = call.clone();
        for key in ["path", "source", "destination"] {
            let Some(Value::String(path)) = call.arguments.get_mut(key) else { continue };
            let (first, rest) = path.split_once('/').unwrap_or((path, ""));
            // A new file may well have the folder's name.
            let may_be_folder =
                (path.contains('/') && !request.contains(&format!("{first}/"))) || call.name == "list_directory";
            if let Some(place) = self.files.inspect(Question::about(first)).await
                && may_be_folder
                && place.kind.is_none()
                && std::path::Path::new(&place.folder).file_name().is_some_and(|name| name == first)
            {
                *path = format!("./{rest}");
            }
        }
        call
    }

    async fn translate(&self, call: &ToolCall, request: &str) -> Translation {
        let given = |key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
        let about = |key| Question::about(given(key));
        let mut same = Value::from(call.arguments.clone());
        let is_change = self.writes(&call.name);
        let existing = async |question| self.existing(question, is_change).await;
        match call.name.as_str() {
            "read_file" | "list_directory" => {
                let place = existing(about("path")).await?;
                // To list a file can only mean to list where it is.
                let folder = place.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
                same["path"] =
                    if call.name == "list_directory" && place.is_file() { folder } else { &place.path }.into();
                Ok(same)
            }
            "search_text" => self.search(given("query")).await,
            "replace_text" | "remove_line" => {
                let file = existing(about("path").with_text()).await?;
                if file.is_pattern && file.kind.is_none() {
                    let mut output =
                        Output::impossible("Nothing was changed yet: path must be one file, not a pattern.");
                    if call.name == "replace_text" && self.has("replace_in_all_files") {
                        output.text += " If the user wants it changed in every file, call replace_in_all_files.";
                        output.sequel = Sequel::Correction;
                    }
                    return Err(output);
                }
                let Some(text) = &file.text else {
                    return Err(Output::impossible(format!(
                        "{} is not a text file of up to 4 MiB. Use edit_file.",
                        file.path
                    )));
                };
                let mut edit = edit(call, text, request);
                // A question would show lines of a secret before the user has agreed to that.
                if file.is_secret {
                    let hidden = || Output::impossible("That text is not in exactly one place. Give all of the line.");
                    edit = edit.map_err(|_| Box::new(hidden()));
                }
                let edit = edit.map_err(|refusal| *refusal)?;
                Ok(json!({"path": file.path, "edits": [edit]}))
            }
            "replace_in_all_files" => Ok(
                json!({"path": ".", "pattern": words::pattern(given("old")), "replacement": given("new").replace('$', "$$"), "regex": true}),
            ),
            "append_line" => {
                let file = existing(about("path").with_text()).await?;
                let is_open = file.text.is_some_and(|text| !text.is_empty() && !text.ends_with(['\n', '\r']));
                let content = format!("{}{}\n", if is_open { "\n" } else { "" }, given("line").trim_matches('\n'));
                Ok(json!({"path": file.path, "content": content, "append": true}))
            }
            "create_file" => {
                match self.files.inspect(about("path")).await.filter(|place| place.is_file() && place.size > 0) {
                    Some(file) => Err(Output::impossible(format!(
                        "{} already exists, so nothing was changed. To add to it, call append_line. To change a part, call \
                     replace_text. Only if the user wants all of it replaced, call write_file.",
                        file.path
                    ))),
                    None => Ok(same),
                }
            }
            "move_file" | "copy_file" => {
                let source = existing(about("source")).await?;
                let into_folder = given("destination").ends_with('/')
                    || self.files.inspect(about("destination")).await.is_some_and(|place| place.is_folder());
                if into_folder && source.kind.is_some() {
                    let name = source.path.rsplit('/').next().unwrap_or_default();
                    same["destination"] = format!("{}/{name}", given("destination").trim_end_matches('/')).into();
                }
                same["source"] = source.path.into();
                Ok(same)
            }
            "delete_file" => {
                let place = existing(about("path")).await?;
                let is_named = place.is_folder() && means_whole_folder(request, &place.path);
                Ok(if is_named { json!({"path": place.path, "recursive": true}) } else { json!({"path": place.path}) })
            }
            _ => Ok(same),
        }
    }

    /// What is at a path. Where nothing is, the one file of that name will do for a read, and never for a change.
    async fn existing(&self, question: Question, is_change: bool) -> Result<Inspection, Output> {
        let typed = question.path.clone();
        // fs-server says why a path may not be used.
        let Some(place) = self.files.inspect(question.clone().with_nearest()).await else {
            return Ok(Inspection::unknown(typed));
        };
        if place.kind.is_some() || place.is_pattern {
            return Ok(place);
        }
        if let [only] = &place.same_name[..]
            && !is_change
            && let Some(place) = self.files.inspect(Question { path: only.clone(), ..question }).await
        {
            return Ok(place);
        }
        let mut output = Output::impossible(format!("{} does not exist.", clip(&typed, 300)));
        if let paths @ [_, ..] = suggestions(&place, is_change) {
            output.advice = format!(" These exist: {}", paths.join(", "));
        }
        Err(output)
    }

    /// A small model sends a whole question as its query, so several words find the passages that match best.
    async fn search(&self, query: &str) -> Translation {
        if self.sends_passages && query.split_whitespace().nth(1).is_some() {
            let wanted = SurveyRequest { query: query.to_owned(), name_bytes: 0, passage_bytes: FOUND_BYTES };
            if let Some(survey) = self.files.survey(wanted).await.filter(|survey| !survey.passages.is_empty()) {
                let passages: String = survey.passages.iter().map(tags::tagged).collect();
                return Err(Output::text(format!("The best matches:\n{passages}")));
            }
        }
        Ok(json!({"path": ".", "pattern": query, "literal": true, "ignoreCase": true}))
    }

    /// After a word that the user gave has been replaced in one file, the other files that still have it.
    pub async fn leftovers(&self, call: &ToolCall, request: &str) -> Option<String> {
        let old = call.arguments.get("old")?.as_str().filter(|_| self.sends_passages && is_renaming(call, request))?;
        let wanted = SurveyRequest { query: old.to_owned(), name_bytes: 0, passage_bytes: FOUND_BYTES };
        let passages = self.files.survey(wanted).await?.passages;
        let paths: Vec<_> =
            passages.into_iter().filter(|passage| words::has(&passage.text, old)).map(|passage| passage.path).collect();
        (!paths.is_empty() && self.has("replace_in_all_files")).then(|| {
            format!(
                "\n[{old} is still in {}. If the user wants it changed everywhere, call replace_in_all_files.]",
                paths.join(", ")
            )
        })
    }

    /// Makes a result short, with relative paths. Returns how much of it to show.
    pub fn shorten(target: &Target, output: &mut Output, room: usize) -> usize {
        if !output.details.changes.is_empty() {
            let mut changes: Vec<_> =
                output.details.changes.iter().take(SHOWN_CHANGES).map(ToString::to_string).collect();
            changes.extend(
                (output.details.changes.len() > SHOWN_CHANGES)
                    .then(|| format!("{} in all", output.details.changes.len())),
            );
            output.text = format!("Done: {}.{}", changes.join(", "), output.notes);
        } else if (output.is_error() || target.tool.tool.name != "read_text_file")
            && let Some(place) = target.places.first()
        {
            output.text = output.text.replace(&format!("{}{}", place.folder, std::path::MAIN_SEPARATOR), "");
        }
        room.min(PAGE_BYTES)
    }
}

/// A folder goes with all that it holds only where the user has named it, and not as the place of something else.
fn means_whole_folder(request: &str, path: &str) -> bool {
    let request = request.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_place = |at: usize| {
        let mut before = request[..at]
            .split_whitespace()
            .rev()
            .filter(|word| !matches!(*word, "the" | "my") && !word.ends_with('/'));
        before.next().is_some_and(|word| matches!(word, "in" | "from" | "inside" | "under" | "of" | "except"))
            || request[at + name.len()..].chars().take(5).any(|letter| "里中下".contains(letter))
    };
    words::places(&request, &name).any(|at| !is_place(at))
}

/// Whether the call puts one word of the user's in place of another, and the user has named no file for that.
fn is_renaming(call: &ToolCall, request: &str) -> bool {
    let word = |key| {
        let word = call.arguments.get(key)?.as_str().filter(|word| word.starts_with(char::is_alphabetic))?;
        (!word.contains(char::is_whitespace) && words::has(request, word)).then_some(word)
    };
    call.name == "replace_text" && word("old").is_some() && word("new").is_some() && !intent::names_a_file(request)
}

/// The edit that a call of `replace_text` or `remove_line` means in `text`.
fn edit(call: &ToolCall, text: &str, request: &str) -> Result<Edit, Box<Output>> {
    let given = |key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
    let found = match call.name.as_str() {
        "remove_line" if given("line").trim().is_empty() => {
            return Err(Output::impossible("line is empty. Give the text of the line.").into());
        }
        "remove_line" => lines::remove(text, given("line"), given("section")),
        _ if given("old").is_empty() => {
            return Err(Output::impossible("old is empty. To add a line, call append_line.").into());
        }
        _ if given("old") == given("new") => {
            return Err(Output::impossible("old and new are the same, so nothing was changed.").into());
        }
        _ if given("section").is_empty()
            && is_renaming(call, request)
            && lines::is_used_throughout(text, given("old")) =>
        {
            lines::replace(text, given("old"), given("new"), "all")
        }
        _ => lines::replace(text, given("old"), given("new"), given("section")),
    };
    found.map_err(|Ambiguity { question, headings }| {
        let is_told = headings.iter().any(|heading| request.to_lowercase().contains(heading));
        let sequel = if is_told { Sequel::Correction } else { Sequel::Question };
        Box::new(Output { sequel, ..Output::impossible(question) })
    })
}
