//! Checkpoints, as C2SP `tlog-checkpoint` in a `signed-note`.

use a2a_defend::jose::{PublicKey, SigningKey};
use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use signed_note::{Note, Signature, StandardVerifier, VerifierList};
use tlog_tiles::Hash;

/// What a verified checkpoint says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    pub size: u64,
    pub root: Hash,
}

pub struct Verifier {
    /// The log's origin and the key's name. It comes from the key, so one key is one ledger.
    name: String,
    key_id: u32,
    /// The key as other tools for signed notes take it.
    note_key: String,
}

impl Verifier {
    pub fn new(key: &PublicKey) -> Result<Self> {
        const ED25519: u8 = 1;
        let jwk = key.to_jwk();
        let point = jwk["x"]
            .as_str()
            .filter(|_| jwk["crv"] == "Ed25519")
            .context("the ledger's key must be Ed25519")?;
        let typed_key = [vec![ED25519], BASE64_URL_SAFE_NO_PAD.decode(point)?].concat();
        let name = format!("a2a-defend/{point}");
        let key_id = signed_note::key_id(&name, &typed_key);
        Ok(Self {
            note_key: format!("{name}+{key_id:08x}+{}", BASE64_STANDARD.encode(typed_key)),
            name,
            key_id,
        })
    }

    pub fn verify(&self, note: &str) -> Result<Checkpoint> {
        let note =
            Note::from_bytes(note.as_bytes()).map_err(|_| anyhow!("it is not a signed note"))?;
        let known = VerifierList::new(vec![Box::new(StandardVerifier::new(&self.note_key)?)]);
        note.verify(&known).map_err(|_| anyhow!("it is not signed by this key"))?;
        let text = tlog_tiles::Checkpoint::from_bytes(note.text())
            .map_err(|_| anyhow!("it is not a checkpoint"))?;
        ensure!(text.origin() == self.name, "it is of another log");
        Ok(Checkpoint { size: text.size(), root: *text.hash() })
    }
}

pub struct Signer {
    key: SigningKey,
    pub verifier: Verifier,
}

impl Signer {
    pub fn new(key: SigningKey) -> Result<Self> {
        Ok(Self { verifier: Verifier::new(key.public_key())?, key })
    }

    pub(crate) fn sign(&self, Checkpoint { size, root }: Checkpoint) -> Result<String> {
        let Verifier { name, key_id, .. } = &self.verifier;
        let text = tlog_tiles::Checkpoint::new(name, size, root, "")
            .map_err(|_| anyhow!("bad origin"))?
            .to_bytes();
        let signature = Signature::new(name.clone(), *key_id, self.key.sign_bytes(&text))?;
        Ok(String::from_utf8(Note::new(&text, &[signature])?.to_bytes())?)
    }
}
