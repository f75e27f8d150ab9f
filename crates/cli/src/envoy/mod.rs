//! Envoy: the one generator of its configuration, and running it.

mod api;
mod bootstrap;
mod egress;
pub mod patches;
mod process;
mod services;
mod upstream;
mod watched;

pub use bootstrap::Bootstrap;
pub use egress::{Egress, EgressArgs};
pub use process::{Envoy, locate};
pub use services::{LedgerArgs, LedgerLink, ServiceAddress};
pub use upstream::{Upstream, UpstreamArgs};
pub use watched::move_to_watched_files;
