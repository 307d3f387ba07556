//! An account's folders and messages. Folders are opened with EXAMINE and read with PEEK, so nothing is marked as seen.

use anyhow::{Context, Result, ensure};
use async_imap::imap_proto::{AttributeValue, MailboxDatum, NameAttribute, Response, ResponseCode};
use serde_json::{Value, json};

use crate::accounts::Account;
use crate::imap::{self, Connection, Dropped};
use crate::{message, utf7};

const MAX_MESSAGE_BYTES: u32 = 100 << 20;
const MAX_REPLY_BYTES: usize = 90_000;

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Search {
    /// Part of the sender's name or address
    from: Option<String>,
    /// Part of the subject
    subject: Option<String>,
    /// Text anywhere in the message
    text: Option<String>,
    /// Sent on or after this day, as YYYY-MM-DD
    since: Option<String>,
    /// Sent before this day
    before: Option<String>,
    /// Only unread messages
    unread: Option<bool>,
}

pub struct Mailbox {
    pub account: Account,
    /// Taken out while it is in use, so that a cancelled call drops it with its half-read reply.
    idle: tokio::sync::Mutex<Option<Connection>>,
    /// The UIDVALIDITY under which each folder was last listed.
    listed: parking_lot::Mutex<std::collections::HashMap<String, u32>>,
}

#[derive(Default)]
struct Fetched {
    uid: u32,
    size: u32,
    seen: bool,
    bytes: Option<Vec<u8>>,
}

/// One command's worth of work. It may run twice, since it only reads.
enum Work<'a> {
    Folders,
    Page(&'a str, &'a Search, usize, usize),
    /// A folder, a uid, and the UIDVALIDITY that the uid is from.
    Source(&'a str, u32, Option<u32>),
}

impl Search {
    fn criteria(&self) -> Result<String> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        let mut criteria = if self.unread == Some(true) { "UNSEEN" } else { "ALL" }.to_owned();
        for (key, term) in [("FROM", &self.from), ("SUBJECT", &self.subject), ("TEXT", &self.text)] {
            criteria
                .extend(given(term).map(|term| imap::string(&term).map(|term| format!(" {key} {term}"))).transpose()?);
        }
        for (key, day) in [("SENTSINCE", &self.since), ("SENTBEFORE", &self.before)] {
            let day = given(day)
                .map(|day| day.parse::<chrono::NaiveDate>())
                .transpose()
                .context("a day is written as YYYY-MM-DD")?;
            criteria.extend(day.map(|day| format!(" {key} {}", day.format("%d-%b-%Y"))));
        }
        Ok(if criteria.is_ascii() { criteria } else { format!("CHARSET UTF-8 {criteria}") })
    }
}

/// INBOX is the one name whose case does not count.
fn canonical(folder: &str) -> String {
    if folder.eq_ignore_ascii_case("INBOX") { "INBOX" } else { folder }.to_owned()
}

/// Opens a folder, and returns its UIDVALIDITY.
async fn examine(connection: &mut Connection, folder: &str) -> Result<Option<u32>> {
    let mut validity = None;
    let note = |response: &Response| {
        if let Response::Data { outcome, .. } = response
            && let Some(ResponseCode::UidValidity(number)) = outcome.code
        {
            validity = Some(number);
        }
    };
    connection.run(&format!("EXAMINE {}", imap::string(&utf7::encode(folder))?), note).await?;
    Ok(validity)
}

async fn fetch(connection: &mut Connection, uids: &[u32], items: &str) -> Result<Vec<Fetched>> {
    let mut all = Vec::new();
    let set = uids.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let visit = |response: &Response| {
        let (Response::Fetch(_, attributes), mut one) = (response, Fetched::default()) else { return };
        for attribute in attributes {
            match attribute {
                AttributeValue::Uid(uid) => one.uid = *uid,
                AttributeValue::Rfc822Size(size) => one.size = *size,
                AttributeValue::Flags(flags) => one.seen = flags.iter().any(|flag| flag.eq_ignore_ascii_case("\\Seen")),
                AttributeValue::BodySection { data, .. } => {
                    one.bytes = Some(data.as_deref().unwrap_or_default().to_vec())
                }
                _ => {}
            }
        }
        // The server may also report other messages' flags unasked.
        all.extend((uids.contains(&one.uid) && one.bytes.is_some()).then_some(one));
    };
    if !uids.is_empty() {
        connection.run(&format!("UID FETCH {set} (UID FLAGS RFC822.SIZE {items})"), visit).await?;
    }
    Ok(all)
}

/// As many of `rows` as fit in a reply.
fn fitting(rows: impl Iterator<Item = Value>) -> Vec<Value> {
    rows.scan(0, |used, row| {
        *used += row.to_string().len();
        (*used <= MAX_REPLY_BYTES).then_some(row)
    })
    .collect()
}

