//! Process groups and resource limits.

use std::process::{Child, Command};

use anyhow::Result;

use crate::settings::Confinement;

/// On Linux this still works after the binary has been replaced by an upgrade.
pub fn this_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

#[cfg_attr(not(unix), allow(unused_variables))]
pub fn lead_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Makes the run's orphans this process's children, so that it can wait for them to end.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

pub fn check_sandbox() -> Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(sandbox::check()?);
    #[cfg(not(target_os = "linux"))]
    anyhow::bail!("the sandbox needs Linux")
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn spawn(mut command: Command, confinement: &Confinement) -> Result<Child> {
    #[cfg(target_os = "linux")]
    if confinement.sandboxed {
        return Ok(sandbox::start(vec![confinement.folder.clone()], || command.spawn())?);
    }
    Ok(command.spawn()?)
}

/// The threads and the resident bytes of a process group. Without /proc both are 0.
pub fn group_usage(group: u32) -> (u64, u64) {
    let fields = |folder: &std::path::Path| {
        let stat = String::from_utf8_lossy(&std::fs::read(folder.join("stat")).ok()?).into_owned();
        Some(stat.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().unwrap_or(0)).collect::<Vec<u64>>())
    };
    let usage = |entry: std::fs::DirEntry| {
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        let own = fields(&entry.path()).filter(|fields| fields.get(2) == Some(&group.into()))?;
        // Once a process's first thread has ended, only its other threads show its memory.
        let of_threads = || {
            entry
                .path()
                .join("task")
                .read_dir()
                .ok()?
                .flatten()
                .find_map(|task| fields(&task.path())?.get(21).copied().filter(|pages| *pages > 0))
        };
        Some((*own.get(17)?, own.get(21).copied().filter(|pages| *pages > 0).or_else(of_threads).unwrap_or(0)))
    };
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(usage);
    #[cfg(target_os = "linux")]
    let page = rustix::param::page_size() as u64;
    #[cfg(not(target_os = "linux"))]
    let page = 0;
    all.fold((0, 0), |(tasks, bytes), (threads, pages)| (tasks + threads, bytes + pages * page))
}

/// Kills the group that `child` leads, and returns the child's exit status.
#[cfg(unix)]
pub fn end_group(child: &mut Child) -> Result<i32> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};
    let group = Pid::from_child(child);
    let _ = kill_process_group(group, Signal::KILL);
    let status = child.wait()?;
    while waitpgid(group, WaitOptions::empty()).is_ok() {}
    Ok(status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1))
}

#[cfg(not(unix))]
pub fn end_group(child: &mut Child) -> Result<i32> {
    let _ = child.kill();
    Ok(child.wait()?.code().unwrap_or(-1))
}

/// Runs the program that comes on stdin.
fn python(confinement: &Confinement) -> Command {
    let mut python = Command::new(&confinement.python);
    python.args(["-u", "-B", "-s", "-X", "utf8", "-"]);
    python
}

/// Python, or on Linux this program, which confines itself and then becomes Python.
pub fn command(confinement: &Confinement) -> Result<Command> {
    if !cfg!(target_os = "linux") {
        return Ok(python(confinement));
    }
    let mut command = Command::new(this_program()?);
    command.args([crate::settings::CONFINE, &serde_json::to_string(confinement)?]);
    Ok(command)
}

#[cfg(target_os = "linux")]
pub fn become_python(confinement: &Confinement) -> Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const MAX_FILE_BYTES: u64 = 1 << 30;
    // The supervisor watches the sum; this makes one large allocation a MemoryError.
    for (resource, most) in
        [(Resource::Data, confinement.memory_bytes), (Resource::Fsize, MAX_FILE_BYTES), (Resource::Core, 0)]
    {
        let most = getrlimit(resource).maximum.unwrap_or(most).min(most);
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    if confinement.sandboxed {
        let Confinement { readable, folder, network, .. } = confinement.clone();
        sandbox::Policy { readable, writable: vec![folder], network, is_metered: true }.prepare()?.enter()?;
    }
    Err(std::os::unix::process::CommandExt::exec(&mut python(confinement)).into())
}
