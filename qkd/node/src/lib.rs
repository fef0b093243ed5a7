//! The daemon that runs a site's links, and the provisioning of its configuration.

mod admin;
mod config;
mod daemon;
mod metrics;
mod provision;
mod status;

pub use admin::fetch_status;
pub use config::Config;
pub use daemon::run;
pub use provision::{Changes, Plan, check_topology, provision};
pub use status::Status;