async fn folders(connection: &mut Connection) -> Result<Value> {
    let mut all = Vec::new();
    let visit = |response: &Response| {
        let Response::MailboxData(MailboxDatum::List(folder)) = response else { return };
        let flag = |flag: &NameAttribute| {
            if let NameAttribute::Extension(name) = flag { name.to_string() } else { format!("\\{flag:?}") }
        };
        let name = utf7::decode(&folder.name.replace("\\\\", "\0").replace("\\\"", "\"").replace('\0', "\\"));
        all.push(json!({"name": name, "flags": folder.name_attributes.iter().map(flag).collect::<Value>()}));
    };
    connection.run("LIST \"\" \"*\"", visit).await?;
    Ok(json!({"total": all.len(), "folders": fitting(all.into_iter())}))
}

async fn page(connection: &mut Connection, search: &Search, offset: usize, limit: usize) -> Result<Value> {
    let mut uids = Vec::<u32>::new();
    let visit = |response: &Response| {
        uids.extend(if let Response::MailboxData(MailboxDatum::Search(found)) = response { &found[..] } else { &[] })
    };
    connection.run(&format!("UID SEARCH {}", search.criteria()?), visit).await?;
    uids.sort_unstable_by(|a, b| b.cmp(a));
    let wanted: Vec<_> = uids.iter().copied().skip(offset).take(limit).collect();
    let mut fetched =
        fetch(connection, &wanted, "BODY.PEEK[HEADER.FIELDS (FROM TO SUBJECT DATE CONTENT-TYPE)]").await?;
    fetched.sort_by_key(|one| std::cmp::Reverse(one.uid));
    let messages = fitting(
        fetched
            .iter()
            .map(|one| message::summary(one.uid, one.seen, one.size, one.bytes.as_deref().unwrap_or_default())),
    );
    let next = offset.saturating_add(if messages.len() < fetched.len() { messages.len() } else { wanted.len() });
    Ok(json!({"total": uids.len(), "messages": messages, "next_offset": (next < uids.len()).then_some(next)}))
}

impl Work<'_> {
    async fn run(&self, connection: &mut Connection) -> Result<(Value, Vec<u8>)> {
        match *self {
            Self::Folders => Ok((folders(connection).await?, Vec::new())),
            Self::Page(folder, search, offset, limit) => {
                let validity = examine(connection, folder).await?;
                let mut page = page(connection, search, offset, limit).await?;
                page["uid_validity"] = json!(validity);
                Ok((page, Vec::new()))
            }
            Self::Source(folder, uid, expected) => {
                let validity = examine(connection, folder).await?;
                ensure!(
                    expected.zip(validity).is_none_or(|(expected, validity)| expected == validity),
                    "the server has numbered {folder} afresh, so that uid may be another message's. Call list_messages again"
                );
                let one = fetch(connection, &[uid], &format!("BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>")).await?.pop();
                let one = one.with_context(|| format!("{folder} has no message with the uid {uid}"))?;
                ensure!(one.size <= MAX_MESSAGE_BYTES, "the message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
                Ok((Value::Null, one.bytes.unwrap_or_default()))
            }
        }
    }
}

impl Mailbox {
    pub fn new(account: Account) -> Self {
        Self { account, idle: None.into(), listed: Default::default() }
    }

    async fn run(&self, work: Work<'_>) -> Result<(Value, Vec<u8>)> {
        let mut idle = self.idle.lock().await;
        loop {
            let was_idle = idle.is_some();
            let mut connection =
                if let Some(connection) = idle.take() { connection } else { Connection::open(&self.account).await? };
            let outcome = work.run(&mut connection).await;
            let dropped = outcome.as_ref().is_err_and(|error| error.is::<Dropped>());
            *idle = (!dropped).then_some(connection);
            if !(dropped && was_idle) {
                return outcome;
            }
        }
    }

    pub async fn folders(&self) -> Result<Value> {
        Ok(self.run(Work::Folders).await?.0)
    }

    pub async fn page(&self, folder: &str, search: &Search, offset: usize, limit: usize) -> Result<Value> {
        let (page, _) = self.run(Work::Page(folder, search, offset, limit)).await?;
        if let Some(validity) = page["uid_validity"].as_u64() {
            self.listed.lock().insert(canonical(folder), validity as u32);
        }
        Ok(page)
    }

    pub async fn source(&self, folder: &str, uid: u32, validity: Option<u32>) -> Result<Vec<u8>> {
        let validity =
            validity.filter(|validity| *validity > 0).or_else(|| self.listed.lock().get(&canonical(folder)).copied());
        Ok(self.run(Work::Source(folder, uid, validity)).await?.1)
    }
}
