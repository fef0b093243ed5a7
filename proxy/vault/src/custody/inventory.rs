//! The files that an index refers to.

use std::collections::HashMap;
use std::ops::Range;

use archistar_assurance::Level;
use archistar_shares::Seal;
use bytes::Bytes;

use super::{Scrubbed, Shelf, at};
use crate::Result;
use crate::partition::View;
use crate::schema::{Space, blobs_of, split_object};
use crate::stores::{Blob, Peer, SharedFile, restore};

/// A file of which each of n stores should hold one share.
#[derive(Clone)]
pub struct File {
    shared: SharedFile,
    /// The key of the entry that refers to it; `None` for a part of the index.
    key: Option<Bytes>,
}

/// Walks a shelf's files, those of its index first. Each page is taken from a current view.
pub struct Inventory {
    shelf: Shelf,
    /// The spaces that are left.
    spaces: &'static [Space],
    /// Where the first of them goes on. `None` before the first page.
    from: Option<Vec<u8>>,
}

impl Shelf {
    /// Starts a walk of its files.
    pub fn inventory(&self) -> Inventory {
        Inventory { shelf: self.clone(), spaces: &Space::WITH_BLOBS, from: None }
    }

    /// For each of these files, whether the index still refers to it.
    pub async fn needs(&self, files: &[&File]) -> Result<Vec<bool>> {
        let view = self.partition.current().await?;
        let (index, mut needed) = (index_files(&view), Vec::new());
        for File { shared, key } in files.iter().copied() {
            needed.push(match key {
                None => index.iter().any(|file| file.shared.name == shared.name),
                Some(key) => {
                    let blobs = view.get(key.to_vec()).await?.map(|value| blobs_of(key, &value));
                    let mut blobs = blobs.transpose()?.into_iter().flatten();
                    blobs.any(|blob| view.folder().blob_name(blob.id) == shared.name)
                }
            });
        }
        Ok(needed)
    }

    /// The commit marks that some of these stores have and others should, with the latter's ids.
    /// Marks are empty, so a store whose mark is not lacks it too.
    pub async fn missing_marks(&self, stores: &[u16]) -> Result<Vec<(u16, String)>> {
        let folder = &self.partition.folder;
        let mut listings = HashMap::new();
        for peer in folder.home().iter().filter(|peer| stores.contains(&peer.store.id)) {
            listings.insert(peer.store.id, self.index_listing(peer).await?);
        }
        let mut missing = Vec::new();
        for held in self.partition.current().await?.runs.iter() {
            let mark = held.name.mark(folder);
            let has = |store: &u16| listings[store].get(&mark) == Some(&0);
            if listings.keys().any(has) {
                let holders = held.file.peers.iter().flatten().map(|peer| peer.store.id);
                let lacking = holders.filter(|store| listings.contains_key(store) && !has(store));
                missing.extend(lacking.map(|store| (store, mark.clone())));
            }
        }
        Ok(missing)
    }

    /// Writes a mark that [`Self::missing_marks`] named.
    pub async fn restore_mark(&self, store: u16, mark: &str) -> Result<()> {
        let peer = self.buckets.peer(store)?;
        peer.put_empty(mark).await.map_err(at(peer))
    }

    /// The whole names and the sizes of a store's heads and marks.
    pub(super) async fn index_listing(&self, peer: &Peer) -> Result<HashMap<String, u64>> {
        let prefix = self.partition.folder.prefix;
        let files = peer.list_index(prefix).await.map_err(at(peer))?.into_iter();
        Ok(files.map(|(last, bytes)| (prefix.index_name(&last), bytes)).collect())
    }
}

impl Inventory {
    /// About `count` more files, or `None` at the end.
    pub async fn next_page(&mut self, count: usize) -> Result<Option<Vec<File>>> {
        if self.spaces.is_empty() {
            return Ok(None);
        }
        let view = self.shelf.partition.current().await?;
        let mut files = if self.from.is_none() { index_files(&view) } else { Vec::new() };
        let from = self.from.get_or_insert_default();
        while let Some((space, rest)) = self.spaces.split_first() {
            let mut entries = view.entries(space.starting(""));
            entries.cursor.seek(from);
            while let Some((key, value)) = entries.next().await? {
                if files.len() >= count {
                    *from = key.to_vec();
                    return Ok(Some(files));
                }
                // A slice of the key would keep its whole segment in memory.
                let own_key = || Some(Bytes::copy_from_slice(&key));
                let file =
                    |blob: Blob| File { shared: view.folder().file_of(&blob), key: own_key() };
                files.extend(blobs_of(&key, &value)?.into_iter().map(file));
            }
            self.spaces = rest;
            from.clear();
        }
        Ok(Some(files))
    }
}

fn index_files(view: &View) -> Vec<File> {
    let heads = view.runs.iter().map(|held| held.file.clone());
    let volumes = view.runs.iter().flat_map(|held| held.run.volumes());
    let files = heads.chain(volumes.map(|volume| view.folder().file_of(volume)));
    files.map(|shared| File { shared, key: None }).collect()
}

impl File {
    /// Its name at the stores.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The key of the object that it is a part of; `None` for a part of the index.
    pub fn object(&self) -> Option<String> {
        split_object(self.key.as_ref()?).map(|(object, _)| object)
    }

    /// How it is shared. It may hold a key.
    pub fn seal(&self) -> &Seal {
        &self.shared.seal
    }

    /// The size of its data.
    pub fn data_bytes(&self) -> u64 {
        self.shared.bytes
    }

    /// The level of the links that carry it.
    pub fn level(&self) -> Level {
        self.shared.level
    }

    /// Each share's number, and the id of its store if that is still configured.
    pub fn holders(&self) -> impl Iterator<Item = (u8, u16)> {
        let numbered = (1..=u8::MAX).zip(&self.shared.peers);
        numbered.filter_map(|(number, peer)| Some((number, peer.as_ref()?.store.id)))
    }

    /// Whether a store lists it. That costs no pad.
    pub async fn is_at(&self, store: u16) -> Result<bool> {
        let (peer, mut is_there) = (self.peer(store)?, false);
        let visit = |ending: &str, _| {
            is_there |= ending.is_empty();
            Ok(())
        };
        peer.list(self.name(), visit).await.map_err(at(peer))?;
        Ok(is_there)
    }

    /// Downloads `blocks` from these stores, and checks their tags.
    pub async fn scrub(&self, blocks: Range<u64>, stores: &[u16]) -> Result<Scrubbed> {
        self.shared.scrub(blocks, stores).await
    }

    /// Rebuilds a store's share through the gateway, from k verified ones.
    pub async fn restore(&self, store: u16) -> Result<()> {
        restore(&self.shared, self.peer(store)?).await
    }

    fn peer(&self, store: u16) -> Result<&std::sync::Arc<Peer>> {
        let peer = self.shared.peers.iter().flatten().find(|peer| peer.store.id == store);
        peer.ok_or_else(|| crate::Error::Invalid(format!("store {store} has no share of the file")))
    }
}
