//! Watching one run: its time, memory, processes and output.

use std::io::{BufRead, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use plumbing::ends::Ends;
use sandbox::{Launch, Policy, Sandbox, Scratch};
use serde::{Deserialize, Serialize};

use crate::os;
use crate::settings::Confinement;

const STREAM_BYTES: usize = 40_000;
const POLL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub confinement: Confinement,
    pub code: String,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub stdout: String,
    pub stderr: String,
    /// Negative for a signal, or under bubblewrap 128 more than one that the supervisor did not send.
    pub exit_status: i32,
    /// The limit that ended the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

fn capture(mut stream: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, text) = mpsc::channel();
    std::thread::spawn(move || {
        let mut ends = Ends::new(STREAM_BYTES);
        let _ = std::io::copy(&mut stream, &mut ends);
        sender.send(ends.to_string())
    });
    text
}

fn start(confinement: &Confinement, scratch: &Scratch) -> Result<Child> {
    let Confinement { folder, readable, network, sandbox, .. } = confinement.clone();
    // Numerical libraries would start a thread for each core, and a large machine has more than the limit.
    let fixed = [
        ("PATH", "/usr/local/bin:/usr/bin:/bin"),
        ("LANG", "C.UTF-8"),
        ("OMP_NUM_THREADS", "4"),
        ("OPENBLAS_NUM_THREADS", "4"),
    ];
    let mut variables: Vec<_> = fixed.iter().map(|(name, value)| (name.into(), value.into())).collect();
    variables.push(("HOME".into(), folder.clone().into()));
    variables.extend(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT".into(), root)));
    let words = os::python(confinement);
    let spawn = |mut command: Command| {
        os::lead_group(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    if let Some(sandbox) = sandbox {
        let policy = Policy { folder, readable, network, is_metered: true, ..Policy::default() };
        return Ok(sandbox.spawn(&policy, scratch, Launch { words, variables }, spawn)?);
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(folder).env_clear().envs(variables).env("TMPDIR", scratch.path());
    Ok(spawn(command)?)
}

fn supervise() -> Result<Report> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let Order { confinement, code, seconds } = serde_json::from_str(&line)?;
    let orphaned = std::thread::spawn(|| std::io::stdin().read(&mut [0]));

    let scratch = Scratch::new().context("cannot make a temporary folder")?;
    os::adopt_orphans();
    let mut child = start(&confinement, &scratch)?;
    // Two of bubblewrap's own stay with it.
    let helpers = if matches!(confinement.sandbox, Some(Sandbox::Bubblewrap { .. })) { 2 } else { 0 };
    let mut input = child.stdin.take().context("no pipe")?;
    std::thread::spawn(move || input.write_all(code.as_bytes()));
    let outputs = [capture(child.stdout.take().context("no pipe")?), capture(child.stderr.take().context("no pipe")?)];

    let started = Instant::now();
    let stopped = loop {
        let (tasks, bytes) = os::usage();
        if child.try_wait()?.is_some() {
            break None;
        } else if orphaned.is_finished() {
            break Some("the call was cancelled".to_owned());
        } else if started.elapsed().as_secs_f64() > seconds {
            break Some(format!("it passed its timeout of {seconds} s"));
        } else if tasks.saturating_sub(helpers) > confinement.processes {
            break Some(format!("it had more than {} processes and threads", confinement.processes));
        } else if bytes > confinement.memory_bytes {
            break Some(format!("it used more than {} MB of memory", confinement.memory_bytes >> 20));
        }
        std::thread::sleep(POLL);
    };
    let exit_status = os::end_group(&mut child)?;
    // Without the sandbox a process can leave the group and keep the pipes open.
    let [stdout, stderr] = outputs.map(|text| {
        text.recv_timeout(Duration::from_secs(2)).unwrap_or_else(|_| "[a process still holds this stream]".into())
    });
    Ok(Report { stdout, stderr, exit_status, stopped })
}

pub fn main() -> Result<()> {
    // Nobody reads the report of a cancelled call.
    let _ = serde_json::to_writer(std::io::stdout(), &supervise().map_err(|error| format!("{error:#}")));
    Ok(())
}
