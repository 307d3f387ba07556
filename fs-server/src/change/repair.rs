//! What a start does about the changes that were cut short.

use std::time::Duration;

use super::{observed, settle};
use crate::confinement::Confinement;
use crate::error::Result;
use crate::journal::Journal;

/// Settles what a killed server or host left unfinished in these folders, and drops the changes that have expired.
pub(crate) fn repair(confinement: &Confinement, journal: &Journal) -> Result<()> {
    // Only a stopped process holds the journal for long, and starting must not wait for that.
    const WAIT: Duration = Duration::from_secs(5);
    if journal.exists(WAIT)? {
        let mut claims = journal.abandoned(WAIT)?;
        claims.retain(|claim| settle::is_within(confinement, claim));
        settle::abandoned(confinement, journal, claims);
        observed::finish_runs(confinement, journal);
        journal.sweep_if_due(WAIT)?;
        observed::tidy(journal, journal.max_age)?;
    }
    Ok(())
}
