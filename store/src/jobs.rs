//! Work that runs in the background, with a status, a log and a way to stop it.
//!
//! Several processes can share one store. Each holds a lock on a file of its own, so a job whose
//! owner's file is unlocked was interrupted.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Database, Error, Result, now, private_file};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, state TEXT NOT NULL, stop_requested INTEGER NOT NULL DEFAULT 0,
        started INTEGER NOT NULL, ended INTEGER, detail TEXT NOT NULL, error TEXT
    );
    CREATE TABLE job_log (line INTEGER PRIMARY KEY, job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, text TEXT NOT NULL);
    CREATE INDEX job_log_by_job ON job_log (job, line);
"];
const KEPT_JOBS: u32 = 1000;
const KEPT_LINES: u32 = 200;
const LINE_BYTES: usize = 400;
/// How long a stopped job may take to clean up before it is dropped.
const GRACE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);

/// A job as it is stored.
#[derive(Debug, Clone, Serialize)]
pub struct Record {
    /// An unguessable name.
    pub id: String,
    /// `running`, `done`, `failed`, `stopped` or `interrupted`.
    pub state: String,
    /// When it started, in RFC 3339.
    pub started: String,
    /// When it ended.
    pub ended: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
    /// What the job says about itself: a JSON object.
    #[serde(flatten)]
    pub detail: Value,
}

impl Record {
    /// Whether it has yet to end.
    pub fn is_running(&self) -> bool {
        self.state == "running"
    }
}

/// The jobs of one program.
#[derive(Clone)]
pub struct Jobs(Arc<Shared>);

struct Shared {
    database: Database,
    owner: String,
    owners: Option<(PathBuf, File)>,
    /// For each job of this process, the request to stop and the sign that it has ended.
    running: Mutex<HashMap<String, [CancellationToken; 2]>>,
    most_running: usize,
}

/// What running work holds.
#[derive(Clone)]
pub struct Job {
    /// Its id.
    pub id: String,
    /// Fires when the job is to stop.
    pub stop: CancellationToken,
    database: Database,
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Jobs {
    /// The store in `folder`, or one in memory. At most `most_running` jobs run at once.
    pub fn open(folder: Option<&Path>, most_running: usize) -> Result<Self> {
        let owner = new_id();
        let (database, owners) = match folder {
            None => (Database::in_memory(MIGRATIONS)?, None),
            Some(folder) => {
                let database = Database::open(&folder.join("jobs.sqlite"), MIGRATIONS)?;
                let path = folder.join("owners").join(&owner);
                // In a transaction, so that no other process sweeps the file away before it is locked.
                let lock = database.write(|_| {
                    let unheld = std::fs::read_dir(folder.join("owners"))
                        .into_iter()
                        .flatten()
                        .flatten()
                        .filter(|entry| !is_held(&entry.path()));
                    unheld.for_each(|entry| drop(std::fs::remove_file(entry.path())));
                    let lock = private_file(&path).and_then(|file| file.lock().map(|()| file));
                    lock.map_err(|error| Error::Open { path: path.clone(), reason: error.to_string() })
                })?;
                (database, Some((folder.join("owners"), lock)))
            }
        };
        Ok(Self(Arc::new(Shared { database, owner, owners, running: Mutex::default(), most_running })))
    }

    fn running(&self) -> parking_lot::MutexGuard<'_, HashMap<String, [CancellationToken; 2]>> {
        self.0.running.lock()
    }

