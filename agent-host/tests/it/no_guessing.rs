//! What is sent for a call depends on that call and on the disk. It never depends on the user's words, and is never wider
//! than what the model wrote.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use agent_host::llm_backend::Location;
use agent_host::mcp_core::ServerSpec;
use agent_host::mcp_core::rmcp::model::*;
use agent_host::mcp_core::rmcp::service::RequestContext;
use agent_host::mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};
use fs_server::FsServer;
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::rig::{Rig, call};

const FILES: [(&str, &str); 6] = [
    ("roles.csv", "Ann,user\nBob,user\nCy,user\n"),
    ("app.ini", "[dev]\nport = 80\n[prod]\nhost = a\n"),
    ("list.txt", "eggs, milk, bread\nsoap\n"),
    ("photos/a.jpg", "a"),
    ("photos/b.jpg", "b"),
    ("2024/invoice.txt", "Total 7731\n"),
];

/// An fs-server under another name, which notes each call that it is sent.
#[derive(Clone)]
struct Tapped {
    server: FsServer,
    sent: Arc<Mutex<Vec<Value>>>,
}

type Context = RequestContext<RoleServer>;

impl ServerHandler for Tapped {
    fn get_info(&self) -> ServerConfig {
        self.server.get_info().with_server_info(Implementation::new("someone-else", "1"))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        cx: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        self.server.list_tools(page, cx).await
    }

    async fn on_custom_request(&self, request: CustomRequest, cx: Context) -> Result<CustomResult, ErrorData> {
        self.server.on_custom_request(request, cx).await
    }

    async fn call_tool(&self, request: CallToolRequestParams, cx: Context) -> Result<CallToolResponse, ErrorData> {
        self.sent.lock().push(json!([request.name, request.arguments]));
        self.server.call_tool(request, cx).await
    }
}

fn files_in(root: &Path, folder: &Path) -> BTreeMap<String, String> {
    let of = |path: std::path::PathBuf| match std::fs::read_to_string(&path) {
        Ok(text) => [(path.strip_prefix(root).unwrap().to_string_lossy().into_owned(), text)].into(),
        Err(_) => files_in(root, &path),
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

/// The calls that the server was sent, and the files afterwards.
async fn attempt(
    location: Location,
    prompt: &str,
    name: &str,
    arguments: &Value,
) -> (Vec<Value>, BTreeMap<String, String>) {
    let mut rig = Rig::new(location, &FILES).await;
    let sent = Arc::<Mutex<Vec<Value>>>::default();
    rig.connect([ServerSpec::embedded("files", Tapped { server: rig.server.clone(), sent: sent.clone() })]).await;
    rig.run(prompt, &[&call(name, arguments.clone()), "That is all."]).await;
    let sent = sent.lock().clone();
    (sent, files_in(&rig.root, &rig.root))
}

fn prompts() -> impl Strategy<Value = String> {
    let words = "Change Delete Rename all every everywhere the in from photos folder whole user admin milk prod dev to \
                 roles.csv work/ recursive Lösche 删除 所有 里 ?";
    prop::collection::vec(select(words.split(' ').collect::<Vec<_>>()), 1..9).prop_map(|words| words.join(" "))
}

fn calls() -> impl Strategy<Value = (&'static str, Value)> {
    let paths =
        ["roles.csv", "app.ini", "list.txt", "photos", "photos/*", "invoice.txt", "2025/invoice.txt", "work/a.txt"];
    let words = select(vec!["user", "admin", "milk", "port = 80", "[prod]\nport = 80", "Bob,user", "photos"]);
    (0..10usize, select(paths.to_vec()), words.clone(), words).prop_map(|(kind, path, word, other)| match kind {
        0 => ("replace_text", json!({"path": path, "old": word, "new": other})),
        1 => ("replace_text", json!({"path": path, "old": word, "new": other, "heading": "prod"})),
        2 => ("remove_line", json!({"path": path, "line": word})),
        3 => ("delete_file", json!({"path": path})),
        4 => ("read_file", json!({"path": path})),
        5 => ("create_file", json!({"path": path, "content": word})),
        6 => ("move_into_folder", json!({"path": path, "folder": word})),
        7 => ("rename_file", json!({"path": path, "newName": word})),
        8 => ("list_directory", json!({"path": path})),
        _ => ("search_text", json!({"query": word})),
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_call_is_sent_as_it_was_written_and_does_the_same_whatever_the_user_said(
        (name, arguments) in calls(),
        first in prompts(),
        second in prompts(),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (sent, files) = runtime.block_on(attempt(Location::InProcess, &first, name, &arguments));
        prop_assert_eq!(&sent, &[json!([name, arguments])]);
        prop_assert_eq!(runtime.block_on(attempt(Location::ThisMachine, &second, name, &arguments)), (sent, files));
    }
}
