//! Keys between any two sites.
//!
//! A key that must cross relays is the XOR of `threshold` parts, each on a path of its own. So
//! fewer relays than that learn nothing, and since every part bears the same label and tag, they
//! can change nothing unnoticed either.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use archistar_assurance::Level;
use archistar_encryptor::{Pipe, TAG_BYTES, VouchedKey};
use archistar_link::{Hop, Refusal, Request};
use archistar_topology::{Cargo, Route};
use archistar_version::Versions;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use zeroize::Zeroizing;

use crate::{Config, Network};

/// A part passes unread through the relays, so it has versions apart from the links'. They cover
/// the consumers' labels too.
const VERSIONS: Versions = Versions::new("the relayed key", 1..=1);
/// The most key that one call sends.
pub const MAX_KEY_BYTES: usize = 8 << 10;
const MAX_LABEL_BYTES: usize = 4 << 10;
/// More than a record's other fields take.
const RECORD_OVERHEAD_BYTES: usize = 128;
const ASSEMBLY_TIMEOUT: Duration = Duration::from_secs(60);
const INBOX_DELIVERIES: usize = 16;

type Receipt = Result<(), String>;
/// The open circuits to one site at one level, by path. One key at a time uses them.
type Circuits = tokio::sync::Mutex<HashMap<Vec<String>, Hop>>;

/// A key that another site has sent.
pub struct Delivery {
    /// The site that sent it.
    pub origin: String,
    /// The level of the circuits that carried it.
    pub level: Level,
    /// What the sender said of it. Relays can read this.
    pub label: Vec<u8>,
    /// The key.
    pub key: Zeroizing<Vec<u8>>,
    /// The sender waits for this: the key is safe here, or the reason why it is refused.
    pub receipt: oneshot::Sender<Receipt>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Heading {
    version: u8,
    /// The newest that the sender knows. If a relay has talked it into an older one, a receiver
    /// that knows the newer one too sees it here.
    newest: u8,
    consumer: String,
    label: Vec<u8>,
    tag: [u8; TAG_BYTES],
}

/// Every version starts with these fields, so that any release can answer with a [`Receipt`].
#[derive(Serialize, Deserialize)]
struct Part {
    heading: Heading,
    share: Zeroizing<Vec<u8>>,
}

#[derive(Default)]
struct Assembly {
    shares: HashMap<Vec<String>, Zeroizing<Vec<u8>>>,
    receipt: watch::Sender<Option<Receipt>>,
}

pub(crate) struct State {
    circuits: HashMap<(String, Level), Circuits>,
    assemblies: Mutex<HashMap<(String, Level, Heading), Assembly>>,
    consumers: Mutex<HashMap<String, mpsc::Sender<Delivery>>>,
}

impl State {
    pub fn new(config: &Config) -> Self {
        let sites = config.routes.iter().filter_map(|route| route.path.last());
        let ends =
            sites.flat_map(|site| [Level::Its, Level::Computational].map(|l| (site.clone(), l)));
        let circuits = ends.map(|end| (end, Circuits::default())).collect();
        Self { circuits, assemblies: Mutex::default(), consumers: Mutex::default() }
    }
}

impl Network {
    /// The keys that other sites send to `consumer` here.
    pub fn receive_keys(&self, consumer: &str) -> mpsc::Receiver<Delivery> {
        let (sender, receiver) = mpsc::channel(INBOX_DELIVERIES);
        self.keys.consumers.lock().expect("not poisoned").insert(consumer.into(), sender);
        receiver
    }

    /// How many bits of key could go to `site` now, as far as this site's own links show; `None`
    /// if no route leads there.
    pub fn key_stock_bits(&self, site: &str) -> Option<u64> {
        self.routes_to(Cargo::Keys, site).next()?;
        let routes = self.enough(self.key_routes(site)).unwrap_or_default();
        Some(routes.iter().map(|route| self.pad_bits(route)).min().unwrap_or(0))
    }

    /// A link of its own first, then the paths that start with the most pad.
    fn key_routes<'a>(&'a self, site: &'a str) -> Vec<&'a Route> {
        let mut routes: Vec<_> = self.routes_to(Cargo::Keys, site).collect();
        routes.sort_by_cached_key(|route| (route.path.len() > 2, Reverse(self.pad_bits(route))));
        routes
    }

