//! The state directory and the key files in it.

use crate::input::read_signing_key;
use a2a_defend::jose::SigningKey;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// The name under which the state directory's key issues tokens.
pub const ISSUER: &str = "a2a-defend";

#[derive(clap::Args)]
pub struct StateDir {
    /// Holds the key that issues tokens, and the ledger with its key
    #[arg(id = "state_dir", long = "state-dir", value_name = "DIR", default_value = ".a2a-defend")]
    pub path: PathBuf,
}

impl StateDir {
    pub fn issuer_key_path(&self) -> PathBuf {
        self.path.join("issuer.pem")
    }

    pub fn issuer_key(&self) -> Result<SigningKey> {
        self.key(&self.issuer_key_path())
    }

    pub fn ledger_key_path(&self) -> PathBuf {
        self.path.join("ledger.pem")
    }

    pub fn ledger_public_key_path(&self) -> PathBuf {
        self.path.join("ledger.pub.pem")
    }

    /// The key that signs checkpoints. Its public half is left beside it, to hand to verifiers.
    pub fn ledger_key(&self) -> Result<SigningKey> {
        let (private, public) = (self.ledger_key_path(), self.ledger_public_key_path());
        // A new key would replace the only one with which the stored ledger can be verified.
        ensure!(
            !public.exists() || private.exists(),
            "{} is missing; restore it, or use another --state-dir for a new ledger",
            private.display()
        );
        let key = self.key(&private)?;
        if let Some((_, pem)) = key
            .to_pem()
            .filter(|(_, pem)| fs::read(&public).ok().as_deref() != Some(pem.as_bytes()))
        {
            fs::write(&public, pem)
                .with_context(|| format!("cannot write {}", public.display()))?;
        }
        Ok(key)
    }

    /// The key at `path`, which is made if there is none. Racing commands all end up with the same one.
    fn key(&self, path: &Path) -> Result<SigningKey> {
        if !path.exists() {
            self.create()?;
            match write_new_key(path, &new_key()?) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                written => written.with_context(|| format!("cannot write {}", path.display()))?,
            }
        }
        read_signing_key(path)
    }

    pub fn create(&self) -> Result<()> {
        if self.path.exists() {
            return Ok(());
        }
        (fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path))
            .and_then(|()| fs::write(self.path.join(".gitignore"), "*\n"))
            .with_context(|| format!("cannot create {}", self.path.display()))
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes)
}

pub fn new_key() -> Result<SigningKey> {
    Ok(SigningKey::ed25519(random()?)?)
}

/// Writes a private key whole or not at all, for its owner alone, and never over another file.
pub fn write_new_key(path: &Path, key: &SigningKey) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(key.to_pem().ok_or(ErrorKind::Unsupported)?.0.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}