    /// Starts `work` as a task, and returns the job's id.
    pub fn start<F>(&self, detail: Value, work: impl FnOnce(Job) -> F) -> Result<String>
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let job = Job { id: new_id(), stop: CancellationToken::new(), database: self.0.database.clone() };
        let mut running = self.running();
        let ended = CancellationToken::new();
        if running.len() >= self.0.most_running {
            return Err(Error::Refused(format!(
                "{} jobs are running, which is the most. Wait for one, or stop one",
                running.len()
            )));
        }
        self.0.database.write(|sql| {
            sql.execute(
                "DELETE FROM jobs WHERE state != 'running' AND rowid <= (SELECT max(rowid) FROM jobs) - ?",
                [KEPT_JOBS],
            )?;
            let insert = "INSERT INTO jobs (id, owner, state, started, detail) VALUES (?, ?, 'running', ?, ?)";
            Ok(sql.execute(insert, params![job.id, self.0.owner, now(), detail.to_string()])?)
        })?;
        running.insert(job.id.clone(), [job.stop.clone(), ended.clone()]);
        drop(running);
        let jobs = self.clone();
        let id = job.id.clone();
        let mut task = tokio::spawn(work(job.clone()));
        tokio::spawn(async move {
            let outcome =
                tokio::select! { outcome = &mut task => outcome, () = job.overstays() => { task.abort(); task.await } };
            let (state, error) = match outcome {
                Ok(Ok(())) => ("done", None),
                _ if job.stop.is_cancelled() => ("stopped", None),
                Ok(Err(error)) => ("failed", Some(error)),
                Err(error) => ("failed", Some(error.to_string())),
            };
            job.execute(
                "UPDATE jobs SET state = ?, error = ?, ended = ? WHERE id = ?",
                params![state, error, now(), job.id],
            );
            jobs.running().remove(&job.id);
            ended.cancel();
        });
        Ok(id)
    }

    fn select(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Record>> {
        let connection = self.0.database.connection();
        if let Some((folder, _)) = &self.0.owners {
            let mut others =
                connection.prepare_cached("SELECT DISTINCT owner FROM jobs WHERE state = 'running' AND owner != ?")?;
            for owner in
                others.query_map([&self.0.owner], |row| row.get::<_, String>(0))?.collect::<Result<Vec<_>, _>>()?
            {
                if !is_held(&folder.join(&owner)) {
                    connection.execute(
                        "UPDATE jobs SET state = 'interrupted' WHERE state = 'running' AND owner = ?",
                        [owner],
                    )?;
                }
            }
        }
        let time = |milliseconds| {
            chrono::DateTime::from_timestamp_millis(milliseconds)
                .unwrap_or_default()
                .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
        };
        let mut query = connection
            .prepare_cached(&format!("SELECT id, state, started, ended, error, detail FROM jobs {condition}"))?;
        let records = query.query_map(values, |row| {
            let detail = serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default();
            let started = time(row.get(2)?);
            let ended = row.get::<_, Option<i64>>(3)?.map(time);
            Ok(Record { id: row.get(0)?, state: row.get(1)?, started, ended, error: row.get(4)?, detail })
        })?;
        Ok(records.collect::<Result<_, _>>()?)
    }

    /// One job.
    pub fn get(&self, id: &str) -> Result<Record> {
        let unknown = || Error::Refused(format!("there is no job with the id {:?}", plumbing::text::clip(id, 80)));
        self.select("WHERE id = ?", [id])?.pop().ok_or_else(unknown)
    }

    /// The newest jobs first.
    pub fn list(&self, offset: u32, limit: u32) -> Result<Vec<Record>> {
        self.select("ORDER BY rowid DESC LIMIT ? OFFSET ?", [limit, offset])
    }

    /// The last lines of a job's log. `take` empties it.
    pub fn log(&self, id: &str, take: bool) -> Result<Vec<String>> {
        let connection = self.0.database.connection();
        let mut query = connection.prepare_cached("SELECT text FROM job_log WHERE job = ? ORDER BY line")?;
        let lines = query.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        if take {
            connection.execute("DELETE FROM job_log WHERE job = ?", [id])?;
        }
        Ok(lines)
    }

    /// The job once it has ended, or as it is after `longest`.
    pub async fn wait(&self, id: &str, longest: Duration) -> Result<Record> {
        let deadline = tokio::time::Instant::now() + longest;
        loop {
            let ended = self.running().get(id).map(|[_, ended]| ended.clone()).unwrap_or_default();
            let record = self.get(id)?;
            if !record.is_running() || tokio::time::Instant::now() >= deadline {
                return Ok(record);
            }
            let _ = tokio::time::timeout(POLL.min(longest), ended.cancelled()).await;
        }
    }

    /// Stops a job, in whichever process it runs, and waits for it to end.
    pub async fn stop(&self, id: &str) -> Result<Record> {
        self.0.database.connection().execute("UPDATE jobs SET stop_requested = 1 WHERE id = ?", [id])?;
        self.running().get(id).inspect(|[stop, _]| stop.cancel());
        self.wait(id, GRACE + 5 * POLL).await
    }
}

fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| file.try_lock_shared().is_err())
}

impl Job {
    /// A failure to note progress must not end the work, so it is only logged.
    fn execute(&self, statement: &str, values: impl rusqlite::Params) {
        if let Err(error) = self.database.connection().execute(statement, values) {
            tracing::warn!("cannot record job {}: {error}", self.id);
        }
    }

    /// Replaces what the job says about itself.
    pub fn set_detail(&self, detail: &Value) -> Result<()> {
        self.database
            .connection()
            .execute("UPDATE jobs SET detail = ? WHERE id = ?", [&detail.to_string(), &self.id])?;
        Ok(())
    }

    /// Adds a line to the log, which keeps its last 200.
    pub fn log(&self, line: &str) {
        self.execute(
            "INSERT INTO job_log (job, text) VALUES (?, ?)",
            [&self.id, plumbing::text::clip(line, LINE_BYTES)],
        );
        let trim = "DELETE FROM job_log WHERE job = ?1 AND line <= (SELECT line FROM job_log WHERE job = ?1 ORDER BY line DESC LIMIT 1 OFFSET ?2)";
        self.execute(trim, params![self.id, KEPT_LINES]);
    }

    /// Ends when the job has been asked to stop, from any process, and its grace has passed.
    async fn overstays(&self) {
        while tokio::time::timeout(POLL, self.stop.cancelled()).await.is_err() {
            let asked = self
                .database
                .connection()
                .query_row("SELECT stop_requested FROM jobs WHERE id = ?", [&self.id], |row| row.get(0))
                .optional();
            if asked == Ok(Some(true)) {
                self.stop.cancel();
            }
        }
        tokio::time::sleep(GRACE).await;
    }
}
