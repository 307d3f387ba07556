//! Finding the real interpreter behind a shim or a virtual environment, and the folders that it needs.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::settings::{Cli, Confinement};

const PROBE: &str = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, *sys.path]))";

pub async fn find(cli: &Cli, folder: &Path, sandbox: Option<sandbox::Sandbox>) -> Result<Confinement> {
    let named = cli.python();
    let failed = || format!("cannot run {}. Install Python 3, or give --python", named.display());
    // Isolated, because this run is outside the sandbox and must import nothing that earlier code wrote.
    let probe =
        tokio::process::Command::new(&named).args(["-I", "-c", PROBE]).stdin(Stdio::null()).kill_on_drop(true).output();
    let output =
        tokio::time::timeout(Duration::from_secs(30), probe).await.with_context(failed)?.with_context(failed)?;
    let mut readable: Vec<PathBuf> = serde_json::from_slice(&output.stdout).with_context(failed)?;
    let python = readable.first().with_context(failed)?.clone();
    ensure!(
        cli.no_sandbox || !python.starts_with(folder),
        "{} is inside the work folder, where code could replace it. Give another --python or --dir",
        python.display()
    );
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    // A prefix such as ~/.local holds much besides Python, so only its programs and libraries count.
    let is_shared =
        |path: &Path| path.canonicalize().is_ok_and(|real| home.starts_with(&real) || real == home.join(".local"));
    let parts = |path: PathBuf| if is_shared(&path) { vec![path.join("bin"), path.join("lib")] } else { vec![path] };
    readable = readable.into_iter().flat_map(parts).collect();
    let network = cli.allow_network;
    let memory_bytes = cli.memory_mb.unwrap_or(2048).saturating_mul(1 << 20);
    Ok(Confinement {
        python,
        readable,
        folder: folder.to_owned(),
        sandbox,
        network,
        memory_bytes,
        processes: cli.processes.unwrap_or(128),
    })
}
