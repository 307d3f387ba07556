//! A server's OAuth tokens on disk. `docs/formats.md` describes the file.

use parking_lot::{Mutex, MutexGuard};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};

const VERSION: u64 = 1;

/// All that a later run needs to refresh the tokens without discovery.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    version: u64,
    pub metadata: AuthorizationMetadata,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub redirect_uri: String,
    pub credentials: Option<StoredCredentials>,
}

impl Record {
    pub fn new(metadata: AuthorizationMetadata, id: String, secret: Option<String>, redirect_uri: String) -> Self {
        Self { version: VERSION, metadata, client_id: id, client_secret: secret, redirect_uri, credentials: None }
    }
}

/// The file is named by a hash of the URL, which may itself hold a key.
pub(super) fn path(folder: &Path, url: &url::Url) -> PathBuf {
    let hash = blake3::hash(url.as_str().as_bytes()).to_hex();
    folder.join(format!("{}.json", &hash[..32]))
}

fn create_private_dir(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn read(path: &Path) -> Result<Option<Record>, String> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
    };
    let value: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if value["version"].as_u64().is_some_and(|version| version > VERSION) {
        return Err(format!("{} was written by a newer version; upgrade, or delete it", path.display()));
    }
    // A damaged file costs only another sign-in.
    Ok(serde_json::from_value(value).ok())
}

#[derive(Clone)]
pub(super) struct TokenStore {
    path: Option<PathBuf>,
    record: Arc<Mutex<Record>>,
    /// Until its first save, a new sign-in must not see the file that it is about to replace.
    written: Arc<std::sync::atomic::AtomicBool>,
}

fn store_error(error: impl std::fmt::Display) -> AuthError {
    AuthError::InternalError(format!("cannot keep the tokens: {error}"))
}

impl TokenStore {
    pub fn new(path: Option<PathBuf>, record: Record) -> Self {
        let written = Arc::new(record.credentials.is_some().into());
        Self { path, record: Arc::new(Mutex::new(record)), written }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock()
    }

    fn set(&self, credentials: Option<StoredCredentials>) -> io::Result<()> {
        let mut record = self.record();
        record.credentials = credentials;
        let Some((path, folder)) = self.path.as_ref().and_then(|path| Some((path, path.parent()?))) else {
            return Ok(());
        };
        create_private_dir(folder)?;
        // A temporary file is readable by its owner alone.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec_pretty(&*record)?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        self.written.store(true, std::sync::atomic::Ordering::SeqCst);
        Ok(())
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let mut record = self.record();
        // Another process may have refreshed the tokens, which can void ours.
        if let Some(path) = self.path.as_ref().filter(|_| self.written.load(std::sync::atomic::Ordering::SeqCst))
            && let Some(stored) = read(path).map_err(store_error)?.filter(|stored| stored.client_id == record.client_id)
        {
            record.credentials = stored.credentials;
        }
        Ok(record.credentials.clone())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.set(Some(credentials)).map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.set(None).map_err(store_error)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let Some(path) = &self.path else { return Ok(None) };
        let lock = std::fs::File::create(path.with_extension("lock")).map_err(store_error)?;
        // A holder that hangs delays a refresh by 30 seconds at most.
        for _ in 0..300 {
            if !matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}
