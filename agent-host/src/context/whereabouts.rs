//! Telling the model where it is, for servers that do not: the time, the folder, and what each was started on.

use super::tags::inert;
use crate::agent::setup::RunContext;

const MAX_PATHS: usize = 4;

/// The paths that `server` was started on, and its origin if it is on another machine.
pub(crate) fn started_on(cx: &RunContext, server: &str) -> Vec<String> {
    let hub = &cx.setup.hub;
    let paths = hub.started_on(server).into_iter().filter(|path| !fs_server::is_secret_name(path)).take(MAX_PATHS);
    let origin = hub.remote_origin(server);
    paths.map(|path| path.to_string_lossy().into_owned()).chain(origin).collect()
}

/// The lines that stay the same from one request to the next.
pub(crate) fn places(cx: &RunContext, servers: &[&str]) -> String {
    let folder = cx.setup.folder.as_ref().map(|folder| folder.to_string_lossy());
    let mut lines = String::from_iter(folder.iter().map(|folder| format!("Working folder: {}\n", inert(folder))));
    for server in servers {
        let places = started_on(cx, server);
        let named: Vec<_> =
            places.iter().filter(|place| folder.as_deref() != Some(place)).map(|place| inert(place)).collect();
        lines.extend((!named.is_empty()).then(|| format!("{} works on {}\n", inert(server), named.join(", "))));
    }
    lines
}

pub(crate) fn time() -> String {
    let now = chrono::Local::now();
    let zone = iana_time_zone::get_timezone().unwrap_or_else(|_| now.format("UTC%:z").to_string());
    format!("Here it is {}, in the zone {zone}\n", now.format("%a %Y-%m-%d %H:%M"))
}
