//! Which proxies are running, and whether they have shipped what they had at a roll call. It is in
//! the database, because a proxy may ship to one ledger while another waits for it.

use super::Store;
use crate::line::{epoch_name, now_us};
use a2a_defend::chain::Presence;
use a2a_defend::checks::ownership::Question;
use anyhow::Result;
use sqlx::{query, query_as, query_scalar};

/// How often a proxy's sign of life is stored.
const REFRESH_US: i64 = 2_000_000;
/// A proxy that has been silent for this long is not waited for.
const SILENCE_US: i64 = 6_000_000;
const FORGOTTEN_US: i64 = 3_600_000_000;

impl Store {
    /// Notes that a proxy has called, once its batch is stored. Returns its latest roll call.
    pub(crate) async fn note_presence(&self, proxy: &Presence) -> Result<u64> {
        let (epoch, now, mut latest) = (epoch_name(proxy.epoch), now_us() as i64, 0);
        let answers = i64::try_from(proxy.answers).unwrap_or(0);
        for agent in &proxy.agents {
            let (asked, answered, seen_us): (i64, i64, i64) = query_as(
                "SELECT COALESCE((SELECT asked FROM roll_calls WHERE agent = $1), 0), COALESCE(MAX(answered), 0), COALESCE(MAX(seen_us), 0)
                 FROM proxies WHERE agent = $1 AND epoch = $2",
            )
            .bind(agent)
            .bind(&epoch)
            .fetch_one(&self.pool)
            .await?;
            latest = latest.max(asked);
            if seen_us == 0 {
                query("DELETE FROM proxies WHERE seen_us < $1")
                    .bind(now - FORGOTTEN_US)
                    .execute(&self.pool)
                    .await?;
            }
            // An answer to another agent's later call must not count for this one's next.
            let answers = answers.min(asked);
            if answers > answered || (now - seen_us).abs() > REFRESH_US {
                query("INSERT INTO proxies VALUES ($1, $2, $3, $4) ON CONFLICT (agent, epoch) DO UPDATE SET answered = CASE WHEN proxies.answered < $3 THEN $3 ELSE proxies.answered END, seen_us = $4")
                    .bind(agent)
                    .bind(&epoch)
                    .bind(answers)
                    .bind(now)
                    .execute(&self.pool)
                    .await?;
            }
        }
        Ok(latest as u64)
    }

    /// A proxy has closed its epoch, and has nothing left to ship.
    pub(crate) async fn note_departure(&self, proxy: &Presence) -> Result<()> {
        for agent in &proxy.agents {
            let delete = query("DELETE FROM proxies WHERE agent = $1 AND epoch = $2");
            delete.bind(agent).bind(epoch_name(proxy.epoch)).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// Returns the number to answer. It follows the clock, so that a proxy of several agents hears
    /// of each one's call in the largest.
    pub(crate) async fn call_roll(&self, question: &Question) -> Result<i64> {
        let call = query_scalar(
            "INSERT INTO roll_calls VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE
             SET asked = CASE WHEN roll_calls.asked < $2 THEN $2 ELSE roll_calls.asked + 1 END RETURNING asked",
        );
        Ok(call.bind(&question.agent).bind(now_us() as i64).fetch_one(&self.pool).await?)
    }

    /// Whether each of the agent's other running proxies has answered. With no roll call, whether
    /// there is none. The asking proxy's own records count as far as it says.
    pub(crate) async fn has_all_records(
        &self,
        question: &Question,
        roll_call: Option<i64>,
    ) -> Result<bool> {
        let behind: i64 =
            query_scalar("SELECT COUNT(*) FROM proxies WHERE agent = $1 AND epoch <> $2 AND seen_us > $3 AND answered < $4")
                .bind(&question.agent)
                .bind(epoch_name(question.epoch))
                .bind(now_us() as i64 - SILENCE_US)
                .bind(roll_call.unwrap_or(i64::MAX))
                .fetch_one(&self.pool)
                .await?;
        if behind > 0 || question.awaits_own == 0 {
            return Ok(behind == 0);
        }
        let stored: Option<i64> = query_scalar("SELECT sequence FROM epochs WHERE epoch = $1")
            .bind(epoch_name(question.epoch))
            .fetch_optional(&self.pool)
            .await?;
        Ok(stored.is_some_and(|stored| stored as u64 >= question.awaits_own))
    }
}
