//! The owners of tasks and contexts, and the spent single-use tokens. Retention leaves them alone.

use super::{Store, in_fixed_sizes, placeholders};
use crate::line::now_us;
use a2a_defend::chain::Record;
use a2a_defend::checks::ownership::{self, Answer, Key, Question, Spend};
use anyhow::{Context, Result};
use sqlx::{AnyConnection, AssertSqlSafe, query, query_as};
use std::collections::HashMap;

/// An agent, one of its tasks or contexts, and the owner.
type Row<'a> = (&'a str, Key, Key);

fn created(records: &[Record]) -> Vec<Row<'_>> {
    let rows = records.iter().flat_map(|record| {
        ownership::created(&record.entry).map(|(item, owner)| (&*record.entry.agent, item, owner))
    });
    rows.collect()
}

/// Stores what the records create. The first owner stays, and is returned as by [`disputed`].
pub(super) async fn learn(
    connection: &mut AnyConnection,
    records: &[Record],
) -> Result<Vec<(Key, Key)>> {
    match insert(connection, &created(records)).await? {
        true => Ok(Vec::new()),
        false => disputed(connection, records).await,
    }
}

/// What the records give to a caller although another has it: pairs of item and owner.
pub(super) async fn disputed(
    connection: &mut AnyConnection,
    records: &[Record],
) -> Result<Vec<(Key, Key)>> {
    let (mut rows, mut disputed) = (created(records), Vec::new());
    rows.sort_unstable();
    for rows in rows.chunk_by(|a, b| a.0 == b.0) {
        let owners = select(connection, rows[0].0, rows.iter().map(|row| row.1).collect()).await?;
        disputed.extend(rows.iter().filter_map(|&(_, item, claimant)| {
            owners.get(&item).filter(|&&owner| owner != claimant).map(|&owner| (item, owner))
        }));
    }
    disputed.dedup();
    Ok(disputed)
}

/// Returns whether every row was new.
async fn insert(connection: &mut AnyConnection, rows: &[Row<'_>]) -> Result<bool> {
    let mut inserted = 0;
    for rows in in_fixed_sizes(rows) {
        let values = placeholders(rows.len(), 3);
        let insert = query(AssertSqlSafe(format!(
            "INSERT INTO owners VALUES {values} ON CONFLICT DO NOTHING"
        )));
        let insert = rows.iter().fold(insert, |insert, (agent, item, owner)| {
            insert.bind(*agent).bind(item.0.to_vec()).bind(owner.0.to_vec())
        });
        inserted += insert.execute(&mut *connection).await?.rows_affected();
    }
    Ok(inserted == rows.len() as u64)
}

async fn select(
    connection: &mut AnyConnection,
    agent: &str,
    items: Vec<Key>,
) -> Result<HashMap<Key, Key>> {
    let mut owners = HashMap::new();
    for items in in_fixed_sizes(&items) {
        let (list, last) = (placeholders(1, items.len()), items.len() + 1);
        let select =
            format!("SELECT item, owner FROM owners WHERE item IN {list} AND agent = ${last}");
        let select = items
            .iter()
            .fold(query_as(AssertSqlSafe(select)), |select, item| select.bind(item.0.to_vec()));
        let rows: Vec<(Vec<u8>, Vec<u8>)> = select.bind(agent).fetch_all(&mut *connection).await?;
        let key = |bytes: Vec<u8>| bytes.try_into().ok().map(Key).context("an owner is damaged");
        for (item, owner) in rows {
            owners.insert(key(item)?, key(owner)?);
        }
    }
    Ok(owners)
}

async fn look_up(connection: &mut AnyConnection, question: &Question) -> Result<Answer> {
    let owners = select(connection, &question.agent, question.items().collect()).await?;
    Ok(question.answer(|item| owners.get(&item).copied()))
}

/// Returns whether the token was fresh.
async fn spend(connection: &mut AnyConnection, token: Spend) -> Result<bool> {
    let (now, forget_at) =
        ((now_us() / 1_000_000) as i64, i64::try_from(token.forget_at).unwrap_or(i64::MAX));
    let inserted = query("INSERT INTO spent_tokens VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(token.key.0.to_vec())
        .bind(forget_at)
        .execute(&mut *connection)
        .await?;
    query("DELETE FROM spent_tokens WHERE forget_at < $1").bind(now).execute(connection).await?;
    // By a proxy's slow clock, a token that we have forgotten could still be current.
    Ok(inserted.rows_affected() == 1 && forget_at >= now)
}

impl Store {
    /// The owners as they stand.
    pub(crate) async fn owners(&self, question: &Question) -> Result<Answer> {
        look_up(&mut *self.pool.acquire().await?, question).await
    }

    /// Claims the context and spends the token: both, or neither if a rival was first at one.
    pub(crate) async fn claim_and_spend(
        &self,
        question: &Question,
        mut answer: Answer,
    ) -> Result<Answer> {
        let mut transaction = self.pool.begin().await?;
        if let Some(context) = question.claim(&answer) {
            insert(&mut transaction, &[(&question.agent, context, question.caller)]).await?;
            answer.context = look_up(&mut transaction, question).await?.context;
        }
        if let Some(token) = question.token.filter(|_| question.goes_on(&answer)) {
            answer.token_was_spent = !spend(&mut transaction, token).await?;
        }
        if answer.token_was_spent {
            // Otherwise the proxy would remember a claim that is rolled back.
            answer.context = None;
            transaction.rollback().await?;
        } else {
            transaction.commit().await?;
        }
        Ok(answer)
    }
}
