//! Files that a command is given.

use a2a_defend::jose::{PublicKey, SigningKey, public_keys};
use anyhow::{Context, Result};
use std::io::{BufReader, Read};
use std::path::Path;

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| cannot_read(path))
}

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<BufReader<Box<dyn Read>>> {
    let input: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).with_context(|| cannot_read(path))?),
    };
    Ok(BufReader::with_capacity(1 << 16, input))
}

/// All that [`open`] gives.
pub fn read_or_stdin(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).with_context(|| cannot_read(path))?;
    Ok(bytes)
}

pub fn read_signing_key(path: &Path) -> Result<SigningKey> {
    SigningKey::from_file(&read(path)?).with_context(|| path.display().to_string())
}

pub fn read_public_keys(path: &Path) -> Result<Vec<PublicKey>> {
    public_keys(&read(path)?).with_context(|| path.display().to_string())
}
