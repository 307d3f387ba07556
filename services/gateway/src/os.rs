//! What only Unix needs.

/// Root may manage the keys of a gateway that runs as another user, who must still be able to read them.
pub fn give_to_owner_of(folder: &std::path::Path, file: &std::fs::File) -> std::io::Result<()> {
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        use std::os::unix::fs::{MetadataExt, fchown};
        return folder.metadata().and_then(|owner| fchown(file, Some(owner.uid()), Some(owner.gid())));
    }
    let _ = (folder, file);
    Ok(())
}

/// The usual soft limit of 1,024 descriptors is too few for as many connections.
pub fn allow_many_connections() {
    #[cfg(unix)]
    {
        let mut limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        limit.current = limit.current.max(Some(limit.maximum.unwrap_or(10_240).min(65_536)));
        let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, limit);
    }
}
