//! The files on disk. Every function here blocks.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bytes::Bytes;
use tempfile::NamedTempFile;

use crate::syncs::Syncs;

/// Holds files until they are whole. No [`Name`] starts with a dot, so none reaches into it.
const INCOMING: &str = ".incoming";
const MAX_SEGMENT_BYTES: usize = 255;
const MAX_DEPTH: usize = 16;

/// How often a file is put into a folder that a concurrent delete keeps pruning.
const MAX_PLACINGS: usize = 8;

/// A relative path that stays inside the folder.
pub struct Name(String);

impl Name {
    pub fn parse(name: &str) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        let is_segment = |segment: &str| {
            (1..=MAX_SEGMENT_BYTES).contains(&segment.len())
                && !segment.starts_with('.')
                && segment.bytes().all(is_plain)
        };
        let is_valid = name.split('/').count() <= MAX_DEPTH && name.split('/').all(is_segment);
        is_valid.then(|| Self(name.into()))
    }
}

pub struct Folder {
    root: PathBuf,
    /// How many writers have made folders that may not be durable yet.
    making_folders: AtomicUsize,
    syncs: Syncs,
    _lock: File,
}

impl Folder {
    /// Takes the folder for this process alone, and drops what a killed one left half written.
    pub fn open(root: &Path) -> io::Result<Self> {
        let incoming = root.join(INCOMING);
        fs::create_dir_all(&incoming)?;
        let lock = File::open(root)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another storage node uses this folder"),
            TryLockError::Error(error) => error,
        })?;
        for leftover in fs::read_dir(incoming)? {
            fs::remove_file(leftover?.path())?;
        }
        let (making_folders, syncs) = Default::default();
        Ok(Self { root: root.into(), making_folders, syncs, _lock: lock })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Opens a file and tells its length.
    pub fn read(&self, name: &Name) -> io::Result<(File, u64)> {
        let file = File::open(self.root.join(&name.0))?;
        let metadata = file.metadata()?;
        if metadata.is_dir() { Err(ErrorKind::NotFound.into()) } else { Ok((file, metadata.len())) }
    }

    /// Appends to an unnamed file, which vanishes if it is dropped. `None` starts one.
    pub fn append(&self, file: Option<NamedTempFile>, data: &[Bytes]) -> io::Result<NamedTempFile> {
        let file = file.map_or_else(|| self.start_file(), Ok)?;
        data.iter().try_for_each(|chunk| file.as_file().write_all(chunk))?;
        Ok(file)
    }

    fn start_file(&self) -> io::Result<NamedTempFile> {
        let incoming = self.root.join(INCOMING);
        NamedTempFile::new_in(&incoming).or_else(|_| {
            // The folder may have been emptied, to be filled again by a repair.
            fs::create_dir_all(&incoming)?;
            NamedTempFile::new_in(&incoming)
        })
    }

    /// Gives a whole file its name, atomically, and returns once both are durable.
    pub fn commit(&self, file: NamedTempFile, name: &Name) -> io::Result<()> {
        file.as_file().sync_data()?;
        let (mut file, path) = (file.into_temp_path(), self.root.join(&name.0));
        match fs::rename(&file, &path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.making_folders.fetch_add(1, SeqCst);
                let placed = place(&file, &path).and_then(|()| self.sync_folders(&path, MAX_DEPTH));
                self.making_folders.fetch_sub(1, SeqCst);
                placed?;
            }
            renamed => {
                renamed?;
                let depth = if self.making_folders.load(SeqCst) == 0 { 1 } else { MAX_DEPTH };
                self.sync_folders(&path, depth)?;
            }
        }
        file.disable_cleanup(true);
        Ok(())
    }

    /// The folders that hold a file, from its own up to the root.
    fn folders_of<'a>(&self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root))
    }

    fn sync_folders(&self, file: &Path, depth: usize) -> io::Result<()> {
        self.folders_of(file).take(depth).try_for_each(sync)
    }

    /// Removes a file, if it is there, and the folders that this leaves empty. Returns once no
    /// power cut can bring the file back.
    pub fn delete(&self, name: &Name) -> io::Result<()> {
        let path = self.root.join(&name.0);
        match fs::remove_file(&path) {
            // Whoever has removed it may not have synced yet.
            Err(error) if is_absent(&error) => {}
            removed => removed?,
        }
        self.sync_removal(&path)?;
        for folder in self.folders_of(&path) {
            if folder == self.root || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn sync_removal(&self, file: &Path) -> io::Result<()> {
        self.syncs.share(file.parent().ok_or(ErrorKind::InvalidInput)?, || {
            // If the folder has been pruned meanwhile, it is that removal which must last.
            let mut syncs = self.folders_of(file).map(sync);
            syncs.find(|synced| !synced.as_ref().is_err_and(is_absent)).unwrap_or(Ok(()))
        })
    }
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Moves a file into a folder that has to be made first.
fn place(from: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().ok_or(ErrorKind::InvalidInput)?;
    let attempt = || fs::create_dir_all(folder).and_then(|()| fs::rename(from, to));
    (1..MAX_PLACINGS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}

/// Whether `error` says that no file has the name.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_deletion_waits_for_a_later_sync_of_its_own_folder_only() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::open(root.path()).unwrap();
        let [near, far] = ["a/1", "b/1"].map(|name| Name::parse(name).unwrap());
        for name in [&near, &far] {
            folder.commit(folder.append(None, &[]).unwrap(), name).unwrap();
        }
        thread::scope(|scope| {
            let (mut waiting, mut was_early) = (None, true);
            let failing_sync = || {
                let deletion = waiting.insert(scope.spawn(|| folder.delete(&near)));
                while folder.read(&near).is_ok() {
                    thread::yield_now();
                }
                folder.delete(&far)?;
                was_early = deletion.is_finished();
                Err(ErrorKind::Other.into())
            };
            assert!(folder.syncs.share(&root.path().join("a"), failing_sync).is_err());
            assert!(!was_early);
            waiting.unwrap().join().unwrap().unwrap();
        });
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), [INCOMING].len());
    }
}
