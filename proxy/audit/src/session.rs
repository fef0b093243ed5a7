//! The auditor's side.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::ops::Range;
use std::time::Duration;

use archistar_assurance::Level::Computational;
use futures::future::try_join_all;
use tokio::time::timeout;

use crate::manifest::length;
use crate::wire::{Answer, Flaw, Mask, Masks, Request, Terms};
use crate::{Element, Error, Manifest, Node, Ticket, Verdict, judge};

/// Into how many slices a range that failed is cut.
const FAN_OUT: u64 = 16;
/// After so many rounds, what is left is not narrowed down further.
const MAX_ROUNDS: usize = 256;
/// Stops a node that stays at work for ever.
const TIME_PER_BLOCK: Duration = Duration::from_millis(100);
const TIME_PER_ROUND: Duration = Duration::from_secs(300);

/// By entry, the stores that cannot hash it.
pub type Complaints = BTreeMap<u32, BTreeMap<u16, Flaw>>;

/// The result of a round.
#[derive(Debug)]
pub enum Outcome {
    /// Every node answered, and these slices failed.
    Answered(Vec<Inconsistency>),
    /// Some nodes gave no answer, since they lack something.
    Complaints(Complaints),
}

/// Blocks whose shares do not lie on one polynomial.
#[derive(Clone, Debug)]
pub struct Inconsistency {
    /// The blocks of the manifest.
    pub blocks: Range<u64>,
    /// The stores whose answers were wrong, if there are enough nodes to tell. A node can get
    /// another named by dealing it a wrong part of the mask, so only the tags prove blame.
    pub suspects: BTreeSet<u16>,
}

/// The audit of one sealed manifest.
pub struct Session {
    ticket: Ticket,
    /// The holders, in the ticket's order.
    nodes: Vec<Node>,
    /// For each, the stores whose parts of its mask the auditor has to bring.
    unreached: Vec<Vec<u16>>,
}

impl Session {
    /// For an outsider. `nodes` are the ticket's holders in its order, and must reach each other.
    pub fn new(ticket: Ticket, nodes: Vec<Node>) -> Self {
        Self { ticket, unreached: vec![Vec::new(); nodes.len()], nodes }
    }

    /// For a gateway, which seals the manifest, and relays between nodes that have no other way.
    pub async fn seal(manifest: &Manifest, nodes: Vec<Node>) -> Result<Self, Error> {
        let ticket = manifest.ticket();
        let seal = async |node: &Node| {
            let recall = Request::Recall(ticket.manifest);
            let mut peers: Option<Vec<u16>> = node.ask(Computational, &recall, 0).await?;
            if peers.is_none() {
                let seal = Request::Seal { manifest: manifest.clone(), store: node.id };
                peers = node.ask(Computational, &seal, 0).await?;
            }
            let reached = [peers.unwrap_or_default(), vec![node.id]].concat();
            Ok(nodes.iter().map(|other| other.id).filter(|id| !reached.contains(id)).collect())
        };
        let unreached = try_join_all(nodes.iter().map(seal).collect::<Vec<_>>()).await?;
        Ok(Self { ticket, nodes, unreached })
    }

    /// What an outsider needs to repeat this audit.
    pub fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    /// Whether the nodes need the gateway to make their masks.
    pub fn is_relayed(&self) -> bool {
        self.unreached.iter().any(|stores| !stores.is_empty())
    }

    /// Has a gateway relay all masks from now on, as when a link between nodes is down.
    pub fn relay_all(&mut self) {
        let others = |node: &Node| {
            self.nodes.iter().map(|other| other.id).filter(|id| *id != node.id).collect()
        };
        self.unreached = self.nodes.iter().map(others).collect();
    }

    /// Challenges the nodes once, on all entries but the `skipped`.
    pub async fn check(&self, skipped: Vec<u32>) -> Result<Outcome, Error> {
        self.round(0..self.ticket.blocks, 1, skipped).await
    }

    /// Narrows failed blocks down to single ones, or to ranges that are damaged throughout.
    pub async fn narrow(&self, mut open: Vec<Inconsistency>) -> Result<Vec<Inconsistency>, Error> {
        let (mut found, mut rounds) = (Vec::new(), 0..MAX_ROUNDS);
        while let Some(failed) = open.pop() {
            let slices = length(&failed.blocks).min(FAN_OUT);
            if slices == 1 || rounds.next().is_none() {
                found.push(failed);
                continue;
            }
            match self.round(failed.blocks.clone(), slices as u8, Vec::new()).await? {
                Outcome::Answered(parts) if (parts.len() as u64) < FAN_OUT => open.extend(parts),
                _ => found.push(failed),
            }
        }
        Ok(found)
    }

