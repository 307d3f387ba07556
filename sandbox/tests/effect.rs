//! What this machine's own sandbox lets a program do: bubblewrap's on Linux, and Seatbelt's on macOS.
#![cfg(any(target_os = "linux", target_os = "macos"))]
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Output;

use sandbox::{Launch, Policy, Sandbox, Scratch, StandIns};

/// A folder with `outside.txt` beside it.
struct World {
    policy: Policy,
    scratch: Scratch,
    _top: tempfile::TempDir,
}

impl World {
    fn new() -> Self {
        let top = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let folder = top.path().canonicalize().unwrap().join("a \"folder\"");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("../outside.txt"), "quince").unwrap();
        Self { policy: Policy { folder, ..Policy::default() }, scratch: Scratch::new().unwrap(), _top: top }
    }

    fn put(&self, name: &str, text: &str) -> PathBuf {
        let path = self.policy.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).map(|()| path).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.policy.folder.join(name)).unwrap()
    }

    fn run(&self, line: &str) -> Output {
        let variables = vec![("PATH".into(), "/usr/bin:/bin".into())];
        let launch = Launch { words: ["/bin/bash", "-ec", line].map(Into::into).into(), variables };
        let sandbox = Sandbox::find(&self.policy.folder).unwrap();
        sandbox.spawn(&self.policy, &self.scratch, launch, |mut command| command.output()).unwrap()
    }

    fn prints(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
fn a_program_is_compiled_and_run() {
    let world = World::new();
    world.put("a.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n");
    assert_eq!(world.prints("cc a.c -o \"$TMPDIR/a\"; cp \"$TMPDIR/a\" .; ./a"), "built\n");
}

#[test]
fn a_program_serves_itself_on_loopback() {
    let world = World::new();
    let code = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())";
    assert_eq!(world.prints(&format!("python3 -c \"{code}\"; echo served")), "served\n");
}

#[test]
fn a_program_signals_its_own_children_alone() {
    let line = format!("sleep 500 & kill $!; kill -0 {} || echo unreached", std::process::id());
    assert_eq!(World::new().prints(&line), "unreached\n");
}

#[test]
fn a_file_outside_is_neither_read_nor_written() {
    let world = World::new();
    assert_eq!(world.prints("cat ../outside.txt || echo unread; echo x >../outside.txt || true"), "unread\n");
    assert_eq!(world.text("../outside.txt"), "quince");
}

#[test]
fn a_secret_is_not_read_under_any_name() {
    let mut world = World::new();
    let mut stand_ins = StandIns::new(&world.scratch).unwrap();
    world.policy.stand_ins.push(stand_ins.add(&world.put("app/.env", "quince"), b"").unwrap());
    let line = "set +e; cat app/.env; ln app/.env linked; cat linked; mv app moved; cat moved/.env; echo tried";
    assert_eq!(world.prints(line), "tried\n");
}

#[test]
fn a_read_only_file_stays_as_it_is() {
    let mut world = World::new();
    world.policy.read_only.push(world.put(".git/config", "old"));
    world.policy.pinned.push(world.policy.folder.join(".git"));
    world.prints("set +e; echo new >.git/config; rm .git/config; mv .git moved; touch .git/index");
    assert_eq!(world.text(".git/config"), "old");
}

#[test]
fn a_listener_outside_is_reached_only_with_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let mut world = World::new();
    assert!(!world.run(&connect).status.success());
    world.policy.network = true;
    assert!(world.run(&connect).status.success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_has_confined_itself_opens_no_file() {
    let outside = World::new();
    let path = outside.policy.folder.join("../outside.txt");
    let read = std::thread::spawn(move || sandbox::confine_self().map(|()| fs::read(path)).unwrap());
    assert_eq!(read.join().unwrap().unwrap_err().kind(), std::io::ErrorKind::PermissionDenied);
}

#[test]
fn a_readable_link_is_followed_however_deep_its_folder_lies() {
    let mut world = World::new();
    let top = world.policy.folder.parent().unwrap().to_owned();
    let environment = top.join("far/down/below/environment");
    let link = environment.join("link");
    fs::create_dir_all(&environment).unwrap();
    std::os::unix::fs::symlink(top.join("outside.txt"), &link).unwrap();
    world.policy.readable = vec![link.clone(), environment];
    assert_eq!(world.prints(&format!("cat '{}'", link.display())), "quince");
}
