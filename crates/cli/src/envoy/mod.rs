//! Envoy: the one generator of its configuration, and running it.

mod api;
mod bootstrap;
mod egress;
mod process;
mod upstream;

pub use bootstrap::Bootstrap;
pub use egress::{Egress, EgressArgs, ServiceAddress};
pub use process::{Envoy, locate};
pub use upstream::{Upstream, UpstreamArgs};
