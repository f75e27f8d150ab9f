//! The tables, and the migrations that lead to them.

use super::Store;
use crate::Signer;
use crate::tree::Frontier;
use anyhow::{Context, Result, ensure};
use sqlx::{AnyPool, AssertSqlSafe, Executor, query, query_scalar};

/// The version of the tables.
const FORMAT: i64 = 2;

/// Entry N leads from format N to N + 1. Released entries never change.
const MIGRATIONS: [&str; FORMAT as usize] = ["
    CREATE TABLE state (frontier TEXT NOT NULL, pruned TEXT NOT NULL, checkpoint TEXT NOT NULL);
    CREATE TABLE lines (position {key} PRIMARY KEY, line TEXT NOT NULL);
    CREATE TABLE checkpoints (size {key} PRIMARY KEY, note TEXT NOT NULL);
    CREATE TABLE epochs (epoch TEXT PRIMARY KEY, writer TEXT NOT NULL, sequence BIGINT NOT NULL, hash TEXT NOT NULL, last_fork TEXT NOT NULL);
    CREATE TABLE segments (segment {key} PRIMARY KEY, root TEXT NOT NULL, first_us BIGINT NOT NULL, last_us BIGINT NOT NULL);
    CREATE TABLE segment_keys (bucket BIGINT NOT NULL, segment BIGINT NOT NULL, entries {bytes} NOT NULL, PRIMARY KEY (bucket, segment));
", "
    CREATE TABLE owners (agent TEXT NOT NULL, item {bytes} NOT NULL, owner {bytes} NOT NULL, PRIMARY KEY (item, agent)) {clustered};
    CREATE TABLE spent_tokens (token {bytes} NOT NULL PRIMARY KEY, forget_at BIGINT NOT NULL) {clustered};
    CREATE INDEX spent_tokens_by_time ON spent_tokens (forget_at);
    CREATE TABLE roll_calls (agent TEXT PRIMARY KEY, asked BIGINT NOT NULL);
    CREATE TABLE proxies (agent TEXT NOT NULL, epoch TEXT NOT NULL, answered BIGINT NOT NULL, seen_us BIGINT NOT NULL, PRIMARY KEY (agent, epoch));
"];

pub(super) async fn check(pool: &AnyPool) -> Result<()> {
    let format: i64 = query_scalar("SELECT version FROM format")
        .fetch_one(pool)
        .await
        .context("this is not a ledger")?;
    // The tables that hold the log are the same in all of them.
    ensure!((1..=FORMAT).contains(&format), "the ledger has format {format}, from a later release");
    Ok(())
}

pub(super) async fn migrate(store: &Store, signer: &Signer) -> Result<()> {
    // Replicas may start together, so the first thing is a lock.
    let (begin, key, bytes, clustered) = match store.is_postgres {
        true => ("BEGIN; SELECT pg_advisory_xact_lock(6120986)", "BIGINT", "BYTEA", ""),
        false => ("BEGIN IMMEDIATE", "INTEGER", "BLOB", "WITHOUT ROWID"),
    };
    let mut transaction = store.pool.begin_with(begin).await?;
    transaction.execute("CREATE TABLE IF NOT EXISTS format (version BIGINT NOT NULL)").await?;
    let format: i64 = query_scalar("SELECT version FROM format")
        .fetch_optional(&mut *transaction)
        .await?
        .unwrap_or(0);
    let pending = MIGRATIONS
        .get(format as usize..)
        .with_context(|| format!("the ledger has format {format}, from a later release"))?;
    for migration in pending {
        transaction
            .execute(AssertSqlSafe(
                migration
                    .replace("{key}", key)
                    .replace("{bytes}", bytes)
                    .replace("{clustered}", clustered),
            ))
            .await?;
    }
    if format == 0 {
        let empty = Frontier::default();
        let checkpoint = signer.sign(empty.checkpoint())?;
        query("INSERT INTO state VALUES ($1, $1, $2)")
            .bind(serde_json::to_string(&empty)?)
            .bind(checkpoint)
            .execute(&mut *transaction)
            .await?;
    }
    if !pending.is_empty() {
        transaction
            .execute(AssertSqlSafe(format!(
                "DELETE FROM format; INSERT INTO format VALUES ({FORMAT})"
            )))
            .await?;
    }
    Ok(transaction.commit().await?)
}
