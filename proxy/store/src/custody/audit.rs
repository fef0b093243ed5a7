//! Making masks, and answering challenges.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use archistar_audit::wire::{Answer, Flaw, Mask, Masks, Request, Terms};
use archistar_audit::{Challenge, Digest, Element, Holder, Manifest};
use archistar_gf256::WORD_BYTES;
use futures::future::try_join_all;
use s3s::auth::Credentials;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::recent::Recent;
use super::share::Share;
use super::{Custody, random_bytes};
use crate::folder::Folder;
use crate::rights::Access;

/// About 100 MB of sealed manifests.
const MAX_SEALED_ENTRIES: usize = 1 << 20;
/// What a manifest weighs at least, so that there are never too many to search.
const MIN_WEIGHT: usize = 256;
const MAX_NAME_BYTES: usize = 128;
const MAX_DEALINGS: usize = 256;
const MAX_HASHING: usize = 2;

pub struct Audits {
    sealed: Recent<Digest, Arc<Sealed>>,
    /// The coefficients of this node's random polynomials: k for each slice.
    dealings: Recent<Terms, Arc<[u8]>>,
    hashing: Semaphore,
}

struct Sealed {
    manifest: Manifest,
    own: Holder,
}

impl Audits {
    pub fn new() -> Self {
        let (sealed, dealings) = (Recent::new(MAX_SEALED_ENTRIES), Recent::new(MAX_DEALINGS));
        Self { sealed, dealings, hashing: Semaphore::new(MAX_HASHING) }
    }
}

impl Custody {
    pub(super) fn recall(&self, digest: Digest) -> Option<Vec<u16>> {
        self.audits.sealed.get(&digest).map(|sealed| self.peers_at(sealed.manifest.level))
    }

    pub(super) fn seal(
        &self,
        caller: &Credentials,
        manifest: Manifest,
        store: u16,
    ) -> Result<Option<Vec<u16>>> {
        self.require(caller, Access::Read, &manifest.prefix)?;
        let Manifest { k, holders, entries, .. } = &manifest;
        let stores: BTreeSet<_> = holders.iter().map(|holder| holder.store).collect();
        let numbers: BTreeSet<_> = holders.iter().map(|holder| holder.number).collect();
        let is_sound = [stores.len(), numbers.len()] == [holders.len(); 2]
            && !numbers.contains(&0)
            && *k > 0
            && entries.iter().all(|entry| entry.name.len() <= MAX_NAME_BYTES);
        let own = holders.iter().find(|holder| is_sound && holder.store == store);
        let own = *own.context("the manifest is malformed")?;
        let (digest, weight) = (manifest.ticket().manifest, entries.len().max(MIN_WEIGHT));
        self.audits.sealed.offer(digest, Arc::new(Sealed { manifest, own }), weight);
        Ok(self.recall(digest))
    }

    /// A peer gets its own part only. Whoever may read the shares may have every part.
    pub(super) fn deal(
        &self,
        caller: &Credentials,
        terms: &Terms,
        stores: &[u16],
    ) -> Result<Vec<Mask>> {
        let sealed = self.sealed(terms)?;
        if self.rights.peer(caller).is_none_or(|peer| stores != [peer]) {
            self.require(caller, Access::Read, &sealed.manifest.prefix)?;
        }
        let takers = sealed.manifest.holders.iter().filter(|h| stores.contains(&h.store));
        takers.map(|holder| self.part_of_mask(&sealed, terms, holder.number)).collect()
    }

    pub(super) async fn challenge(
        &self,
        caller: &Credentials,
        terms: Terms,
        brought: Vec<(u16, Mask)>,
    ) -> Result<Answer> {
        let sealed = self.sealed(&terms)?;
        // Whoever brings parts of the mask could know the others too.
        let access = if brought.is_empty() { Access::Audit } else { Access::Read };
        self.require(caller, access, &sealed.manifest.prefix)?;
        let mask = self.mask(&sealed, &terms, &brought).await?;

        let _turn = self.audits.hashing.acquire().await?;
        let abandoned = CancellationToken::new();
        let _waiting = abandoned.clone().drop_guard();
        let hashed = self.on_disk(move |folder| hash(folder, &sealed, &terms, &abandoned));
        Ok(match hashed.await? {
            Answer::Sums(sums) => Answer::Sums(zip(sums, mask).map(|(s, m)| s + m).collect()),
            complaints => complaints,
        })
    }