    fn pad_bits(&self, route: &Route) -> u64 {
        self.next_link(route).map_or(0, |link| link.free_pad_bits())
    }

    /// Makes a key of `bytes`, and returns it once `consumer` at `site` has accepted it too.
    pub async fn send_key(
        &self,
        site: &str,
        level: Level,
        (consumer, label): (&str, &[u8]),
        bytes: usize,
    ) -> Result<Zeroizing<Vec<u8>>, Refusal> {
        let circuits = self.keys.circuits.get(&(site.into(), level));
        let Some(circuits) = circuits.filter(|_| self.key_stock_bits(site).is_some()) else {
            return Err(Refusal::Never(format!("too few disjoint paths lead to {site:?}")));
        };
        if bytes > MAX_KEY_BYTES || label.len() > MAX_LABEL_BYTES {
            return Err(Refusal::Never("the key or its label is too long".into()));
        }
        let send_bytes = (bytes + label.len() + consumer.len() + RECORD_OVERHEAD_BYTES) as u64;
        let request = Request { send_bytes, ..Request::default() };
        let mut circuits = circuits.lock().await;
        let mut outcome = Err(anyhow!("no attempt was made"));
        // A kept circuit may have died unnoticed, so a failure gets one more try on new ones.
        for _ in 0..2 {
            // Taken out, so that a call that is cancelled leaves no half-used circuit behind.
            let mut hops = self.prepare(site, level, request, &mut circuits).await?;
            outcome = self.deal(&mut hops, consumer, label, bytes).await;
            if outcome.is_ok() {
                circuits.extend(hops);
                break;
            }
            circuits.clear();
        }
        let (key, receipt) = outcome.map_err(|error| Refusal::Down(format!("{error:#}")))?;
        receipt.map(|()| key).map_err(Refusal::Never)
    }

    /// The first of `routes` that keep a key secret: a link of its own, or `threshold` paths.
    fn enough<'a>(&self, routes: Vec<&'a Route>) -> Option<Vec<&'a Route>> {
        match routes.iter().find(|route| route.path.len() == 2) {
            Some(&direct) => Some(vec![direct]),
            None => routes.get(..self.config.threshold).map(<[_]>::to_vec),
        }
    }

    /// Circuits on enough live routes, each with the pad for `request`.
    async fn prepare(
        &self,
        site: &str,
        level: Level,
        request: Request,
        kept: &mut HashMap<Vec<String>, Hop>,
    ) -> Result<Vec<(Vec<String>, Hop)>, Refusal> {
        let (mut live, mut hops) = (Vec::new(), Vec::new());
        let mut refusal = Refusal::Never(format!("too few disjoint paths lead to {site:?}"));
        for route in self.key_routes(site) {
            let ready = async {
                if level == Level::Its {
                    self.admit_along(route, request).await?;
                }
                match kept.remove(&route.path).filter(|hop| !hop.closed.is_cancelled()) {
                    Some(hop) => Ok(hop),
                    None => self.open(route, level).await,
                }
            };
            match ready.await {
                Ok(hop) => {
                    live.push(route);
                    hops.push((route.path.clone(), hop));
                }
                Err(failure) => refusal = failure,
            }
            if self.enough(live.clone()).is_some() {
                return Ok(hops);
            }
        }
        Err(refusal)
    }

    /// Sends one random share on each circuit. Their sum is the key.
    async fn deal(
        &self,
        hops: &mut [(Vec<String>, Hop)],
        consumer: &str,
        label: &[u8],
        bytes: usize,
    ) -> anyhow::Result<(Zeroizing<Vec<u8>>, Receipt)> {
        let mut shares = vec![Zeroizing::new(vec![0; VouchedKey::COST_BYTES + bytes]); hops.len()];
        let mut randomness = self.config.randomness.open()?;
        shares.iter_mut().try_for_each(|share| randomness.read_exact(share))?;
        let vouched = combine(shares.iter())?;
        let (version, consumer, label) = (VERSIONS.newest(), consumer.into(), label.into());
        let heading = Heading { version, newest: version, consumer, label, tag: vouched.tag() };

        let send = hops.iter_mut().zip(shares).map(|((_, hop), share)| {
            let part = Part { heading: heading.clone(), share };
            hop.ask::<Receipt>(part)
        });
        let receipts = timeout(ASSEMBLY_TIMEOUT, try_join_all(send)).await??;
        Ok((vouched.key, receipts.into_iter().collect()))
    }

    /// Takes the parts that arrive on one circuit, and answers each when its key is whole.
    pub(crate) async fn collect_keys(
        &self,
        route: &Route,
        level: Level,
        mut pipe: Pipe,
    ) -> anyhow::Result<()> {
        loop {
            let Part { heading, share } = pipe.receive().await?;
            if let Err(unknown) = VERSIONS.check(heading.version) {
                pipe.send(&Receipt::Err(format!("at {}: {unknown}", self.site()))).await?;
                continue;
            }
            let name = (route.path[0].clone(), level, heading);
            let (mut receipt, whole) = {
                let mut assemblies = self.keys.assemblies.lock().expect("not poisoned");
                // Whoever waited for these has given up.
                assemblies.retain(|_, assembly| !assembly.receipt.is_closed());
                let assembly = assemblies.entry(name.clone()).or_default();
                assembly.shares.insert(route.path.clone(), share);
                let is_whole =
                    route.path.len() == 2 || assembly.shares.len() == self.config.threshold;
                (assembly.receipt.subscribe(), is_whole.then(|| assemblies.remove(&name)).flatten())
            };
            if let Some(assembly) = whole {
                let delivered = self.deliver(name, &assembly).await;
                assembly.receipt.send_replace(Some(delivered.map_err(|error| error.to_string())));
            }
            let receipt =
                timeout(ASSEMBLY_TIMEOUT, receipt.wait_for(Option::is_some)).await??.clone();
            pipe.send(&receipt.context("no receipt")?).await?;
        }
    }

    async fn deliver(
        &self,
        (origin, level, heading): (String, Level, Heading),
        assembly: &Assembly,
    ) -> anyhow::Result<()> {
        let vouched = combine(assembly.shares.values())?;
        ensure!(vouched.matches(&heading.tag), "a relay altered the key");
        let consumer =
            self.keys.consumers.lock().expect("not poisoned").get(&heading.consumer).cloned();
        let absent = || anyhow!("{} does not run {:?}", self.site(), heading.consumer);
        let (receipt, received) = oneshot::channel();
        let (label, key) = (heading.label.clone(), vouched.key);
        let delivery = Delivery { origin, level, label, key, receipt };
        consumer.ok_or_else(absent)?.send(delivery).await.map_err(|_| absent())?;
        received.await.map_err(|_| absent())?.map_err(anyhow::Error::msg)
    }
}

