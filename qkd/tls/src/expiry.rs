//! When certificates run out.

use std::path::{Path, PathBuf};

use archistar_service::now_unix_s;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use serde::{Deserialize, Serialize};

pub(crate) const DAY_S: i64 = 24 * 3600;
/// From this long before its end, a certificate is due for renewal.
pub(crate) const NOTICE_S: i64 = 30 * DAY_S;

/// When the first certificate or revocation list in a file runs out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Expiry {
    /// The file.
    pub file: PathBuf,
    /// Seconds since 1970.
    pub expires_s: i64,
}

impl Expiry {
    pub(crate) fn earliest<'a>(
        file: &Path,
        times: impl Iterator<Item = &'a Asn1TimeRef>,
    ) -> anyhow::Result<Option<Self>> {
        let times = times.map(unix_s).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(times.into_iter().min().map(|expires_s| Self { file: file.into(), expires_s }))
    }

    /// What to tell the operator, from 30 days before the end.
    pub fn warning(&self) -> Option<String> {
        let file = self.file.display();
        match self.expires_s - now_unix_s() {
            ..=0 => Some(format!("{file} has expired; renew it")),
            left_s @ ..NOTICE_S => {
                Some(format!("{file} expires within {} days; renew it", left_s / DAY_S + 1))
            }
            _ => None,
        }
    }
}

pub(crate) fn unix_s(time: &Asn1TimeRef) -> anyhow::Result<i64> {
    // Not `from_unix`: on 32-bit ARM, Rust's time_t is narrower than that of the system's OpenSSL.
    let since = Asn1Time::from_str("19700101000000Z")?.diff(time)?;
    Ok(i64::from(since.days) * DAY_S + i64::from(since.secs))
}
