//! Which proxies are running, and whether they have shipped what they had at a roll call. It is in
//! the database, because a proxy may ship to one ledger while another waits for it.

use super::Store;
use crate::line::{epoch_name, now_us};
use a2a_defend::chain::Presence;
use a2a_defend::checks::ownership::Question;
use anyhow::Result;
use sqlx::{query, query_as};

/// How often a proxy's sign of life is stored.
const REFRESH_US: i64 = 2_000_000;
/// A proxy that has been silent for this long is not waited for.
const SILENCE_US: i64 = 6_000_000;
const FORGOTTEN_US: i64 = 3_600_000_000;

/// The epoch of each proxy that was called, with the number that it has to answer.
pub(crate) struct RollCall(Vec<(String, i64)>);

impl Store {
    /// Notes that a proxy has called, once its batch is stored. Returns its latest roll call.
    pub(crate) async fn note_presence(&self, proxy: &Presence) -> Result<u64> {
        let (epoch, now) = (epoch_name(proxy.epoch), now_us() as i64);
        let known: Option<(i64, i64, i64)> = query_as(
            "SELECT asked, answered, seen_us FROM proxies WHERE agent = $1 AND epoch = $2",
        )
        .bind(&proxy.agent)
        .bind(&epoch)
        .fetch_optional(&self.pool)
        .await?;
        let (asked, answered, seen_us) = known.unwrap_or_default();
        // An answer to a call that we never made, as after a restore, must not count for later ones.
        let answers = i64::try_from(proxy.answers).ok().filter(|&answers| answers <= asked);
        let answers = answers.unwrap_or(0).max(answered);
        if known.is_none() {
            query("DELETE FROM proxies WHERE seen_us < $1")
                .bind(now - FORGOTTEN_US)
                .execute(&self.pool)
                .await?;
        }
        if answers > answered || (now - seen_us).abs() > REFRESH_US {
            query("INSERT INTO proxies VALUES ($1, $2, 0, $3, $4) ON CONFLICT (agent, epoch) DO UPDATE SET answered = $3, seen_us = $4")
                .bind(&proxy.agent)
                .bind(epoch)
                .bind(answers)
                .bind(now)
                .execute(&self.pool)
                .await?;
        }
        Ok(asked as u64)
    }

    /// A proxy has closed its epoch, and has nothing left to ship.
    pub(crate) async fn note_departure(&self, proxy: &Presence) -> Result<()> {
        let delete = query("DELETE FROM proxies WHERE agent = $1 AND epoch = $2");
        delete.bind(&proxy.agent).bind(epoch_name(proxy.epoch)).execute(&self.pool).await?;
        Ok(())
    }

    /// Runs `statement` on the agent's other running proxies.
    async fn others(
        &self,
        statement: &'static str,
        question: &Question,
    ) -> Result<Vec<(String, i64)>> {
        let others = query_as(statement).bind(&question.agent).bind(epoch_name(question.epoch));
        Ok(others.bind(now_us() as i64 - SILENCE_US).fetch_all(&self.pool).await?)
    }

    async fn answers(&self, question: &Question) -> Result<Vec<(String, i64)>> {
        self.others(
            "SELECT epoch, answered FROM proxies WHERE agent = $1 AND epoch <> $2 AND seen_us > $3",
            question,
        )
        .await
    }

    pub(crate) async fn has_other_proxies(&self, question: &Question) -> Result<bool> {
        Ok(!self.answers(question).await?.is_empty())
    }

    pub(crate) async fn call_roll(&self, question: &Question) -> Result<RollCall> {
        let update = "UPDATE proxies SET asked = asked + 1 WHERE agent = $1 AND epoch <> $2 AND seen_us > $3 RETURNING epoch, asked";
        self.others(update, question).await.map(RollCall)
    }

    /// Whether every proxy that was called has answered or gone.
    pub(crate) async fn is_answered(&self, roll: &RollCall, question: &Question) -> Result<bool> {
        let answers: std::collections::HashMap<_, _> =
            self.answers(question).await?.into_iter().collect();
        Ok(roll
            .0
            .iter()
            .all(|(epoch, asked)| answers.get(epoch).is_none_or(|answered| answered >= asked)))
    }
}
