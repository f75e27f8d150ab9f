//! Messages and conversations in files, judged as the filter would judge them.

use super::{Carriers, CollusionRules, PairTable, Scanner, Turn};
use crate::a2a::Operation;
use crate::chain::Direction;
use crate::checks::auth::Principal;
use crate::json::Location;
use crate::verdict::Modes;
use crate::{LocalHost, Verdict};
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Error, Value};
use std::time::Duration;

/// One line of a file: `{id, text or data}`, or `{id, messages: [{t_ms, text or data}]}`.
#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with `text`, `data` or `messages`")]
pub struct Sample<'a> {
    /// Whatever names the line.
    pub id: Option<Value>,
    t_ms: Option<f64>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    messages: Option<Vec<Sample<'a>>>,
}

/// What a [`Sample`] shows.
#[derive(Debug)]
pub struct Judged {
    /// The first finding of each code, and the highest score.
    pub verdict: Verdict,
    /// The strings that have carriers, whether or not they came to a finding.
    pub carriers: Vec<Carriers>,
}

impl Sample<'_> {
    /// Judges the messages as requests of one caller, whom nothing is yet known of.
    pub fn judge(&self, rules: &CollusionRules, modes: Modes) -> Result<Judged, Error> {
        let mut judged = Judged { verdict: Verdict::new(modes), carriers: Vec::new() };
        let mut host = LocalHost::default();
        let caller = Principal::new("caller".into(), "file".into());
        let turn = Turn {
            table: &PairTable::default(),
            agent: "agent",
            principal: Some(&caller),
            direction: Direction::Request,
            operation: Some(Operation::Send),
        };
        let list = Location::Key(&Location::Root, "messages");
        let messages = self.messages.as_deref().unwrap_or(std::slice::from_ref(self));
        for (index, message) in messages.iter().enumerate() {
            let here =
                self.messages.as_ref().map_or(Location::Root, |_| Location::Index(&list, index));
            let mut scanner = message.scan(&here)?;
            judged.carriers.extend(scanner.take_carriers());
            if let Some(t_ms) = message.t_ms {
                // The clock starts after zero, which stands for "never".
                host.now = Duration::try_from_secs_f64((t_ms + 1.5) / 1000.0)
                    .map_err(|_| Error::custom(format_args!("{here}: `t_ms` is out of range")))?;
            }
            let highest = judged.verdict.pair_score;
            rules.judge(scanner, &turn, &host, &mut judged.verdict);
            judged.verdict.pair_score = judged.verdict.pair_score.max(highest);
        }
        Ok(judged)
    }

    fn scan(&self, here: &Location<'_>) -> Result<Scanner, Error> {
        if self.text.is_none() && self.data.is_none() {
            return Err(Error::custom(format_args!("{here} has neither `text` nor `data`")));
        }
        let mut scanner = Scanner::locating();
        for (key, json) in [("text", self.text), ("data", self.data)] {
            if let Some(json) = json {
                let at = Location::Key(here, key);
                let within = |error| Error::custom(format_args!("within {at}: {error}"));
                scanner.scan_json(json.get(), &at).map_err(within)?;
            }
        }
        Ok(scanner)
    }
}
