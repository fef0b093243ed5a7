//! Rebuilds bad shares: between storage nodes where that is safe, and else through the gateway.

use std::collections::BTreeMap;
use std::iter::zip;

use anyhow::{Context, Result, ensure};
use archistar_assurance::Level;
use archistar_audit::wire::{Order, Request, Testimony, WINDOW_BYTES};
use archistar_audit::{Challenge, Element, Holder, Node, Verdict, judge};
use archistar_shares::{Decoder, Inspector, Mode, Piece};
use archistar_vault::Vault;
use archistar_vault::custody::File;
use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};

use crate::examine::{Examiner, Flawed};
use crate::is_want_of_key;
use crate::journal::Journal;

const CONCURRENT_FILES: usize = 4;
/// What a padded link may be asked to hold key for at once.
const PADDED_WINDOW_BYTES: u64 = 64 << 10;

/// By level and store, the stores that its node reaches.
type Links = BTreeMap<(Level, u16), Vec<u16>>;

/// Who rebuilds one share. The first k witnesses are the helpers.
struct Crew {
    target: (Holder, Node),
    witnesses: Vec<(Holder, Node)>,
}

impl Examiner<'_> {
    /// Examining the files again shows what could not be mended.
    pub async fn mend(&mut self, flawed: &[Flawed], journal: &Journal) {
        let (links, mut shares) = (self.links(flawed).await, Vec::new());
        let mut counts: BTreeMap<_, u64> = BTreeMap::new();
        for (flawed, &store) in flawed.iter().flat_map(|f| f.stores.keys().map(move |s| (f, s))) {
            *counts.entry(store).or_default() += 1;
            shares.push(mend_share(
                self.vault,
                &flawed.file,
                store,
                self.crew(flawed, store, &links),
            ));
        }
        for (store, count) in counts {
            journal.adjust_backlog(&self.name(store), |known| known.max(count));
        }
        let mut mended = stream::iter(shares).buffer_unordered(CONCURRENT_FILES);
        while let Some((store, outcome)) = mended.next().await {
            match outcome {
                Ok(true) => self.report.mended_between_nodes += 1,
                Ok(false) => self.report.mended_by_gateway += 1,
                Err(error) => {
                    tracing::warn!(store = self.name(store), "a share was not mended: {error:#}");
                    self.report.lacks_key |= is_want_of_key(&error);
                    continue;
                }
            }
            journal.adjust_backlog(&self.name(store), |known| known.saturating_sub(1));
        }
    }

    async fn links(&self, flawed: &[Flawed]) -> Links {
        let mut links = Links::new();
        for file in flawed.iter().map(|flawed| &flawed.file) {
            for (_, store) in file.holders().collect::<Vec<_>>() {
                let key = (file.level(), store);
                if !links.contains_key(&key) && !self.down.contains_key(&store) {
                    let (node, request) = (self.nodes(&[store]).remove(0), Request::Peers(key.0));
                    links.insert(
                        key,
                        node.ask(Level::Computational, &request, 0).await.unwrap_or_default(),
                    );
                }
            }
        }
        links
    }

    /// A lying helper must not get its forgery tagged, so in a robust mode k honest nodes besides
    /// the target have to agree with the result. That takes 2k − 1 witnesses.
    fn crew(
        &self,
        Flawed { file, stores, .. }: &Flawed,
        target: u16,
        links: &Links,
    ) -> Option<Crew> {
        let (scheme, level) = (file.seal().scheme(), file.level());
        let member =
            |(number, store)| Some((Holder { store, number }, self.nodes(&[store]).pop()?));
        let is_sound = |store: &u16| !stores.contains_key(store) && !self.down.contains_key(store);
        let reaches = |from, to| links.get(&(level, from)).is_some_and(|peers| peers.contains(&to));
        let (mut helpers, mut others) = (Vec::<(u8, u16)>::new(), Vec::new());
        for (number, store) in file.holders().filter(|(_, store)| is_sound(store)) {
            let is_linked =
                |&(_, other): &(u8, u16)| reaches(store, other) && reaches(other, store);
            let helps = helpers.len() < scheme.k()
                && reaches(target, store)
                && helpers.iter().all(is_linked);
            if helps { &mut helpers } else { &mut others }.push((number, store));
        }
        let is_robust = matches!(scheme.mode(), Mode::RobustShamir | Mode::RobustKrawczyk);
        let more = others.get(..if is_robust { scheme.k() - 1 } else { 0 })?;
        let witnesses = helpers.iter().chain(more).copied().map(member).collect::<Option<_>>()?;
        let target = member(file.holders().find(|(_, store)| *store == target)?)?;
        (helpers.len() == scheme.k()).then_some(Crew { target, witnesses })
    }
}

