//! Envoy: the one generator of its configuration, and running it.

mod bootstrap;
mod process;
mod upstream;

pub use bootstrap::Bootstrap;
pub use process::{Envoy, locate};
pub use upstream::{Upstream, UpstreamArgs};
