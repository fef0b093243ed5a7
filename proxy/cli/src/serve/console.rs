//! Tells the console how the gateway is doing.

use std::time::{Duration, Instant};

use archistar_assurance::Randomness;
use archistar_console::{Audit, Bucket, Erasure, Source, Storage, Store};
use archistar_custody::{Custodian, LastAudit, PendingErasure};
use archistar_s3::Traffic;
use archistar_vault::{self as vault, Mode, Vault};
use futures::future::{BoxFuture, join_all};
use prometheus_client::registry::Registry;

/// Less than Prometheus waits for a scrape.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Parts {
    pub vault: Vault,
    pub custodian: Custodian,
    pub traffic: Traffic,
    pub randomness: Randomness,
}

impl Source for Parts {
    fn storage(&self) -> BoxFuture<'_, Storage> {
        Box::pin(async {
            let probes = join_all(self.vault.stores().map(|store| probe(&self.vault, store.id)));
            let (answers, buckets) = tokio::join!(probes, in_time(self.vault.buckets()));
            let status = self.custodian.status();
            let stores = self.vault.stores().zip(answers).map(|(store, answer)| Store {
                name: store.name.clone(),
                answer,
                takes_its: store.its.is_some(),
                backlog: status.repair_backlog.get(&store.name).copied().unwrap_or(0),
                shortage: status.waiting_for_key.get(&store.name).cloned(),
            });
            Storage {
                stores: stores.collect(),
                buckets: buckets.map(|buckets| buckets.into_iter().map(bucket).collect()),
                randomness: self.randomness.to_string(),
                last_audit: status.last_audit.map(audit),
                last_renewal_unix_s: status.last_renewal_unix_s,
                erasures: status.pending_erasures.into_iter().map(erasure).collect(),
                jobs: status.jobs,
            }
        })
    }

    fn register(&self, registry: &mut Registry) {
        self.traffic.register(registry);
    }
}

async fn probe(vault: &Vault, store: u16) -> Result<Duration, String> {
    let asked = Instant::now();
    in_time(vault.probe(store)).await.map(|()| asked.elapsed())
}

async fn in_time<T>(work: impl Future<Output = Result<T, impl ToString>>) -> Result<T, String> {
    let outcome = tokio::time::timeout(PATIENCE, work).await.map_err(|_| "no answer in time")?;
    outcome.map_err(|error| error.to_string())
}

fn bucket(vault::Bucket { name, owner, policy, .. }: vault::Bucket) -> Bucket {
    let sharing = match policy.scheme.mode() {
        Mode::RobustShamir => "Shamir, with tags",
        Mode::RobustKrawczyk => "Krawczyk, with tags",
        Mode::Shamir => "Shamir, without tags",
        Mode::Krawczyk => "Krawczyk, without tags",
        Mode::Replication => "plain copies",
    };
    let (k, n) = (policy.scheme.k(), policy.scheme.n());
    Bucket { name, owner, level: policy.level.to_string(), sharing, k, n }
}

fn audit(LastAudit { finished_unix_s, ok, faulty }: LastAudit) -> Audit {
    Audit { finished_unix_s, ok, faulty }
}

fn erasure(PendingErasure { since_unix_s, unreached, .. }: PendingErasure) -> Erasure {
    Erasure { since_unix_s, unreached }
}
