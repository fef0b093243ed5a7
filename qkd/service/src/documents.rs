//! TOML and JSON. A document's `version` is checked first, since a newer one has other fields.

use std::fmt::Display;
use std::path::Path;

use archistar_version::Versions;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::de::{DeTable, Deserializer, ValueDeserializer};

use crate::{read_at_most, read_small_text};

/// That of all TOML files. It is also the operator's commitment: a program writes the stored
/// formats that go with its configuration's version, even if it knows newer ones.
const CONFIGURATION: Versions = Versions::new("the file", 1..=1);

/// Reads a TOML file, less its `version`; a file without one has version 1 for good. An error names
/// the line but does not show it, since it may hold a secret.
pub fn read_config<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    parse_config(path, &read_small_text(path)?)
}

/// The same, for the `text` of a file that has been read.
pub fn parse_config<T: DeserializeOwned>(path: &Path, text: &str) -> anyhow::Result<T> {
    let located = |error: toml::de::Error| {
        config_error(path, error.span().map_or(0, |span| span.start), error.message())
    };
    let mut table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        config_error(path, offset, format!("{}{}", error.message(), pasting_hint(text, offset)))
    })?;
    if let Some(version) = table.get_mut().remove("version") {
        let offset = version.span().start;
        let version = u64::deserialize(ValueDeserializer::from(version)).map_err(located)?;
        CONFIGURATION.check(version).map_err(|error| config_error(path, offset, error))?;
    }
    T::deserialize(Deserializer::from(table)).map_err(located)
}

/// Text from a web page or a word processor can look right, and the parser blames something else.
fn pasting_hint(text: &str, offset: usize) -> &'static str {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    if line.contains('\u{a0}') {
        "; the line holds a no-break space, so type its spaces again"
    } else if line.contains(['\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}']) {
        "; the line holds curly quotes, so type them again as straight ones"
    } else {
        ""
    }
}

/// The TOML file that [`read_config`] turns into `content`.
pub fn config_text(content: &impl Serialize) -> anyhow::Result<String> {
    let mut text = toml::to_string(content)?;
    text.insert_str(0, &format!("version = {}\n", CONFIGURATION.newest()));
    Ok(text)
}

/// An error that names the line of `path` in which the byte at `offset` lies.
pub fn config_error(path: &Path, offset: usize, reason: impl Display) -> anyhow::Error {
    let before = read_at_most(path, offset as u64).unwrap_or_default();
    let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    anyhow::anyhow!("{}:{line}: {reason}", path.display())
}

/// Parses a JSON object whose `version` is one of `known`.
pub fn parse_json<T: DeserializeOwned>(text: &[u8], known: Versions) -> anyhow::Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    known.check(serde_json::from_slice::<Versioned>(text)?.version)?;
    Ok(serde_json::from_slice(text)?)
}

#[test]
fn a_pasted_character_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = |line: &str| {
        std::fs::write(file.path(), format!("# \u{a0}\n{line}\n")).unwrap();
        read_config::<toml::Table>(file.path()).unwrap_err().to_string()
    };
    assert!(refusal("port =\u{a0}1").contains("no-break space"));
    assert!(refusal("name = \u{201c}x\u{201d}").contains("curly quotes"));
    assert!(!refusal("name = x").contains("the line holds"));
}
