//! Audits and repairs on storage nodes over loopback, and the long jobs on stores in memory, in
//! virtual time.

mod audits;
mod erasure;
#[allow(dead_code, reason = "the vault's tests use the rest")]
#[path = "../../../vault/tests/vault/memory.rs"]
mod memory;
mod moves;
mod nodes;
mod pad;
mod peers;
mod renewal;
#[allow(dead_code, reason = "the vault's tests use the rest")]
#[path = "../../../vault/tests/vault/rig.rs"]
mod rig;

use std::path::Path;

use archistar_custody::{Custodian, Outcome, Report, Scope, Started};
use archistar_vault::custody::Shelf;
use archistar_vault::{Bucket, Config, Vault};
use tempfile::TempDir;

/// A gateway with its state folder. Dropping it is a crash.
struct Gateway {
    vault: Vault,
    custodian: Custodian,
    state: TempDir,
}

impl Gateway {
    fn new(config: Config) -> Self {
        Self::resume(config, tempfile::tempdir().unwrap())
    }

    fn resume(config: Config, state: TempDir) -> Self {
        let vault = Vault::open(config).unwrap();
        Self { custodian: Custodian::open(vault.clone(), state.path()).unwrap(), vault, state }
    }

    fn crash(self) -> TempDir {
        self.state
    }

    fn state(&self) -> &Path {
        self.state.path()
    }

    async fn bucket(&self, name: &str) -> Bucket {
        self.vault.bucket(name).await.unwrap()
    }

    async fn shelf(&self, name: &str) -> Shelf {
        let mut shelves = self.vault.shelves().await.unwrap().into_iter();
        shelves.find(|shelf| shelf.bucket.as_deref() == Some(name)).unwrap()
    }

    async fn audit(&self) -> Report {
        self.custodian.audit(&Scope::default()).await.unwrap()
    }

    async fn repair(&self) -> Report {
        finish(self.custodian.repair(None, false).await).await.report.unwrap()
    }

    async fn expect_whole(&self) {
        let report = self.audit().await;
        assert!(report.ok, "{report:#?}");
    }

    /// Lets virtual time pass until no job is left.
    async fn settle(&self) {
        for _ in 0..1000 {
            if self.custodian.status().jobs.is_empty() {
                return;
            }
            rig::pass(1).await;
        }
        panic!("{:?}", self.custodian.status());
    }
}

async fn finish(started: anyhow::Result<Started>) -> Outcome {
    started.unwrap().outcome().await.unwrap()
}
