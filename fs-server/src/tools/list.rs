//! Listing one folder or an archive.

use std::cmp::Reverse;
use std::path::Path;

use cap_std::fs::{Dir, Metadata};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::Nothing;
use crate::Cursor;
use crate::archive::{Archive, Member};
use crate::call::Call;
use crate::confinement::spelling::one_line;
use crate::confinement::{Intent, Place};
use crate::error::Result;
use crate::os::Kind;
use crate::reply::Reply;
use crate::walk::{Ignores, Item, Walk};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Entries {
    path: String,
    /// Entries to skip, when a cut reply says so
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WithSizes {
    path: String,
    sort_by: Option<Order>,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Order {
    Name,
    Size,
    Modified,
}

/// What a link leads to, if that may be seen.
pub(super) fn behind_link(call: &Call, path: &Path) -> Option<Place> {
    call.confinement.follow(path, Intent::Read).ok().filter(|place| place.meta.is_some())
}

pub(super) fn local_time(time: std::io::Result<cap_std::time::SystemTime>) -> String {
    let seconds = time.ok().and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
    let time = seconds.and_then(|span| chrono::DateTime::from_timestamp(span.as_secs().try_into().ok()?, 0));
    time.map_or("unknown".to_owned(), |time| time.with_timezone(&chrono::Local).to_rfc3339())
}

fn items(call: &Call, place: &Place) -> Result<(Dir, Vec<Item>)> {
    let dir = place.folder()?;
    let (mut items, _) =
        Walk::new(call.confinement, call.task, &place.path, &[], true)?.read(&dir, &place.path, &Ignores::default())?;
    items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    for item in items.iter_mut().filter(|item| item.kind == Kind::Link) {
        item.kind =
            behind_link(call, &place.path.join(&item.name)).and_then(|place| place.kind()).unwrap_or(Kind::Link);
    }
    Ok((dir, items))
}

fn marker(kind: Kind) -> &'static str {
    match kind {
        Kind::Folder => "[DIR]",
        Kind::Link => "[LINK]",
        Kind::File | Kind::Special => "[FILE]",
    }
}

fn page(call: &Call, rows: impl ExactSizeIterator<Item = String>, offset: usize) -> Reply {
    let total = rows.len();
    let mut used = 0;
    let fits = |row: &String| {
        used += row.len() + 1;
        used <= call.budget()
    };
    let shown: Vec<_> = rows.skip(offset).take_while(fits).collect();
    let next = offset.saturating_add(shown.len());
    let reply = Reply::new(shown.join("\n"));
    if total == 0 {
        reply.noting(["The directory is empty.".to_owned()])
    } else if offset >= total {
        reply.noting([format!("offset is past the end: there are {total} entries.")])
    } else if next < total {
        reply.cut(
            &format!("Cut after {next} of {total} entries. For the rest, call again with"),
            Cursor::Offset(next as u64),
        )
    } else {
        reply
    }
}

pub(super) fn names(call: &Call, place: &Place, offset: usize) -> Result<Reply> {
    let (_, items) = items(call, place)?;
    Ok(page(call, items.iter().map(|item| format!("{} {}", marker(item.kind), one_line(&item.name))), offset))
}

pub(super) fn entries(call: &Call, Entries { path, offset }: Entries) -> Result<Reply> {
    let (place, offset) = (call.confinement.resolve(&path, Intent::Read)?, offset.unwrap_or(0));
    let Some(archive) =
        (place.kind() == Some(Kind::File)).then(|| Archive::open(&place, false, call.task)).transpose()?.flatten()
    else {
        return names(call, &place, offset);
    };
    let row = |Member { name, kind, size, .. }: &Member| {
        format!(
            "{} {}{}",
            marker(*kind),
            one_line(name),
            if *kind == Kind::File { format!(" ({})", readable(*size)) } else { String::new() }
        )
    };
    Ok(page(call, archive.members.iter().map(row), offset)
        .noting(["This is an archive. To read its files, use extract_archive.".to_owned()]))
}

pub(super) fn readable(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(4) {
        0 => format!("{bytes} B"),
        power => format!("{:.2} {}", bytes as f64 / 1024f64.powi(power as i32), ["KB", "MB", "GB", "TB"][power - 1]),
    }
}

pub(super) fn with_sizes(call: &Call, WithSizes { path, sort_by, offset }: WithSizes) -> Result<Reply> {
    let place = call.confinement.resolve(&path, Intent::Read)?;
    if place.kind() == Some(Kind::File) {
        return entries(call, Entries { path, offset });
    }
    let (dir, items) = items(call, &place)?;
    let metadata = |item: &Item| {
        let meta = dir.symlink_metadata(&item.name).ok()?;
        if meta.is_symlink() { behind_link(call, &place.path.join(&item.name))?.meta } else { Some(meta) }
    };
    let size = |meta: &Option<Metadata>| meta.as_ref().filter(|meta| meta.is_file()).map(Metadata::len);
    let mut rows: Vec<_> = items.iter().map(|item| (item, metadata(item))).collect();
    rows.sort_by_cached_key(|(item, _)| item.name.to_string_lossy().to_lowercase());
    match sort_by {
        Some(Order::Size) => rows.sort_by_key(|(_, meta)| Reverse(size(meta))),
        Some(Order::Modified) => rows.sort_by_key(|(_, meta)| Reverse(meta.as_ref().and_then(crate::os::modified))),
        Some(Order::Name) | None => {}
    }
    let folders = items.iter().filter(|item| item.kind == Kind::Folder).count();
    let files = items.len() - folders;
    let total = readable(rows.iter().filter_map(|(_, meta)| size(meta)).sum());
    let row = |(item, meta): &(&Item, Option<Metadata>)| {
        let size = size(meta).map(readable);
        let end = match meta.as_ref().filter(|_| sort_by == Some(Order::Modified)) {
            Some(meta) => format!("{:>10}  {}", size.unwrap_or_default(), local_time(meta.modified())),
            None => size.map(|size| format!("{size:>10}")).unwrap_or_default(),
        };
        format!("{} {:<30} {end}", marker(item.kind), one_line(&item.name))
    };
    let mut reply = page(call, rows.iter().map(row), offset.unwrap_or(0));
    reply.text += &format!("\n\nTotal: {files} files, {folders} directories\nCombined size: {total}");
    Ok(reply)
}

pub(super) fn allowed(call: &Call, Nothing {}: Nothing) -> Result<Reply> {
    let roots = &call.confinement.roots;
    let paths = |read_only: bool| {
        roots.iter().filter(move |root| !read_only || !root.writable).map(|root| one_line(root.path.as_os_str()))
    };
    let text = format!("Allowed directories:\n{}", paths(false).collect::<Vec<_>>().join("\n"));
    Ok(Reply::new(text).noting(paths(true).map(|path| format!("Read-only: {path}"))))
}
