//! Lists the characters that pass for an ASCII letter. The data behind that one question would add
//! some 300 KB to the module.

use unicode_normalization::UnicodeNormalization;
use unicode_security::{GeneralSecurityProfile, MixedScript, skeleton};

fn only(mut characters: impl Iterator<Item = char>) -> Option<char> {
    characters.next().filter(|_| characters.next().is_none())
}

/// The ASCII letter that stands for the shape of `c` (UTS #39 §4).
fn shape(c: char) -> Option<char> {
    // Width and style are no confusion to UTS #39, which expects NFKC to have removed them.
    let plain = only(c.nfkd()).filter(char::is_ascii).unwrap_or(c);
    let shape = only(skeleton(plain.encode_utf8(&mut [0; 4]))).filter(char::is_ascii_alphabetic)?;
    // Some of Latin's own look-alikes are everyday letters, such as Turkish's dotless i.
    let is_everyday = format!("a{c}").as_str().is_single_script() && c.identifier_allowed();
    (plain.is_ascii() || !is_everyday).then_some(shape)
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let letters = ('\0'..=char::MAX).filter(|c| c.is_lowercase() || c.is_uppercase());
    let shapes: Vec<(char, char)> = letters.filter_map(|c| Some((c, shape(c)?))).collect();
    let directory = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(directory.join("shapes.rs"), format!("&{shapes:?}"))
}
