//! The built module in real Envoy, and the built CLI. "Row N" is a fault that users of similar
//! products reported; `docs/testing.md` lists them.

mod auth;
mod cards;
mod cli;
mod collusion;
mod differential;
mod egress;
mod forensics;
mod framing;
mod generated;
mod grpc;
mod hostile;
mod ledger;
mod mesh;
mod modes;
mod ownership;
mod recorded;
mod replies;
mod rotation;
mod scenarios;
mod sdk;
mod serve;
mod support;
mod tokens;
