//! One audit or repair: over every shelf, page by page.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use archistar_audit::wire::Flaw;
use archistar_vault::custody::{Shelf, Watch};
use archistar_vault::{self as vault, Vault};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::examine::{Examiner, Flawed, PAGE_FILES, Portion};
use crate::journal::Journal;
use crate::{Finding, Report, SpotCheck, shelf_of};

const MAX_SPOT_BLOCKS: u32 = 100_000;
/// More missing files than this are no writes in flight, and are not asked for one by one.
const MAX_SECOND_LOOKS: usize = 256;
/// A second round mends what showed only once the first had been mended.
const MENDING_ROUNDS: usize = 2;

/// What to audit, and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// One bucket, instead of all and the catalogue.
    pub bucket: Option<String>,
    /// Some blocks, instead of all.
    pub spot_check: Option<SpotCheck>,
    /// Whether to download the shares even from storage nodes.
    pub scrub: bool,
    /// Whether an outsider is to repeat the audit.
    pub tickets: bool,
}

struct Audit<'a> {
    examiner: Examiner<'a>,
    journal: &'a Journal,
}

pub async fn run(vault: &Vault, journal: &Journal, scope: &Scope, mend: bool) -> Result<Report> {
    if let Some(SpotCheck { blocks, damage }) = scope.spot_check {
        let is_sound = (1..=MAX_SPOT_BLOCKS).contains(&blocks) && damage > 0.0 && damage <= 1.0;
        ensure!(
            is_sound,
            "a spot check has 1 to {MAX_SPOT_BLOCKS} blocks, and damage above 0 up to 1"
        );
    }
    let watch = vault.watch();
    let mut audit = Audit { examiner: Examiner::new(vault, scope, mend), journal };
    audit.call_the_roll().await;
    let shelves = match &scope.bucket {
        Some(bucket) => vec![shelf_of(vault, bucket).await?],
        None => match vault.shelves().await {
            Ok(buckets) => [vec![vault.catalog()], buckets].concat(),
            Err(error) => {
                audit.examiner.report.add_failure("no bucket was checked", &error);
                Vec::new()
            }
        },
    };
    for shelf in &shelves {
        if let Err(error) = audit.shelf(shelf).await {
            let what = shelf.bucket.as_deref().unwrap_or("the catalogue");
            audit
                .examiner
                .report
                .add_failure(&format!("{what} was not checked to its end"), &error);
        }
    }
    let report = audit.conclude(&shelves, watch);
    // A partial audit can show that something is wrong, but not that nothing is.
    if !report.ok || (scope.bucket.is_none() && scope.spot_check.is_none()) {
        _ = journal.note_audit(&report).inspect_err(|error| tracing::warn!("{error:#}"));
    }
    tracing::info!(ok = report.ok, faulty = ?report.faulty, files = report.files, mend, "audit done");
    Ok(report)
}

