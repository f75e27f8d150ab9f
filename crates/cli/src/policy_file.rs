//! Policy files: YAML or JSON, with keys by file name, turned into the JSON that the filter takes.

use crate::draft::Draft;
use crate::input;
use a2a_defend::jose::PublicKey;
use a2a_defend::json::without_bom;
use a2a_defend::policy::{PolicyError, PolicyErrors};
use anyhow::Result;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The options of every command that takes a policy.
#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The policy, in YAML or JSON
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Refuse on warnings too, in every phase
    #[arg(long, conflicts_with = "permissive")]
    strict: bool,
    /// Refuse nothing and record everything, in every phase
    #[arg(long)]
    permissive: bool,
}

impl PolicyArgs {
    pub fn read(&self) -> Result<Draft> {
        let mut draft = self.policy.as_deref().map_or_else(|| Ok(Draft::default()), read)?;
        if self.strict || self.permissive {
            draft.force_mode(if self.strict { "strict" } else { "permissive" });
        }
        Ok(draft)
    }
}

/// Fails only if the file cannot be read. Faults in it come out of [`Draft::compile`].
pub fn read(path: &Path) -> Result<Draft> {
    let (mut document, mut errors) = (json!({}), PolicyErrors::default());
    match parse(&input::read(path)?) {
        Ok(Value::Null) => {}
        Ok(parsed) => document = parsed,
        Err(why) => errors.0.push(PolicyError::new("", why)),
    }
    inline_key_files(&mut document, "", path.parent().unwrap_or(path), &mut errors);
    Ok(Draft::new(document, errors))
}

/// JSON is YAML, so one parser reads both.
pub fn parse(file: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(without_bom(file))
        .map_err(|_| "the file is not UTF-8 text; save it as UTF-8")?;
    if let Some(index) = text
        .lines()
        .position(|line| ["// ", "/* "].iter().any(|mark| line.trim_start().starts_with(mark)))
    {
        return Err(format!("line {}: a comment must start with #, in JSON too", index + 1));
    }
    serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())
}

/// Replaces each `{file: PATH}` in a list of keys with the keys in that file.
fn inline_key_files(value: &mut Value, path: &str, directory: &Path, errors: &mut PolicyErrors) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                let separator = if path.is_empty() { "" } else { "." };
                inline_key_files(member, &format!("{path}{separator}{key}"), directory, errors);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let here = format!("{path}[{index}]");
                let names_file = path.ends_with(".keys")
                    && item.as_object().is_some_and(|entry| entry.len() == 1);
                match item["file"].as_str().filter(|_| names_file) {
                    None => inline_key_files(item, &here, directory, errors),
                    Some(file) => match input::read_public_keys(&directory.join(file)) {
                        Ok(keys) => {
                            *item = json!({"keys": keys.iter().map(PublicKey::to_jwk).collect::<Value>()})
                        }
                        Err(error) => errors.add(&here, format_args!("{error:#}")),
                    },
                }
            }
        }
        _ => {}
    }
}
