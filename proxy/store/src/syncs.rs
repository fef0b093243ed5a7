//! Lets the deletions in one folder share its syncs. Different folders do not wait for each other.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

#[derive(Default)]
pub struct Syncs {
    folders: Mutex<Folders>,
    ended: Condvar,
}

#[derive(Default)]
struct Folders {
    /// Those that have changed since their last good sync began.
    due: HashSet<PathBuf>,
    under_way: HashSet<PathBuf>,
}

impl Syncs {
    /// Blocks until a sync of `folder` has ended that began after the call: `sync`, or another's.
    pub fn share(&self, folder: &Path, sync: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let lock = || self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        let mut folders = lock();
        folders.due.insert(folder.into());
        let waited = self.ended.wait_while(folders, |folders| folders.under_way.contains(folder));
        let mut folders = waited.unwrap_or_else(PoisonError::into_inner);
        let Some(taken) = folders.due.take(folder) else { return Ok(()) };
        folders.under_way.insert(taken);
        drop(folders);

        let synced = sync();
        let mut folders = lock();
        folders.under_way.remove(folder);
        folders.due.extend(synced.is_err().then(|| folder.into()));
        self.ended.notify_all();
        synced
    }
}
