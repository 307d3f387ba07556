//! Counters that expire, in SQLite or in Redis. Taking from one is atomic, so parallel requests cannot overdraw it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use redis::aio::MultiplexedConnection;
use store::Database;
use store::rusqlite::OptionalExtension;

const MIGRATIONS: &[&str] =
    &["CREATE TABLE counters (name TEXT PRIMARY KEY, used INTEGER NOT NULL, ends INTEGER NOT NULL) WITHOUT ROWID"];
const REDIS_WAIT: Duration = Duration::from_secs(2);
/// The same rule as [`Claim::granted`].
const SCRIPT: &str = "
    local used = tonumber(redis.call('GET', KEYS[1]) or 0)
    local granted = math.min(tonumber(ARGV[2]), tonumber(ARGV[3]) - used)
    if granted < tonumber(ARGV[1]) then granted = 0 else redis.call('INCRBY', KEYS[1], granted) end
    if redis.call('PTTL', KEYS[1]) == -1 then redis.call('PEXPIRE', KEYS[1], ARGV[4]) end
    return {granted, used + granted, redis.call('PTTL', KEYS[1])}";
/// Above any real count, and still exact in Lua's numbers.
pub const UNLIMITED: i64 = 1 << 45;

pub enum Counters {
    Sqlite(Database),
    Redis(Box<redis::Client>, tokio::sync::Mutex<Option<MultiplexedConnection>>),
}

/// Takes as much as is left of `limit`, between `least` and `most`. A negative amount gives some back.
pub struct Claim<'a> {
    pub name: &'a str,
    pub least: i64,
    pub most: i64,
    pub limit: i64,
    /// How long a new counter lasts.
    pub milliseconds: i64,
}

pub struct Grant {
    /// 0 if not even the least was left.
    pub granted: i64,
    pub used: i64,
    pub milliseconds_left: i64,
}

impl Claim<'_> {
    fn granted(&self, used: i64) -> i64 {
        Some(self.most.min(self.limit - used)).filter(|granted| *granted >= self.least).unwrap_or(0)
    }
}

impl Counters {
    pub fn open(redis_url: Option<&str>, folder: &Path) -> Result<Self> {
        let Some(url) = redis_url else {
            let database = Database::open(&folder.join("counters.sqlite"), MIGRATIONS)?;
            database.connection().execute("DELETE FROM counters WHERE ends < ?", [store::now()])?;
            return Ok(Self::Sqlite(database));
        };
        let client = redis::Client::open(url).ok().context("--redis takes a URL such as redis://127.0.0.1:6379")?;
        Ok(Self::Redis(client.into(), None.into()))
    }

    pub async fn take(&self, claim: Claim<'_>) -> Result<Grant> {
        match self {
            Self::Sqlite(database) => Ok(database.write(|sql| {
                let now = store::now();
                let mut current = sql.prepare_cached("SELECT used, ends FROM counters WHERE name = ? AND ends > ?")?;
                let (used, ends): (i64, i64) = current
                    .query_row((claim.name, now), |row| row.try_into())
                    .optional()?
                    .unwrap_or((0, now + claim.milliseconds));
                let granted = claim.granted(used);
                if granted != 0 {
                    sql.prepare_cached("REPLACE INTO counters VALUES (?, ?, ?)")?.execute((
                        claim.name,
                        used + granted,
                        ends,
                    ))?;
                }
                Ok(Grant { granted, used: used + granted, milliseconds_left: ends - now })
            })?),
            Self::Redis(client, shared) => {
                let outcome = tokio::time::timeout(REDIS_WAIT, async {
                    let mut kept = shared.lock().await;
                    let mut connection = if let Some(connection) = &*kept {
                        connection.clone()
                    } else {
                        kept.insert(client.get_multiplexed_async_connection().await?).clone()
                    };
                    drop(kept);
                    let arguments = [claim.least, claim.most, claim.limit, claim.milliseconds];
                    redis::cmd("EVAL")
                        .arg(SCRIPT)
                        .arg(1)
                        .arg(format!("gateway:1:{}", claim.name))
                        .arg(&arguments)
                        .query_async(&mut connection)
                        .await
                });
                let outcome =
                    outcome.await.context("Redis did not answer").and_then(|outcome| outcome.context("Redis failed"));
                if let (Err(_), Ok(mut kept)) = (&outcome, shared.try_lock()) {
                    *kept = None;
                }
                outcome.map(|(granted, used, milliseconds_left)| Grant { granted, used, milliseconds_left })
            }
        }
    }
}
