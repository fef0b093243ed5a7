//! What the home stores say is in the index folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Name;
use crate::Result;
use crate::stores::{Folder, Peer, gather};

pub struct Listing {
    pub runs: BTreeMap<Name, Sighting>,
    /// How many stores answered.
    pub answered: usize,
}

/// Where a run's files were seen, as positions among the home stores.
#[derive(Default)]
pub struct Sighting {
    pub heads: Vec<usize>,
    /// Those of its marks, each with its signature.
    pub marks: Vec<(usize, String)>,
    /// The sizes that the stores gave for their shares.
    pub share_bytes: Vec<u64>,
}

impl Listing {
    /// Lists enough stores that every write quorum includes one of them.
    pub async fn fetch(folder: &Folder) -> Result<Self> {
        let list = async |position: usize, peer: Arc<Peer>| {
            peer.list_index(folder.prefix).await.map(|files| (position, files))
        };
        let (home, quorum) = (folder.home(), folder.policies().least(|policy| policy.write_quorum));
        let needed = home.len() - usize::from(quorum) + 1;
        let home = home.iter().enumerate();
        let requests: Vec<_> = home.map(|(at, p)| (p.clone(), list(at, p.clone()))).collect();
        let mut listing = Self { runs: BTreeMap::new(), answered: 0 };
        for (position, files) in gather(requests, needed, folder.cluster.tuning.patience).await? {
            listing.answered += 1;
            files.iter().for_each(|(file, bytes)| listing.add(position, file, *bytes));
        }
        listing.check_marks(folder);
        Ok(listing)
    }

    fn add(&mut self, position: usize, file: &str, bytes: u64) {
        let Some((name, signature)) = Name::parse(file) else { return };
        let sighting = self.runs.entry(name).or_default();
        match signature {
            Some(signature) => sighting.marks.push((position, signature.to_owned())),
            None if sighting.heads.contains(&position) => {}
            None => {
                sighting.heads.push(position);
                sighting.share_bytes.push(bytes);
            }
        }
    }

    fn check_marks(&mut self, folder: &Folder) {
        for (name, sighting) in self.runs.iter_mut().filter(|(_, s)| !s.marks.is_empty()) {
            let genuine = name.signature(folder);
            sighting.marks.retain(|(_, signature)| *signature == genuine);
        }
    }
}

impl Sighting {
    pub fn is_marked(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The lower median, which one store cannot inflate.
    pub fn likely_share_bytes(&self) -> u64 {
        let mut sizes = self.share_bytes.clone();
        sizes.sort_unstable();
        sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }
}
