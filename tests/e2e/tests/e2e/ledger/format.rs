//! The stored formats. `tests/fixtures/ledger-1` must open in every later release: never change it.

use a2a_defend_e2e::ledger::{Chain, Ledger};
use a2a_defend_e2e::project;
use aws_lc_rs::digest::{SHA256, SHA512_256, digest};
use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(project("tests/fixtures/ledger-1").join(name)).unwrap()
}

#[test]
fn the_first_formats_ledger_opens_whole_and_takes_more() {
    let ledger = Ledger::sqlite();
    std::fs::write(&ledger.database, fixture("ledger.db")).unwrap();
    // The fixture's key is a published one: the Ed25519 key of seed 7, 7, 7…
    std::fs::create_dir(ledger.dir.path(".a2a-defend")).unwrap();
    ledger.dir.write(".a2a-defend/ledger.pem", a2a_defend_e2e::tokens::key(7).to_pem().unwrap().0);
    let _server = ledger.serve();
    let export = String::from_utf8(fixture("export.jsonl")).unwrap();
    assert!(ledger.lines().iter().eq(export.lines().skip(1)));
    let from_export = ledger.stdout(&["verify", &ledger.dir.write("export", &export)]);
    assert_eq!(ledger.stdout(&["verify"]), from_export);
    assert_eq!(from_export, String::from_utf8(fixture("verify.txt")).unwrap().trim_end());
    // This record is found through the stored index.
    assert!(ledger.stdout(&["trace", "--task", &Chain::task(8190)]).contains("caller=caller-190"));
    ledger.store(&Chain::default().take(2));
    ledger.verified();
}

/// Another verifier, written from `docs/ledger-format.md` on another library.
#[test]
fn the_documented_format_is_enough_to_verify_an_export() {
    let sha256 = |parts: &[&[u8]]| digest(&SHA256, &parts.concat()).as_ref().to_vec();
    let export = String::from_utf8(fixture("export.jsonl")).unwrap();
    let header: Value = export.lines().next().unwrap().parse().unwrap();
    let mut size = header["pruned"]["size"].as_u64().unwrap();
    let mut stack: Vec<_> = header["pruned"]["hashes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hash| BASE64_STANDARD.decode(hash.as_str().unwrap()).unwrap())
        .collect();
    for line in export.lines().skip(1) {
        if let Some((hashed, hash)) =
            line.rsplit_once(r#","hash":""#).filter(|_| !line.starts_with(r#"{"ledger":"#))
        {
            let hex: String = digest(&SHA512_256, hashed.as_bytes())
                .as_ref()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            assert_eq!(hex, hash[..64]);
        }
        let leaf = sha256(&[&[0], line.as_bytes()]);
        let top = (0..size.trailing_ones())
            .fold(leaf, |right, _| sha256(&[&[1], &stack.pop().unwrap(), &right]));
        stack.push(top);
        size += 1;
    }
    let root =
        stack.into_iter().rev().reduce(|right, left| sha256(&[&[1], &left, &right])).unwrap();

    let point =
        a2a_defend_e2e::tokens::key(7).public_key().to_jwk()["x"].as_str().unwrap().to_owned();
    let (name, key) =
        (format!("a2a-defend/{point}"), BASE64_URL_SAFE_NO_PAD.decode(point).unwrap());
    let text = format!("{name}\n{size}\n{}\n", BASE64_STANDARD.encode(root));
    let note = header["checkpoints"].as_array().unwrap().last().unwrap().as_str().unwrap();
    let signature = BASE64_STANDARD
        .decode(note.strip_prefix(&format!("{text}\n— {name} ")).unwrap().trim_end())
        .unwrap();
    assert_eq!(signature[..4], sha256(&[name.as_bytes(), b"\n\x01", &key])[..4]);
    UnparsedPublicKey::new(&ED25519, key).verify(text.as_bytes(), &signature[4..]).unwrap();
}