/// The key that `shares` add up to.
fn combine<'a>(
    mut shares: impl Iterator<Item = &'a Zeroizing<Vec<u8>>>,
) -> anyhow::Result<VouchedKey> {
    let mut sum = shares.next().context("a key has no parts")?.clone();
    for share in shares {
        ensure!(share.len() == sum.len(), "a relay altered the key's length");
        sum.iter_mut().zip(share.iter()).for_each(|(sum, byte)| *sum ^= byte);
    }
    Ok(VouchedKey::new(&sum, &[])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_has_the_bytes_of_version_1() {
        let (consumer, label) = ("kme".into(), vec![7]);
        let heading = Heading { version: 1, newest: 2, consumer, label, tag: [9; 16] };
        let bytes = postcard::to_stdvec(&Part { heading, share: vec![5, 6].into() }).unwrap();
        assert_eq!(bytes, [&b"\x01\x02\x03kme\x01\x07"[..], &[9; 16], &[2, 5, 6]].concat());
    }

    #[test]
    fn a_relay_cannot_change_its_part_unnoticed() {
        let part = |step: u8| Zeroizing::new((1..=64).map(|i| step.wrapping_mul(i)).collect());
        let parts: [Zeroizing<Vec<u8>>; 2] = [part(37), part(202)];
        let sent = combine(parts.iter()).unwrap();
        assert!(combine(parts.iter().rev()).unwrap().matches(&sent.tag()));
        assert!(parts.iter().all(|part| !part.ends_with(&sent.key)));
        for bit in 0..8 * 64 {
            let mut changed = parts.clone();
            changed[1][bit / 8] ^= 1 << (bit % 8);
            assert!(!combine(changed.iter()).unwrap().matches(&sent.tag()), "bit {bit}");
        }
        assert!(combine([&parts[0], &parts[1][1..].to_vec().into()].into_iter()).is_err());
    }
}
