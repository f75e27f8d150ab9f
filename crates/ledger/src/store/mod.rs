//! Storage: one code path for SQLite and PostgreSQL, safe for several ledgers on one database.

mod append;
mod ingest;
mod owners;
mod proof;
mod proxies;
mod prune;
mod schema;
mod snapshot;
mod trace;

pub use ingest::{Batch, IngestError};
pub use proof::Proof;
pub use snapshot::Snapshot;

use crate::Signer;
use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

pub struct Store {
    pool: AnyPool,
    is_postgres: bool,
    /// The largest size that this process has signed.
    signed_size: AtomicU64,
}

impl Store {
    /// Opens a store for reading. `database` is a PostgreSQL URL or the path of an SQLite file.
    pub async fn open(database: &str) -> Result<Self> {
        let store = Self::connect(database, "ro").await?;
        schema::check(&store.pool).await?;
        Ok(store)
    }

    /// Opens a store for writing, and creates or migrates it.
    pub async fn create(database: &str, signer: &Signer) -> Result<Self> {
        let store = Self::connect(database, "rwc").await?;
        schema::migrate(&store, signer).await.context("cannot set up the ledger's tables")?;
        // With the wrong key it is better not to start than to refuse every batch.
        store.begin_append(signer).await?;
        Ok(store)
    }

    async fn connect(database: &str, sqlite_mode: &'static str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (url, shown, is_postgres) = match database.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                (database.to_owned(), "the PostgreSQL database", true)
            }
            Some(_) => bail!("a ledger is a postgres:// URL or the path of an SQLite file"),
            None => {
                ensure!(
                    sqlite_mode != "ro" || std::path::Path::new(database).exists(),
                    "there is no ledger at {database}"
                );
                let path = std::path::absolute(database)?.to_string_lossy().into_owned();
                let escaped = utf8_percent_encode(&path, ESCAPED_IN_PATH);
                (format!("sqlite://{escaped}?mode={sqlite_mode}"), database, false)
            }
        };
        // An acknowledgement promises that the batch survives a power cut.
        let setup = match (is_postgres, sqlite_mode) {
            (true, _) => "SET synchronous_commit = on",
            (false, "ro") => "PRAGMA busy_timeout = 10000",
            (false, _) => {
                "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768"
            }
        };
        let options =
            AnyPoolOptions::new().max_connections(4).acquire_timeout(Duration::from_secs(10));
        let options = options.after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(setup).await.map(drop) })
        });
        let pool = options.connect(&url).await.map_err(|error| match error {
            // The pool retries these, and keeps no cause.
            sqlx::Error::PoolTimedOut if is_postgres => {
                anyhow!("the server refused the connection or did not answer")
            }
            error => error.into(),
        });
        let pool = pool.with_context(|| format!("cannot open {shown}"))?;
        Ok(Self { pool, is_postgres, signed_size: AtomicU64::new(0) })
    }

    /// Whether writers that do not queue would have to poll for the database's lock.
    pub(crate) fn has_one_writer(&self) -> bool {
        !self.is_postgres
    }

    /// Closes the connections, which lets SQLite fold its log into the one file.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Splits rows into a few fixed sizes, so that prepared statements are reused.
fn in_fixed_sizes<T>(mut rows: &[T]) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let size = [256, 16, 1].into_iter().find(|&size| size <= rows.len())?;
        rows.split_off(..size)
    })
}

/// `($1, $2), ($3, $4), …`, for an insert of several rows.
fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| {
        (1..=columns)
            .map(|column| format!("${}", row * columns + column))
            .collect::<Vec<_>>()
            .join(",")
    };
    (0..rows).map(|index| format!("({})", row(index))).collect::<Vec<_>>().join(",")
}
