//! A bitstream, and the description by which orders and slots name it.

use std::path::Path;

use anyhow::{Context, ensure};
use archistar_fpga::Fabric;
use archistar_service::read_at_most;
use openssl::sha::sha512;
use serde::{Deserialize, Serialize};

/// Twice what the XC7Z020 takes.
pub const MAX_BITSTREAM_BYTES: u64 = 8 << 20;

pub type Digest = [u8; 64];

#[derive(Clone, Serialize, Deserialize)]
pub struct Configuration {
    /// For people only.
    pub name: String,
    pub bytes: u64,
    #[serde(with = "hex")]
    pub sha512: Digest,
}

impl Configuration {
    pub fn of(path: &Path, bitstream: &[u8]) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Self { name, bytes: bitstream.len() as u64, sha512: sha512(bitstream) }
    }

    pub fn check(&self, bitstream: &[u8]) -> anyhow::Result<()> {
        ensure!(sha512(bitstream) == self.sha512, "the bitstream is not the one that was signed");
        Ok(())
    }
}

pub fn check_size(bytes: u64) -> anyhow::Result<()> {
    ensure!(bytes <= MAX_BITSTREAM_BYTES, "a bitstream has at most {MAX_BITSTREAM_BYTES} bytes");
    Ok(())
}

pub fn read_bitstream(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let bitstream = read_at_most(path, MAX_BITSTREAM_BYTES + 1)?;
        check_size(bitstream.len() as u64)?;
        Fabric::check(&bitstream)?;
        anyhow::Ok(bitstream)
    };
    read().with_context(|| path.display().to_string())
}
