//! Everything that differs between operating systems.

/// Starts listening for SIGTERM and Ctrl-C at once, and resolves on the first.
pub fn shutdown_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async move {
        #[cfg(unix)]
        if let Ok(mut terminate) = terminate {
            return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
        }
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

#[cfg(feature = "client")]
pub use family::ProcessFamily;
#[cfg(feature = "client")]
pub(crate) use family::create_private_dir;

#[cfg(all(feature = "client", unix))]
mod family {
    use std::io;
    use std::os::unix::fs::DirBuilderExt;
    use std::process::Stdio;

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

    /// A server and all that it starts. Dropping it ends them.
    pub struct ProcessFamily {
        watchdog: Option<Child>,
    }

    impl ProcessFamily {
        /// Starts `command` as the head of a family.
        pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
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
            Ok((command.spawn()?, Self { watchdog }))
        }

        /// Ends whatever still runs. A server that has not exited gets half a second after SIGTERM.
        pub async fn end(self, server_exited: bool) {
            let Some(mut watchdog) = self.watchdog else { return };
            if let (Some(mut orders), true) = (watchdog.stdin.take(), server_exited) {
                let _ = orders.write_all(b"now\n").await;
            }
            let _ = tokio::time::timeout(std::time::Duration::from_secs(5), watchdog.wait()).await;
        }
    }

    pub(crate) fn create_private_dir(path: &std::path::Path) -> io::Result<()> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
    }
}

#[cfg(all(feature = "client", not(unix)))]
mod family {
    use std::io;

    use tokio::process::{Child, Command};

    /// A server and all that it starts.
    pub struct ProcessFamily {
        id: Option<u32>,
    }

    impl ProcessFamily {
        /// Starts `command` as the head of a family.
        pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
            let child = command.kill_on_drop(true).spawn()?;
            let id = child.id();
            Ok((child, Self { id }))
        }

        pub async fn end(self, server_exited: bool) {
            if let (Some(id), false) = (self.id, server_exited) {
                let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output().await;
            }
        }
    }

    pub(crate) fn create_private_dir(path: &std::path::Path) -> io::Result<()> {
        std::fs::create_dir_all(path)
    }
}
