//! macOS and the BSDs: `lsof` lists the sockets that a user's programs hold.

use std::io;
use std::net::SocketAddr;
use std::process::{Command, Stdio};

const PROGRAM: &str = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };

pub(super) fn is_own(client: SocketAddr, server: SocketAddr) -> io::Result<bool> {
    let uid = rustix::process::geteuid().as_raw();
    // `-b` keeps it from waiting for a network disk, and `-Fn` gives each socket as `nFROM->TO`.
    let listed = Command::new(PROGRAM)
        .args(["-b", "-w", "-n", "-P", "-a", "-Fn", &format!("-u{uid}"), &format!("-iTCP:{}", client.port())])
        .stdin(Stdio::null())
        .output()?;
    let wanted = format!("n{client}->{server}");
    Ok(String::from_utf8_lossy(&listed.stdout).lines().any(|line| line == wanted))
}
