//! TLS for every endpoint, and the authority that issues its certificates.
//!
//! An [`Endpoint`] prefers TLS 1.3 with X25519MLKEM768, and follows its files as they change.

mod authority;
mod config;
mod connector;
mod endpoint;
mod expiry;

pub use authority::{Algorithm, Authority, Holder, Issued};
pub use config::Tls;
pub use connector::Connector;
pub use endpoint::{Endpoint, Peer};
pub use expiry::Expiry;
