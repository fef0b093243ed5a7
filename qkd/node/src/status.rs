//! What a node tells its operator.

use std::collections::BTreeSet;
use std::fmt;

use archistar_tls::Expiry;
use archistar_topology::Route;
use serde::{Deserialize, Serialize};

/// A node's state.
#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub(crate) site: String,
    pub(crate) generation: u64,
    pub(crate) links: Vec<archistar_link::Status>,
    pub(crate) routes: Vec<RouteUse>,
    pub(crate) ipsec: Vec<archistar_ipsec::Status>,
    pub(crate) offload: Option<archistar_offload_client::Status>,
    pub(crate) certificates: BTreeSet<Expiry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RouteUse {
    pub(crate) route: Route,
    pub(crate) circuits: u64,
}

pub(crate) fn condition(link: &archistar_link::Status) -> String {
    match (&link.alarm, &link.problem, link.up) {
        (Some(alarm), ..) => format!("ALARM: {alarm}"),
        (None, Some(problem), _) => problem.clone(),
        (None, None, true) => "up".into(),
        (None, None, false) => "down".into(),
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, generation {}", self.site, self.generation)?;
        for link in &self.links {
            writeln!(f, "link to {}: {}", link.peer, condition(link))?;
            writeln!(f, "  level  {}", link.assurance)?;
            if let Some(qber) = link.qber {
                writeln!(
                    f,
                    "  QBER   {:.2}%, {:.0} bit/s of key",
                    qber * 100.0,
                    link.key_rate_bps
                )?;
            }
            let (send, receive) = (link.send.stock_bits, link.receive.stock_bits);
            writeln!(f, "  stock  {send} bits to send, {receive} to receive")?;
        }
        self.ipsec.iter().try_for_each(|tunnel| writeln!(f, "{tunnel}"))?;
        self.offload.iter().try_for_each(|offload| write!(f, "{offload}"))?;
        let mut warnings = self.certificates.iter().filter_map(Expiry::warning);
        warnings.try_for_each(|warning| writeln!(f, "warning: {warning}"))
    }
}