/// Also says whether the nodes did it among themselves.
async fn mend_share(
    vault: &Vault,
    file: &File,
    store: u16,
    crew: Option<Crew>,
) -> (u16, Result<bool>) {
    if let Some(crew) = crew {
        match crew.rebuild(vault, file).await {
            Ok(()) => return (store, Ok(true)),
            Err(error) => tracing::warn!(file = file.name(), "no rebuild between nodes: {error:#}"),
        }
    }
    (store, file.restore(store).await.map(|()| false).map_err(Into::into))
}

impl Crew {
    async fn rebuild(&self, vault: &Vault, file: &File) -> Result<()> {
        let (scheme, level, data_bytes) = (file.seal().scheme(), file.level(), file.data_bytes());
        let mut order = Order {
            id: Element::random().0,
            name: file.name().into(),
            level,
            scheme,
            data_bytes,
            stripes: 0..0,
            helpers: self.witnesses[..scheme.k()].iter().map(|(holder, _)| *holder).collect(),
            target: self.target.0,
        };
        let window_bytes = if level == Level::Its { PADDED_WINDOW_BYTES } else { WINDOW_BYTES };
        let step = (window_bytes / scheme.payload_bytes(u64::MAX, 0)).max(1);
        while !order.is_last() {
            let start = order.stripes.end;
            order.stripes = start..scheme.stripe_count(data_bytes).min(start + step);
            vault.pace(order.target.store, order.payload_bytes() as u64).await?;
            let payloads = self.gather(&order).await?;
            let testimonies = self.confirm(&order, &payloads).await?;
            let close = self.retag(file, &order, payloads, &testimonies)?;
            self.target.1.ask::<()>(level, &close, 0).await?;
        }
        Ok(())
    }

    /// Has the helpers split their payloads, and the target add them up.
    async fn gather(&self, order: &Order) -> Result<Bytes> {
        let split = async |(holder, node): &(Holder, Node)| {
            let split = Request::Split { order: order.clone(), store: holder.store };
            node.ask::<()>(order.level, &split, 0).await
        };
        try_join_all(self.witnesses[..order.helpers.len()].iter().map(split).collect::<Vec<_>>())
            .await?;
        let gather = Request::Gather(order.clone());
        let payloads: Bytes =
            self.target.1.ask(order.level, &gather, order.payload_bytes()).await?;
        ensure!(payloads.len() == order.payload_bytes(), "the payloads have the wrong length");
        Ok(payloads)
    }

    /// Checks, with a challenge drawn only now, that the payloads lie on the witnesses' polynomial.
    async fn confirm(&self, order: &Order, payloads: &[u8]) -> Result<Vec<Testimony>> {
        let challenge = Element::random();
        let witness = Request::Witness { order: order.clone(), challenge };
        let records = order.scheme.share_range(order.data_bytes, order.stripes.clone());
        let bytes =
            (records.end - records.start + order.scheme.head_bytes()) as usize - payloads.len();
        let asks = self.witnesses.iter().map(|(_, node)| node.ask(order.level, &witness, bytes));
        let testimonies: Vec<Testimony> = try_join_all(asks.collect::<Vec<_>>()).await?;
        let mut hashes = self.numbered(testimonies.iter().map(|testimony| testimony.hash));
        hashes.push((order.target.number, Challenge::new(challenge).hash(payloads)));
        let verdict = judge(&hashes, order.scheme.k());
        ensure!(verdict == Verdict::Consistent, "the rebuilt payloads do not fit the other shares");
        Ok(testimonies)
    }

    fn retag(
        &self,
        file: &File,
        order: &Order,
        mut payloads: Bytes,
        testimonies: &[Testimony],
    ) -> Result<Request> {
        let (number, mut head, mut frames) = (order.target.number, Vec::new(), Vec::new());
        if order.stripes.start == 0 {
            let heads = self.numbered(testimonies.iter().map(|testimony| &testimony.head[..]));
            Decoder::new(file.seal())?.rebuild_head(&heads, number, &mut head)?;
        }
        let mut inspector = Inspector::new(file.seal())?;
        for (at, (stripe, bytes)) in zip(order.stripes.clone(), order.payload_sizes()).enumerate() {
            let others =
                testimonies.iter().map(|testimony| testimony.frames.get(at).map(|f| &f[..]));
            let others: Vec<_> =
                others.collect::<Option<_>>().context("a witness left out a frame")?;
            let (others, payload): (Vec<Piece>, _) =
                (self.numbered(others), payloads.split_to(bytes));
            frames.push(
                inspector.retag((order.data_bytes, stripe), &others, (number, &payload))?.into(),
            );
        }
        Ok(Request::Close { id: order.id, head: head.into(), frames })
    }

    /// Puts each witness's share number before its item.
    fn numbered<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<(u8, T)> {
        zip(self.witnesses.iter().map(|(holder, _)| holder.number), items).collect()
    }
}