impl Audit<'_> {
    async fn call_the_roll(&mut self) {
        let vault = self.examiner.vault;
        let stores: Vec<_> = vault.stores().map(|store| store.id).collect();
        let answers = join_all(stores.iter().map(|&id| vault.probe(id)).collect::<Vec<_>>()).await;
        for (store, answer) in stores.into_iter().zip(answers) {
            self.examiner.down.extend(answer.err().map(|error| (store, error.to_string())));
        }
    }

    async fn shelf(&mut self, shelf: &Shelf) -> vault::Result<()> {
        if let Some(spot_check) = self.examiner.scope.spot_check {
            return self.page(shelf, spot_check.draw(shelf).await?).await;
        }
        let mut inventory = shelf.inventory();
        while let Some(files) = inventory.next_page(PAGE_FILES).await? {
            self.page(shelf, files.into_iter().map(Portion::whole).collect()).await?;
        }
        self.marks(shelf).await
    }

    async fn page(&mut self, shelf: &Shelf, portions: Vec<Portion>) -> vault::Result<()> {
        let report = &mut self.examiner.report;
        report.files +=
            portions.iter().map(|p| p.file.name()).collect::<BTreeSet<_>>().len() as u64;
        report.blocks += portions.iter().map(|p| p.blocks.end - p.blocks.start).sum::<u64>();
        let mut flawed = self.examine(shelf, portions).await?;
        for _ in 0..if self.examiner.mends { MENDING_ROUNDS } else { 0 } {
            self.examiner.mend(&flawed, self.journal).await;
            let again = flawed.into_iter().map(|flawed| Portion::whole(flawed.file)).collect();
            flawed = self.examine(shelf, again).await?;
        }
        for Flawed { file, stores, problem } in flawed {
            let (bucket, object) = (shelf.bucket.clone(), file.object());
            for (&store, &flaw) in &stores {
                let (store, file) = (self.examiner.name(store), file.name().into());
                let (bucket, object) = (bucket.clone(), object.clone());
                self.examiner.report.add(Finding { store, flaw, file, bucket, object });
            }
            if let Some(problem) = problem {
                let of = object.map_or("the index".into(), |object| format!("{object:?}"));
                let bucket = bucket.as_deref().unwrap_or("the catalogue");
                self.examiner
                    .report
                    .add_problem(format!("{}, of {of} in {bucket}: {problem}", file.name()));
            }
        }
        Ok(())
    }

    /// The flaws that are neither a write in flight nor a file that has been replaced since.
    async fn examine(
        &mut self,
        shelf: &Shelf,
        portions: Vec<Portion>,
    ) -> vault::Result<Vec<Flawed>> {
        let mut flawed = self.examiner.examine(&shelf.prefix(), portions).await?;
        let is_missing =
            |flawed: &Flawed| flawed.stores.values().any(|flaw| *flaw == Flaw::Missing);
        flawed = still_needed(shelf, flawed).await?;
        if !flawed.iter().any(is_missing) {
            return Ok(flawed);
        }
        self.let_writes_land().await;
        // A listing only says which files are worth examining again: a store may list what it lacks.
        let (mut lacking, mut landed) = (Vec::new(), Vec::new());
        for (looks, flawed) in flawed.into_iter().enumerate() {
            match looks < MAX_SECOND_LOOKS && has_landed(&flawed).await {
                true => landed.push(Portion::whole(flawed.file)),
                false => lacking.push(flawed),
            }
        }
        lacking.extend(self.examiner.examine(&shelf.prefix(), landed).await?);
        still_needed(shelf, lacking).await
    }

    async fn marks(&mut self, shelf: &Shelf) -> vault::Result<()> {
        let stores = self.examiner.vault.stores().map(|store| store.id);
        let stores: Vec<_> = stores.filter(|id| !self.examiner.down.contains_key(id)).collect();
        let mut missing = shelf.missing_marks(&stores).await?;
        if !missing.is_empty() && !self.examiner.mends {
            self.let_writes_land().await;
            let still = shelf.missing_marks(&stores).await?;
            missing.retain(|mark| still.contains(mark));
        }
        for (store, file) in missing {
            if self.examiner.mends && shelf.restore_mark(store, &file).await.is_ok() {
                self.examiner.report.mended_by_gateway += 1;
                continue;
            }
            let (store, bucket) = (self.examiner.name(store), shelf.bucket.clone());
            self.examiner.report.add(Finding {
                store,
                flaw: Flaw::Missing,
                file,
                bucket,
                object: None,
            });
        }
        Ok(())
    }

    async fn let_writes_land(&self) {
        sleep(2 * self.examiner.vault.tuning().patience).await;
    }

    /// Reading an index heals it, so some damage is seen only by the read.
    fn conclude(mut self, shelves: &[Shelf], mut watch: Watch) -> Report {
        let buckets: BTreeMap<_, _> = shelves.iter().map(|s| (s.prefix(), &s.bucket)).collect();
        for noticed in watch.noticed().into_iter().filter(|_| !self.examiner.mends) {
            let prefix = noticed.file.split('/').next();
            let Some(&bucket) = prefix.and_then(|prefix| buckets.get(prefix)) else { continue };
            let flaw = if noticed.is_missing { Flaw::Missing } else { Flaw::Damaged };
            let (store, bucket) = (self.examiner.name(noticed.store), bucket.clone());
            self.examiner.report.add(Finding {
                store,
                flaw,
                file: noticed.file,
                bucket,
                object: None,
            });
        }
        let down =
            self.examiner.down.iter().map(|(&id, why)| (self.examiner.name(id), why.clone()));
        let (unreachable, spot_check) = (down.collect(), self.examiner.scope.spot_check);
        let confidence = spot_check.map(SpotCheck::confidence);
        let mut report = Report { unreachable, spot_check, confidence, ..self.examiner.report };
        report.conclude();
        report
    }
}

/// Whether a store now lists the share that it lacked.
async fn has_landed(Flawed { file, stores, .. }: &Flawed) -> bool {
    for (&store, &flaw) in stores {
        if flaw == Flaw::Missing && file.is_at(store).await == Ok(true) {
            return true;
        }
    }
    false
}

async fn still_needed(shelf: &Shelf, flawed: Vec<Flawed>) -> vault::Result<Vec<Flawed>> {
    if flawed.is_empty() {
        return Ok(flawed);
    }
    let files: Vec<_> = flawed.iter().map(|flawed| &flawed.file).collect();
    let needed = shelf.needs(&files).await?;
    Ok(flawed
        .into_iter()
        .zip(needed)
        .filter_map(|(flawed, needed)| needed.then_some(flawed))
        .collect())
}
