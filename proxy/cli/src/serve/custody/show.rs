//! Results as text. Objects' keys are quoted and escaped, since users chose them.

use archistar_audit::wire::Flaw;
use archistar_custody::{Finding, Report, Status};

use super::request::Done;

pub fn report(report: &Report) {
    let Report { files, blocks, scrubbed_blocks, mended_between_nodes, mended_by_gateway, .. } =
        report;
    println!("checked {blocks} blocks of {files} files; {scrubbed_blocks} were downloaded");
    if let Some((spot, confidence)) = report.spot_check.zip(report.confidence) {
        // Rounded down, so that it never reads as certainty.
        let percent = (confidence * 1e4).floor().min(9999.0) / 100.0;
        println!(
            "damage to a fraction of {} of a bucket's blocks shows with {percent}% confidence",
            spot.damage
        );
    }
    if mended_between_nodes + mended_by_gateway > 0 {
        println!(
            "mended {mended_between_nodes} between nodes and {mended_by_gateway} through the gateway"
        );
    }
    for Finding { store, flaw, file, bucket, object } in &report.findings {
        let flaw = if *flaw == Flaw::Missing { "lacks" } else { "has damaged" };
        let object = object.as_ref().map(|object| format!(", {object:?}")).unwrap_or_default();
        println!(
            "{store} {flaw} {file} ({}{object})",
            bucket.as_deref().unwrap_or("the catalogue")
        );
    }
    report.flawed.iter().for_each(|(store, count)| println!("{store}: {count} missing or bad"));
    report.unreachable.iter().for_each(|(store, why)| println!("{store} does not answer: {why}"));
    report.problems.iter().for_each(|problem| println!("{problem}"));
    match (report.ok, report.faulty.join(", ")) {
        (true, _) => println!("ok"),
        (false, faulty) if faulty.is_empty() => println!("not ok"),
        (false, faulty) => println!("faulty: {faulty}"),
    }
}

pub fn done(Done { done, files, versions, uploads, .. }: &Done) {
    let counts =
        [("files written anew", files), ("versions erased", versions), ("uploads erased", uploads)];
    for (what, count) in counts.into_iter().filter(|(_, count)| **count > 0) {
        println!("{what}: {count}");
    }
    println!("{}", if *done { "done" } else { "under way; `archistar-proxy status` shows it" });
}

pub fn status(status: &Status) {
    let audit = status.last_audit.as_ref().map(|audit| {
        let verdict =
            if audit.ok { "ok".into() } else { format!("failed {}", audit.faulty.join(", ")) };
        format!("{}, {verdict}", ago(audit.finished_unix_s))
    });
    println!("last audit    {}", audit.as_deref().unwrap_or("never"));
    println!("last renewal  {}", status.last_renewal_unix_s.map_or("never".into(), ago));
    for (store, shares) in status.repair_backlog.iter().filter(|(_, shares)| **shares > 0) {
        println!("backlog       {shares} at {store}");
    }
    status.jobs.iter().for_each(|job| println!("under way     {job}"));
    for (store, why) in &status.waiting_for_key {
        println!("waits for key to {store}: {why}");
    }
}

fn ago(unix_s: u64) -> String {
    match archistar_service::now_unix_s().cast_unsigned().saturating_sub(unix_s) / 60 {
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