    /// Whether these blocks fail a fresh challenge.
    pub async fn fails_again(&self, blocks: Range<u64>) -> Result<bool, Error> {
        let outcome = self.round(blocks, 1, Vec::new()).await?;
        Ok(matches!(outcome, Outcome::Answered(failed) if !failed.is_empty()))
    }

    async fn round(
        &self,
        blocks: Range<u64>,
        slices: u8,
        skipped: Vec<u32>,
    ) -> Result<Outcome, Error> {
        let (manifest, challenge) = (self.ticket.manifest, Element::random());
        let terms = Terms { manifest, challenge, blocks, slices, skipped };
        let relayed = self.relay(&terms).await?;
        let challenges = zip(&self.nodes, relayed).map(|(n, parts)| self.ask(n, &terms, parts));
        let answers = try_join_all(challenges.collect::<Vec<_>>()).await?;

        let (mut sums, mut complaints) = (Vec::new(), Complaints::new());
        for (holder, answer) in zip(&self.ticket.holders, answers) {
            match answer {
                Answer::Sums(own) => sums.push((holder.number, own)),
                Answer::Complaints(own) => own.into_iter().for_each(|(entry, flaw)| {
                    complaints.entry(entry).or_default().insert(holder.store, flaw);
                }),
            }
        }
        if !complaints.is_empty() {
            return Ok(Outcome::Complaints(complaints));
        }
        let failed = terms.slices().enumerate().filter_map(|(slice, blocks)| {
            let answers: Vec<_> = sums.iter().map(|(number, own)| (*number, own[slice])).collect();
            let Verdict::Inconsistent(wrong) = judge(&answers, self.ticket.k.into()) else {
                return None;
            };
            let wrong = wrong.unwrap_or_default();
            let suspects = self.ticket.holders.iter().filter(|h| wrong.contains(&h.number));
            Some(Inconsistency { blocks, suspects: suspects.map(|holder| holder.store).collect() })
        });
        Ok(Outcome::Answered(failed.collect()))
    }

    /// For each node, the parts of its mask that it cannot fetch itself.
    async fn relay(&self, terms: &Terms) -> Result<Vec<Vec<(u16, Mask)>>, Error> {
        let mut relayed = vec![Vec::new(); self.nodes.len()];
        let fetch = async |dealer: &Node| {
            let lacks = |at: &usize| self.unreached[*at].contains(&dealer.id);
            let takers: Vec<_> = (0..self.nodes.len()).filter(lacks).collect();
            if takers.is_empty() {
                return Ok(Vec::new());
            }
            let stores = takers.iter().map(|&at| self.nodes[at].id).collect();
            let deal = Request::Deal { terms: terms.clone(), stores };
            let reply_bytes = takers.len() * reply_bytes(terms);
            let parts: Masks = dealer.ask(self.ticket.level, &deal, reply_bytes).await?;
            Ok(zip(takers, parts.0).map(|(at, part)| (at, (dealer.id, part))).collect())
        };
        let dealt = try_join_all(self.nodes.iter().map(fetch).collect::<Vec<_>>()).await?;
        dealt.into_iter().flatten().for_each(|(at, part)| relayed[at].push(part));
        Ok(relayed)
    }

    /// An answer is public, so only parts of a mask need the bucket's level.
    async fn ask(
        &self,
        node: &Node,
        terms: &Terms,
        brought: Vec<(u16, Mask)>,
    ) -> Result<Answer, Error> {
        let level = if brought.is_empty() { Computational } else { self.ticket.level };
        let challenge = Request::Challenge { terms: terms.clone(), brought };
        let blocks = u32::try_from(length(&terms.blocks)).unwrap_or(u32::MAX);
        let answer = node.ask(level, &challenge, reply_bytes(terms));
        let answer = timeout(TIME_PER_ROUND + TIME_PER_BLOCK * blocks, answer).await;
        let answer = answer.map_err(|_| node.failed("no answer in time"))??;
        let is_entry = |&(entry, _): &(u32, Flaw)| u64::from(entry) < self.ticket.files;
        let fits = match &answer {
            Answer::Sums(sums) => sums.len() == usize::from(terms.slices),
            Answer::Complaints(all) => !all.is_empty() && all.iter().all(is_entry),
        };
        fits.then_some(answer).ok_or_else(|| node.failed("its answer does not fit the challenge"))
    }
}

fn reply_bytes(terms: &Terms) -> usize {
    usize::from(terms.slices) * size_of::<Element>()
}
