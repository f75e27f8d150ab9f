//! The ledger: an append-only log of records, under signed checkpoints. `docs/ledger-format.md`
//! specifies what it writes.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod authority;
mod checkpoint;
mod export;
mod index;
mod line;
pub mod report;
mod server;
mod store;
mod summary;
mod transport;
mod tree;
mod verify;
mod writers;

pub use checkpoint::{Checkpoint, Signer, Verifier};
pub use export::Header;
pub use index::{Key, Query};
pub use line::{Line, Notice, timestamp};
pub use server::Server;
pub use store::{Proof, Snapshot, Store};
pub use summary::{Epoch, Fault, Summary};
pub use transport::{Listener, tls_acceptor};
pub use verify::Verification;
pub use writers::{Writer, Writers};
