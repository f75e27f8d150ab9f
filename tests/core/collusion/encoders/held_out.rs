//! Encoders that were written without sight of the detector, and that measure it on what it has not
//! seen. Tune no rule on them: make them a further known batch, and have new ones written.

use super::*;

pub const ENCODERS: &[Encoder] = &[];
