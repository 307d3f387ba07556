//! A child process that ends with all that it has started, also when this program is killed.

use std::io;
use std::process::ExitStatus;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// A running program and all that it starts. Dropping it ends them.
pub struct Family {
    /// The program's input, if that is piped.
    pub stdin: Option<ChildStdin>,
    /// Its output, if that is piped.
    pub stdout: Option<ChildStdout>,
    /// Its error output, if that is piped.
    pub stderr: Option<ChildStderr>,
    head: system::Head,
}

impl Family {
    /// Starts `command` as the head of a family.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut head = system::Head::spawn(command)?;
        let (stdin, stdout, stderr) = head.take_pipes();
        Ok(Self { stdin, stdout, stderr, head })
    }

    /// Waits for the head alone to exit.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.head.wait().await
    }

    /// Ends whatever still runs. On Unix, a head that has not exited gets half a second after SIGTERM.
    pub async fn end(self) {
        self.head.end().await;
    }
}

type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

/// A process group does not end when its parent is killed, so a watchdog leads it.
#[cfg(unix)]
mod system {
    use std::io;
    use std::process::{ExitStatus, Stdio};

    use tokio::io::AsyncWriteExt;
    use tokio::process::{Child, Command};

    /// Waits for its input to end, which also happens when the host is killed, and then ends its process group.
    /// On Linux it also finds the descendants that left the group, by a mark in their environment.
    const WATCHDOG: &str = r#"
trap '' TERM INT HUP
read -r order
kill -s TERM 0
[ "$order" = now ] || sleep 0.5
for file in $(grep -lsaF "$1" /proc/[0-9]*/environ); do
  pid=${file#/proc/}
  kill -s KILL "${pid%/environ}"
done
kill -s KILL 0
"#;

    pub struct Head {
        child: Child,
        watchdog: Option<Child>,
    }

    impl Head {
        pub fn spawn(mut command: Command) -> io::Result<Self> {
            let mark = uuid::Uuid::new_v4().simple().to_string();
            // The watchdog leads the group, so the group's id cannot be reused while it may still signal it.
            let watchdog = Command::new("/bin/sh")
                .args(["-c", WATCHDOG, "mcp-watchdog", &mark])
                .env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .inspect_err(|error| tracing::warn!("no /bin/sh, so a server may outlive this program: {error}"))
                .ok();
            let group = watchdog.as_ref().and_then(Child::id).and_then(|id| i32::try_from(id).ok());
            command.env("MCP_PROCESS_MARK", mark).process_group(group.unwrap_or(0)).kill_on_drop(watchdog.is_none());
            Ok(Self { child: command.spawn()?, watchdog })
        }

        pub fn take_pipes(&mut self) -> super::Pipes {
            (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
        }

        pub async fn wait(&mut self) -> io::Result<ExitStatus> {
            self.child.wait().await
        }

        pub async fn end(mut self) {
            if let Some(mut watchdog) = self.watchdog {
                if let Some(mut orders) = watchdog.stdin.take()
                    && matches!(self.child.try_wait(), Ok(Some(_)))
                {
                    let _ = orders.write_all(b"now\n").await;
                }
                let _ = tokio::time::timeout(std::time::Duration::from_secs(5), watchdog.wait()).await;
            }
            let _ = self.child.kill().await;
        }
    }
}

/// Windows ends a job object's processes when its last handle closes.
#[cfg(windows)]
mod system {
    use std::io;
    use std::process::ExitStatus;

    use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
    use tokio::process::Command;
    use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

    pub struct Head(Box<dyn ChildWrapper>);

    impl Head {
        pub fn spawn(command: Command) -> io::Result<Self> {
            // In a group of its own, it does not get the Ctrl-C that is meant for this program.
            let apart = CreationFlags(CREATE_NEW_PROCESS_GROUP);
            CommandWrap::from(command).wrap(apart).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
        }

        pub fn take_pipes(&mut self) -> super::Pipes {
            (self.0.stdin().take(), self.0.stdout().take(), self.0.stderr().take())
        }

        /// The job's own `wait` would wait for all its processes.
        pub async fn wait(&mut self) -> io::Result<ExitStatus> {
            self.0.inner_mut().wait().await
        }

        pub async fn end(mut self) {
            let _ = self.0.start_kill();
            let _ = self.wait().await;
        }
    }
}
