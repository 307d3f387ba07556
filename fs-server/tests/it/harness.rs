use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_fs-server");

/// A home folder with the served folder `root` in it.
pub struct World {
    pub home: PathBuf,
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        fs::create_dir(home.join("root")).unwrap();
        Self { root: home.join("root"), home, _folder: folder }
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(native(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Windows lets only a privileged user make links, and wine makes none.
    #[cfg(unix)]
    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(name)).unwrap();
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.root.join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.get(name)).unwrap()
    }

    pub fn journal(&self) -> PathBuf {
        self.home.join(native(".local/state/fs-server/journal"))
    }

    fn at_home(&self, mut command: Command) -> Command {
        #[cfg(unix)]
        command.env_clear();
        #[cfg(windows)]
        for (variable, folder) in [("USERPROFILE", ""), ("APPDATA", "Roaming"), ("LOCALAPPDATA", "Local")] {
            command.env(variable, self.home.join(folder).components().as_path());
        }
        command.current_dir(&self.home).env("HOME", &self.home);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments);
        self.at_home(command)
    }

    /// The binary, after the shell commands in `setup`.
    #[cfg(unix)]
    pub fn command_after(&self, setup: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("{setup}\nexec \"$0\" \"$@\""), BINARY]).args(arguments);
        self.at_home(command)
    }

    pub fn cli(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn serve(&self) -> Client {
        self.serve_with(&["root"])
    }

    pub fn serve_with(&self, arguments: &[&str]) -> Client {
        Client::start(self.command(arguments), json!({}))
    }
}

/// `text` with the system's own separator for each `/`.
pub fn native(text: &str) -> String {
    text.replace('/', std::path::MAIN_SEPARATOR_STR)
}

fn mode(meta: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(meta);
    #[cfg(windows)]
    return std::os::windows::fs::MetadataExt::file_attributes(meta);
}

/// A folder that is on another disk than the world's, where the system has one to hand.
pub fn far_folder() -> tempfile::TempDir {
    if cfg!(target_os = "linux") { tempfile::tempdir_in("/dev/shm") } else { tempfile::tempdir() }.unwrap()
}

/// Every name below `top`, with its mode and its content or target.
pub fn snapshot(top: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(top).unwrap().map(|entry| entry.unwrap().path()) {
        let meta = path.symlink_metadata().unwrap();
        let content = match path.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if meta.is_file() => fs::read(&path).unwrap(),
            Err(_) => Vec::new(),
        };
        if meta.is_dir() {
            all.extend(snapshot(&path));
        }
        all.insert(path, (mode(&meta), content));
    }
    all
}

pub struct Client {
    pub child: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child, last_id: 0 }
    }

    pub fn start(command: Command, capabilities: Value) -> Self {
        let mut client = Self::spawn(command);
        let info = json!({"name": "test", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info}),
        );
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// `Null` once the server has gone.
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_default()
    }

    pub fn begin(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.receive()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        self.begin_call(tool, arguments);
        self.reply()
    }

    pub fn reply(&mut self) -> Reply {
        let message = self.receive();
        assert!(message["result"].is_object(), "{message}");
        let block = |index: usize| message["result"]["content"][index]["text"].as_str().unwrap_or_default().to_owned();
        let id = message["result"]["_meta"]["changeId"].as_str().map(str::to_owned);
        Reply {
            failed: message["result"]["isError"] == true,
            text: block(0),
            notes: block(1),
            id,
            meta: message["result"]["_meta"].clone(),
        }
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Reply {
        let reply = self.call(tool, arguments);
        assert!(!reply.failed, "{}", reply.text);
        reply
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, reason: &str) {
        let reply = self.call(tool, arguments.clone());
        assert!(reply.failed && reply.text.contains(reason), "{tool} {arguments}: {}", reply.text);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

pub struct Reply {
    pub failed: bool,
    pub text: String,
    pub notes: String,
    pub id: Option<String>,
    pub meta: Value,
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "edits": [{"oldText": old, "newText": new}]})
}

pub fn transfer(source: &str, destination: &str) -> Value {
    json!({"source": source, "destination": destination})
}