    fn sealed(&self, terms: &Terms) -> Result<Arc<Sealed>> {
        let skipped = &terms.skipped;
        let is_sound = skipped.len() <= Manifest::MAX_ENTRIES && skipped.is_sorted();
        ensure!(is_sound && terms.slices > 0, "the terms are malformed");
        let sealed = self.audits.sealed.get(&terms.manifest);
        sealed.context("the manifest is not sealed here; have a gateway seal it again")
    }

    /// This node's share of the sum of all holders' random polynomials.
    async fn mask(&self, sealed: &Sealed, terms: &Terms, brought: &[(u16, Mask)]) -> Result<Mask> {
        let fetch = async |dealer: u16| -> Result<Mask> {
            if dealer == sealed.own.store {
                return self.part_of_mask(sealed, terms, sealed.own.number);
            }
            if let Some((_, part)) = brought.iter().find(|(store, _)| *store == dealer) {
                return Ok(part.clone());
            }
            let deal = Request::Deal { terms: terms.clone(), stores: vec![sealed.own.store] };
            let bytes = usize::from(terms.slices) * WORD_BYTES;
            let parts: Masks = self.peer(dealer)?.ask(sealed.manifest.level, &deal, bytes).await?;
            Ok(parts.0.concat())
        };
        let fetches: Vec<_> = sealed.manifest.holders.iter().map(|h| fetch(h.store)).collect();
        let (parts, slices) = (try_join_all(fetches).await?, usize::from(terms.slices));
        ensure!(parts.iter().all(|part| part.len() == slices), "a part of the mask does not fit");
        Ok((0..slices).map(|slice| parts.iter().map(|part| part[slice]).sum()).collect())
    }

    fn part_of_mask(&self, sealed: &Sealed, terms: &Terms, number: u8) -> Result<Mask> {
        let polynomial_bytes = usize::from(sealed.manifest.k) * WORD_BYTES;
        let dealings = &self.audits.dealings;
        if dealings.get(terms).is_none() {
            let drawn =
                random_bytes(&self.randomness, usize::from(terms.slices) * polynomial_bytes)?;
            dealings.offer(terms.clone(), drawn.into(), 1);
        }
        let dealing = dealings.get(terms).context("too many audits are under way")?;
        let polynomials = dealing.chunks(polynomial_bytes);
        Ok(polynomials.map(|polynomial| Element::share(polynomial.as_chunks().0, number)).collect())
    }
}

/// The answer, but for its mask.
fn hash(
    folder: &Folder,
    Sealed { manifest, own }: &Sealed,
    terms: &Terms,
    abandoned: &CancellationToken,
) -> Result<Answer> {
    let challenge = Challenge::new(terms.challenge);
    let (mut sums, mut complaints) = (Vec::new(), BTreeMap::new());
    for slice in terms.slices() {
        let mut hasher = challenge.hasher();
        for (index, blocks) in manifest.locate(slice) {
            let (entry, index) = (&manifest.entries[index], index as u32);
            if terms.skipped.binary_search(&index).is_ok() {
                continue;
            }
            let name = format!("{}{}", manifest.prefix, entry.name);
            let hashed = Share::open(folder, &name, entry.data_bytes).and_then(|share| {
                let found = (share.outline.scheme().k(), share.outline.number());
                if found != (manifest.k.into(), own.number) {
                    return Err(Flaw::Damaged);
                }
                let mut wanted = blocks.take_while(|_| !abandoned.is_cancelled());
                wanted.try_for_each(|block| share.hash(block, &mut hasher))
            });
            ensure!(!abandoned.is_cancelled(), "the auditor has left");
            complaints.extend(hashed.err().map(|flaw| (index, flaw)));
        }
        sums.push(hasher.finish());
    }
    Ok(match complaints.is_empty() {
        true => Answer::Sums(sums),
        false => Answer::Complaints(complaints.into_iter().collect()),
    })
}
