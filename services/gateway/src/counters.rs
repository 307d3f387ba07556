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

type Shared = tokio::sync::Mutex<Option<MultiplexedConnection>>;

pub enum Counters {
    Sqlite(Database),
    Redis(Box<redis::Client>, Shared),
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
    async fn ask(&self, client: &redis::Client, shared: &Shared) -> redis::RedisResult<Grant> {
        let mut connection = match &mut *shared.lock().await {
            Some(connection) => connection.clone(),
            kept => kept.insert(client.get_multiplexed_async_connection().await?).clone(),
        };
        let (granted, used, milliseconds_left) = redis::cmd("EVAL")
            .arg(SCRIPT)
            .arg(1)
            .arg(format!("gateway:1:{}", self.name))
            .arg(&[self.least, self.most, self.limit, self.milliseconds])
            .query_async(&mut connection)
            .await?;
        Ok(Grant { granted, used, milliseconds_left })
    }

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
            Self::Sqlite(database) => Ok(database
                .write_when_free(|sql| {
                    let now = store::now();
                    let mut current =
                        sql.prepare_cached("SELECT used, ends FROM counters WHERE name = ? AND ends > ?")?;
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
                })
                .await?),
            Self::Redis(client, shared) => {
                let attempt = async || {
                    let outcome = tokio::time::timeout(REDIS_WAIT, claim.ask(client, shared)).await;
                    if let (false, Ok(mut kept)) = (matches!(outcome, Ok(Ok(_))), shared.try_lock()) {
                        *kept = None;
                    }
                    outcome.context("Redis did not answer")
                };
                match attempt().await? {
                    // Redis closes idle connections, which shows only when one is next used.
                    Err(error) if error.is_connection_dropped() || error.is_io_error() => attempt().await?,
                    outcome => outcome,
                }
                .context("Redis failed")
            }
        }
    }
}
