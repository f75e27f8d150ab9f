//! The classifier of URLs, host names and addresses. It never resolves or dials.

mod address;
mod destinations;
mod family;
mod host;
mod url;

pub use address::AddressTable;
pub use destinations::Destinations;
pub use family::best_family;
pub use host::{HostName, HostPattern};
pub use ipnet::IpNet;
pub use url::{Authority, split_scheme};
