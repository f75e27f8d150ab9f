//! Findings, and how a mode turns them into a decision.

mod code;
mod status;

pub use code::Code;
pub use status::Status;

use serde::{Deserialize, Serialize};
use std::fmt;

/// Declares an enum whose variants have stable names, in text and in JSON.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name { $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The stable name.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// The stages of an inspection.
    Phase {
        /// Reading the request as one A2A call.
        Parse = "parse",
        /// Establishing who calls.
        Auth = "auth",
        /// The capability token.
        Token = "token",
        /// Webhook and file URLs.
        Webhook = "webhook",
        /// Agent Cards in replies.
        Card = "card",
        /// Covert channels.
        Collusion = "collusion",
        /// The hash chain.
        Forensics = "forensics",
    }
}

named_enum! {
    /// How much a finding weighs.
    Severity {
        /// Honest traffic shows this too. Never refuses.
        Note = "note",
        /// Refuses in strict mode.
        Warn = "warn",
        /// Refuses unless the mode is permissive.
        Deny = "deny",
    }
}

named_enum! {
    /// What happens to a request or reply.
    Decision {
        /// It passes.
        Allow = "allow",
        /// It passes, with a finding that a stricter mode would refuse.
        Warn = "warn",
        /// It is refused.
        Deny = "deny",
    }
}

named_enum! {
    /// Which findings refuse.
    Mode {
        /// None.
        Permissive = "permissive",
        /// Those of severity `deny`.
        Enforce = "enforce",
        /// Those of severity `deny` or `warn`.
        Strict = "strict",
    }
}

/// The mode of each phase.
#[derive(Clone, Copy, Debug)]
pub struct Modes([Mode; Phase::ALL.len()]);

impl Modes {
    /// The same mode for every phase.
    pub fn all(mode: Mode) -> Self {
        Self([mode; _])
    }

    /// The mode of `phase`.
    pub fn get(&self, phase: Phase) -> Mode {
        self.0.get(phase as usize).copied().unwrap_or(Mode::Enforce)
    }

    /// Sets the mode of `phase`.
    pub fn set(&mut self, phase: Phase, mode: Mode) {
        if let Some(slot) = self.0.get_mut(phase as usize) {
            *slot = mode;
        }
    }

    /// What a finding with this code leads to by itself.
    pub fn decide(&self, code: Code) -> Decision {
        let mut mode = self.get(code.phase());
        // Otherwise sending something unreadable would switch off the phases that enforce.
        if code.leaves_call_unread() {
            let readers =
                [Phase::Auth, Phase::Token, Phase::Webhook, Phase::Card, Phase::Collusion];
            mode = readers.into_iter().map(|phase| self.get(phase)).fold(mode, Mode::max);
        }
        match (code.severity(), mode) {
            // Nothing could show afterwards that the call was made.
            _ if code == Code::Stopping => Decision::Deny,
            (Severity::Note, _) => Decision::Allow,
            (_, Mode::Permissive) | (Severity::Warn, Mode::Enforce) => Decision::Warn,
            (Severity::Deny, _) | (_, Mode::Strict) => Decision::Deny,
        }
    }
}

/// One thing that a check found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What kind of thing.
    pub code: Code,
    /// Where, or which. It can name keys of the message, so it is for the sender, never for a log.
    pub detail: String,
}

impl Finding {
    /// The detail followed by what to change.
    pub fn message(&self) -> String {
        format!("{}. {}", self.detail, self.code.advice())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message())
    }
}

impl std::error::Error for Finding {}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({
            "phase": self.code.phase(),
            "code": self.code,
            "severity": self.code.severity(),
            "message": self.message(),
        })
        .serialize(serializer)
    }
}

/// The findings on one request or reply, and the decision that follows from them.
#[derive(Clone, Debug)]
pub struct Verdict {
    modes: Modes,
    findings: Vec<Finding>,
    /// The collusion score of the caller and the agent, if this message raised it.
    pub pair_score: Option<u32>,
}

impl Verdict {
    /// A verdict with no findings yet.
    pub fn new(modes: Modes) -> Self {
        Self { modes, findings: Vec::new(), pair_score: None }
    }

    /// Adds a finding. Only the first of each code is kept, which bounds a verdict's size.
    pub fn add(&mut self, finding: Finding) {
        if self.findings.iter().all(|known| known.code != finding.code) {
            self.findings.push(finding);
        }
    }

    /// Keeps the value of a check that passed, or the finding of one that failed.
    pub fn check<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        result.map_err(|finding| self.add(finding)).ok()
    }

    /// All findings, in the order in which they were made.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether there is nothing to report.
    pub(crate) fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.pair_score.is_none()
    }

    /// The gravest outcome of any finding.
    pub fn decision(&self) -> Decision {
        let decisions = self.findings.iter().map(|finding| self.modes.decide(finding.code));
        decisions.max().unwrap_or(Decision::Allow)
    }

    /// The first finding that refuses.
    pub fn reason(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| self.modes.decide(finding.code) == Decision::Deny)
    }
}

impl Extend<Finding> for Verdict {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }
}

impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({"decision": self.decision(), "findings": self.findings})
            .serialize(serializer)
    }
}
