//! Reading files whole. A recording or a device may be named by mistake, so each read has a bound.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};

/// A data centre's `node.toml` takes 4 MB in a network of 255 sites.
const MAX_SMALL_MIB: u64 = 16;

/// Reads a configuration, a key, a certificate or the like. An error names the file.
pub fn read_small(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (name, max_bytes) = (path.display(), MAX_SMALL_MIB << 20);
    let content = read_at_most(path, max_bytes + 1).with_context(|| name.to_string())?;
    ensure!(
        content.len() as u64 <= max_bytes,
        "{name}: such a file has at most {MAX_SMALL_MIB} MiB; is it the right one?"
    );
    Ok(content)
}

/// The same, for a text.
pub fn read_small_text(path: &Path) -> anyhow::Result<String> {
    let text = String::from_utf8(read_small(path)?).ok();
    text.with_context(|| format!("{} is not UTF-8; save it as such", path.display()))
}

/// Reads the start of a file.
pub fn read_at_most(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    // A buffer that grew would leave copies of a secret behind.
    let mut content = Vec::with_capacity(file.metadata()?.len().min(bytes) as usize);
    file.take(bytes).read_to_end(&mut content).map(|_| content)
}
