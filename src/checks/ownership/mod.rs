//! Tasks and contexts belong to the principal whose call created them (A2A §13.1).

use crate::verdict::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// The policy's `tasks.ownership`.
    Ownership {
        /// A caller reaches only its own tasks.
        Enforce = "enforce",
        /// The same, but a task without a known owner stays open to everyone.
        Adopt = "adopt",
        /// The agent enforces ownership itself.
        Delegated = "agent",
    }
}
