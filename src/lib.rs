//! Security checks for the Agent2Agent (A2A) protocol.
//!
//! This is the code that runs inside the Envoy filter. It does no I/O and reads no clock: all
//! that it needs from outside comes through a [`Host`].
//!
//! ```
//! use a2a_defend::{Code, Decision, Guard, LocalHost, Policy, Request};
//! # use a2a_defend::{checks::token::Claims, jose::SigningKey};
//! # let key = SigningKey::ed25519([7; 32]).unwrap();
//! # let issuer = serde_json::json!({"name": "ops", "keys": [key.public_key().to_jwk()]});
//! # let policy_json = serde_json::json!({"tokens": {"issuers": [issuer]}}).to_string();
//! # let claims = serde_json::json!({"iss": "ops", "sub": "agent-a", "resource": "a2a://server/*",
//! #     "actions": ["a2a.*"], "jti": "1", "iat": 0, "exp": 1u64 << 40});
//! # let token = serde_json::from_value::<Claims>(claims)?.sign(&key)?;
//!
//! let guard = Guard::new(Policy::from_json(policy_json.as_bytes())?);
//! let request = Request::new("POST", "/tasks/t1/pushNotificationConfigs")
//!     .header("authorization", format!("Bearer {token}"))
//!     .json(r#"{"url": "https://10.0.0.1/hook"}"#);
//! let verdict = guard.inspect(&request, &LocalHost::at(std::time::SystemTime::now()));
//!
//! assert_eq!(verdict.decision(), Decision::Deny);
//! assert_eq!(verdict.reason().map(|finding| finding.code), Some(Code::PrivateAddress));
//! for finding in verdict.findings() {
//!     println!("{finding}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A proxy that sees a request piece by piece drives an [`exchange::Exchange`] instead.

#![warn(missing_docs)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::indexing_slicing, clippy::string_slice)]

pub mod a2a;
mod cache;
pub mod chain;
pub mod checks;
pub mod digest;
pub mod exchange;
mod guard;
pub mod host;
pub mod jose;
pub mod json;
pub mod net;
pub mod policy;
pub mod verdict;

pub use guard::{Guard, Request};
pub use host::{Host, LocalHost};
pub use policy::Policy;
pub use verdict::{Code, Decision, Finding, Verdict};
