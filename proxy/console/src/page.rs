//! What the templates are given. They escape all of it.

use archistar_access_log::Health;
use askama::Template;

use crate::node::{Link, RouteUse, Status};
use crate::units::{self, counted, scaled};
use crate::{Bucket, Storage};

/// The size of the chart of error rates, as in its `viewBox`.
const CHART: (f64, f64) = (120.0, 28.0);
/// The chart's top edge, unless a block lies above it.
const CHART_QBER: f64 = 0.06;

#[derive(Template)]
#[template(path = "login.html")]
pub struct Login {
    pub refusal: Option<&'static str>,
}

#[derive(Template)]
#[template(path = "overview.html")]
pub struct Overview<'a> {
    operator: &'a str,
    site: String,
    links: Vec<Link>,
    routes: Vec<RouteUse>,
    /// Why the node does not answer.
    node_problem: Option<String>,
    storage: &'a Storage,
    log: Health,
    now_unix_s: u64,
}

/// One of the figures at the top.
struct Tile {
    label: &'static str,
    figure: String,
    note: String,
    tone: &'static str,
}

impl<'a> Overview<'a> {
    pub fn new(
        operator: &'a str,
        node: Option<anyhow::Result<Status>>,
        storage: &'a Storage,
        log: Health,
    ) -> Self {
        let node = node.transpose();
        let node_problem = node.as_ref().err().map(|error| format!("{error:#}"));
        let (site, links, routes) = match node {
            Ok(Some(Status { site, links, routes })) => (site, links, routes),
            _ => ("Gateway".into(), Vec::new(), Vec::new()),
        };
        let now_unix_s = archistar_service::now_unix_s().cast_unsigned();
        Self { operator, site, links, routes, node_problem, storage, log, now_unix_s }
    }

    fn tiles(&self) -> [Tile; 4] {
        [self.links_tile(), self.stores_tile(), self.audit_tile(), self.backlog_tile()]
    }

    fn links_tile(&self) -> Tile {
        let (all, tones) = (self.links.len(), self.links.iter().map(|link| link.condition().1));
        let up = self.links.iter().filter(|link| link.up && link.has_key).count();
        let alarms = self.links.iter().filter(|link| link.alarm.is_some()).count();
        let rate_bps = self.links.iter().filter(|it| it.up).map(|link| link.key_rate_bps);
        let rate = scaled(rate_bps.fold(0.0, |sum, rate| sum + rate), "bit/s");
        let worst = ["bad", "warn"].into_iter().find(|&tone| tones.clone().any(|it| it == tone));
        let count = format!("{up} of {all} up");
        let (figure, note, tone) = match (&self.node_problem, all, alarms) {
            (Some(_), ..) => ("Unknown".into(), "the node does not answer".into(), "bad"),
            (None, 0, _) => ("None".into(), "no node is configured".into(), "plain"),
            (None, _, 0) => (count, format!("{rate} of key"), worst.unwrap_or("good")),
            (None, _, _) => (count, counted(alarms as u64, "alarm"), "bad"),
        };
        Tile { label: "Links", figure, note, tone }
    }

    fn stores_tile(&self) -> Tile {
        let Storage { stores, buckets, .. } = self.storage;
        let up = stores.iter().filter(|store| store.answer.is_ok()).count();
        let needed = buckets.iter().flatten().map(|bucket| bucket.k).max();
        let (note, tone) = match needed {
            _ if buckets.is_err() => ("the index cannot be read".into(), "bad"),
            Some(k) if up < k => (format!("a read needs {k}"), "bad"),
            _ => (
                needed.map(|k| format!("a read needs {k}")).unwrap_or_default(),
                if up < stores.len() { "warn" } else { "good" },
            ),
        };
        Tile { label: "Stores", figure: format!("{up} of {} answer", stores.len()), note, tone }
    }

    fn audit_tile(&self) -> Tile {
        let (figure, note, tone) = match &self.storage.last_audit {
            Some(audit) if audit.ok => ("Passed", self.ago(&audit.finished_unix_s), "good"),
            Some(audit) => ("Failed", self.ago(&audit.finished_unix_s), "bad"),
            None => ("None yet", "run archistar-proxy audit".into(), "warn"),
        };
        Tile { label: "Last audit", figure: figure.into(), note, tone }
    }

    fn backlog_tile(&self) -> Tile {
        let (shares, jobs) = (self.storage.backlog(), self.storage.jobs.len() as u64);
        Tile {
            label: "Repair backlog",
            figure: counted(shares, "share"),
            note: counted(jobs, "job") + " under way",
            tone: if shares == 0 { "good" } else { "warn" },
        }
    }

    fn rests_on(&self, bucket: &Bucket) -> String {
        let is_emulated = self.links.iter().any(|link| link.emulated);
        let link = if is_emulated { ", emulated link" } else { "" };
        let secrecy = if bucket.k == 1 { "every store can read it; " } else { "" };
        format!("{secrecy}{}{link}", self.storage.randomness)
    }

    fn ago(&self, unix_s: &u64) -> String {
        units::ago(self.now_unix_s.saturating_sub(*unix_s))
    }

    fn date(&self, unix_s: &u64) -> String {
        units::date(*unix_s)
    }
}

impl Link {
    /// A word, and its tone.
    fn condition(&self) -> (&'static str, &'static str) {
        match (&self.alarm, self.up, &self.problem) {
            (Some(_), ..) => ("alarm", "bad"),
            (None, false, _) => ("down", "bad"),
            (None, true, Some(_)) => ("no key", "warn"),
            (None, true, None) => ("up", "good"),
        }
    }

    fn reason(&self) -> Option<&str> {
        self.alarm.as_deref().or(self.problem.as_deref())
    }

    /// The level, and what it rests on.
    fn level(&self) -> (&str, &str) {
        let (level, rest) = self.assurance.split_once(" (").unwrap_or((&self.assurance, ""));
        (level, rest.trim_end_matches(')'))
    }

    fn qber_percent(&self) -> String {
        self.qber.map_or("–".into(), |qber| format!("{:.2}%", qber * 100.0))
    }

    fn key_rate(&self) -> String {
        scaled(self.key_rate_bps, "bit/s")
    }

    fn reserves(&self) -> [String; 2] {
        [&self.send, &self.receive].map(|key| scaled(key.stock_bits as f64, "bit"))
    }

    /// The last blocks' error rates, as the points of a line.
    fn chart(&self) -> Option<String> {
        let rates: Vec<_> = self.recent.iter().filter_map(|block| block.qber).collect();
        let steps = rates.len().checked_sub(1).filter(|&steps| steps > 0)? as f64;
        let top = rates.iter().copied().fold(CHART_QBER, f64::max);
        let points = rates.iter().enumerate().map(|(step, qber)| {
            format!("{:.1},{:.1} ", CHART.0 * step as f64 / steps, CHART.1 * (1.0 - qber / top))
        });
        Some(points.collect())
    }
}
