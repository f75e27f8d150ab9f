//! Everything that is wrong with a policy, each with its path.

use std::fmt;

/// One fault in a policy.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct PolicyError {
    /// Where, such as `webhooks.allow_cidrs[1]`. Empty for the document as a whole.
    pub path: String,
    /// What is wrong there.
    pub message: String,
}

impl PolicyError {
    /// A fault at `path`.
    pub fn new(path: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        // Both can quote the document, which must not reach a terminal or log as control characters.
        f.write_str(&crate::json::printable(&format!("{}{separator}{}", self.path, self.message)))
    }
}

/// All the faults in a policy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyErrors(pub Vec<PolicyError>);

impl PolicyErrors {
    /// Adds a fault, unless it only follows from one that is known at or above its path.
    pub fn add(&mut self, path: &str, message: impl fmt::Display) {
        self.add_shown(path, &message);
    }

    // One copy for every type and caller: the module's size counts.
    #[inline(never)]
    fn add_shown(&mut self, path: &str, message: &dyn fmt::Display) {
        let is_above = |known: &PolicyError| {
            path.strip_prefix(&known.path).is_some_and(|rest| {
                known.path.is_empty() || rest.is_empty() || rest.starts_with(['.', '['])
            })
        };
        if !self.0.iter().any(is_above) {
            self.0.push(PolicyError::new(path, message));
        }
    }

    pub(super) fn check<T>(
        &mut self,
        path: &str,
        result: Result<T, impl fmt::Display>,
    ) -> Option<T> {
        result.map_err(|error| self.add(path, error)).ok()
    }

    /// Converts each item of a list, and keeps those that are valid.
    pub(super) fn each<I, T, E: fmt::Display>(
        &mut self,
        path: &str,
        items: &[I],
        convert: impl Fn(&I) -> Result<T, E>,
    ) -> Vec<T> {
        let mut valid = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            match convert(item) {
                Ok(converted) => valid.push(converted),
                Err(error) => self.add(&format!("{path}[{index}]"), error),
            }
        }
        valid
    }
}

impl fmt::Display for PolicyErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the policy is invalid")?;
        self.0.iter().try_for_each(|error| write!(f, "\n  {error}"))
    }
}

impl std::error::Error for PolicyErrors {}
