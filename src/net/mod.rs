//! The classifier of URLs, host names and addresses. It never resolves or dials.

mod address;
mod destinations;
mod host;
mod url;

pub use address::{METADATA_ADDRESSES, NON_PUBLIC_RANGES};
pub use destinations::Destinations;
pub use host::{HostName, HostPattern};
pub use url::{Authority, split_scheme};
