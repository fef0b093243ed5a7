//! Files and folders that only their owner may read.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

/// Makes a private folder, and those above it that are missing.
pub fn make_private_folder(path: &Path) -> anyhow::Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| path.display().to_string())
}

/// Writes a private file, durably and all at once.
pub fn write_private(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let mut draft = Draft::new(path)?;
    draft.append(content)?;
    Draft::publish([draft])
}

/// A private file that gets its name only once it is whole, and vanishes otherwise.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
    folder: PathBuf,
}

impl Draft {
    /// Starts the file that will be at `path`.
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        let create = || -> io::Result<Self> {
            let absolute = std::path::absolute(path)?;
            let folder = absolute.parent().ok_or(io::ErrorKind::IsADirectory)?.to_owned();
            Ok(Self { file: NamedTempFile::new_in(&folder)?, path: path.into(), folder })
        };
        create().with_context(|| format!("{}: cannot be created", path.display()))
    }

    /// Adds `bytes` to its end.
    pub fn append(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        self.file.as_file().write_all(bytes).with_context(|| self.path.display().to_string())
    }

    /// Names all of the files durably. If one cannot be named, those before it are removed.
    pub fn publish(drafts: impl IntoIterator<Item = Self>) -> anyhow::Result<()> {
        let drafts = Vec::from_iter(drafts);
        // A full disk may not show before this.
        for Self { file, path, .. } in &drafts {
            file.as_file().sync_all().with_context(|| path.display().to_string())?;
        }
        let mut named = Vec::new();
        for Self { file, path, folder } in drafts {
            let name = || path.display().to_string();
            if let Err(failure) = file.persist(&path) {
                named.iter().try_for_each(fs::remove_file)?;
                return Err(failure.error).with_context(name);
            }
            File::open(folder).and_then(|folder| folder.sync_all()).with_context(name)?;
            named.push(path);
        }
        Ok(())
    }
}

#[test]
fn drafts_are_published_all_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["one", "two"].map(|name| folder.path().join(name));
    let publish = || Draft::publish(paths.iter().map(|path| Draft::new(path).unwrap()));
    fs::create_dir(&paths[1]).unwrap();
    assert!(publish().unwrap_err().to_string().ends_with("two"));
    fs::remove_dir(&paths[1]).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    publish().unwrap();
    assert!(paths.iter().all(|path| path.is_file()));
}
