//! A board's configurations. A slot is a file: a line of JSON, and then the bitstream.
//!
//! Nothing here is trusted. Each switch checks the bitstream against a freshly signed digest.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use archistar_service::read_at_most;
use archistar_service::{parse_json, write_private};
use archistar_version::Versions;
use serde::{Deserialize, Serialize};

use crate::configuration::{Configuration, MAX_BITSTREAM_BYTES};
use crate::message::Slot;

pub const SLOTS: u8 = 16;
const VERSIONS: Versions = Versions::new("the slot", 1..=1);
const MAX_HEADER_BYTES: u64 = 4096;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u8,
    configuration: Configuration,
}

pub struct Slots {
    folder: PathBuf,
    contents: Vec<Slot>,
    _lock: File,
}

impl Slots {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = File::open(folder)?;
        lock.try_lock().map_err(|_| anyhow!("another process is using these slots"))?;
        // A power cut leaves the draft of the slot that was being written.
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp") {
                fs::remove_file(entry.path())?;
            }
        }
        let contents = (0..SLOTS).map(|slot| describe(&path(folder, slot))).collect();
        Ok(Self { folder: folder.into(), contents, _lock: lock })
    }

    pub fn contents(&self) -> &[Slot] {
        &self.contents
    }

    /// Replaces a slot durably, and all at once.
    pub fn store(
        &mut self,
        slot: u8,
        configuration: Configuration,
        bitstream: &[u8],
    ) -> anyhow::Result<()> {
        ensure!(slot < SLOTS, "the slots are numbered from 0 to {}", SLOTS - 1);
        configuration.check(bitstream)?;
        let header = Header { version: VERSIONS.newest(), configuration };
        let line = serde_json::to_vec(&header)?;
        ensure!((line.len() as u64) < MAX_HEADER_BYTES, "the configuration's name is too long");
        write_private(&path(&self.folder, slot), &[&line[..], b"\n", bitstream].concat())?;
        self.contents[usize::from(slot)] = Slot::Holds(header.configuration);
        Ok(())
    }

    /// The bitstream from the first slot that has it intact. A damaged one is marked as such.
    pub fn load(&mut self, wanted: &Configuration) -> anyhow::Result<Vec<u8>> {
        let mut failure = anyhow!("no slot holds {}; send it first", wanted.name);
        for (slot, content) in (0..).zip(&mut self.contents) {
            if matches!(content, Slot::Holds(held) if held.sha512 == wanted.sha512) {
                match bitstream(&path(&self.folder, slot), wanted) {
                    Ok(bitstream) => return Ok(bitstream),
                    Err(error) => {
                        *content = Slot::Unreadable(format!("{error:#}"));
                        failure = error.context(format!("slot {slot} is damaged"));
                    }
                }
            }
        }
        Err(failure)
    }
}

fn path(folder: &Path, slot: u8) -> PathBuf {
    folder.join(format!("{slot:02}.slot"))
}

fn header_bytes(file: &[u8]) -> anyhow::Result<usize> {
    Ok(1 + file.iter().position(|&byte| byte == b'\n').context("it has no header")?)
}

fn describe(path: &Path) -> Slot {
    let header = match read_at_most(path, MAX_HEADER_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Slot::Empty,
        Err(error) => Err(error.into()),
        Ok(start) => header_bytes(&start).and_then(|end| parse_json(&start[..end], VERSIONS)),
    };
    match header {
        Ok(Header { configuration, .. }) => Slot::Holds(configuration),
        Err(error) => Slot::Unreadable(format!("{error:#}")),
    }
}

fn bitstream(path: &Path, wanted: &Configuration) -> anyhow::Result<Vec<u8>> {
    let mut file = read_at_most(path, MAX_HEADER_BYTES + MAX_BITSTREAM_BYTES)?;
    file.drain(..header_bytes(&file)?);
    wanted.check(&file).map(|()| file)
}
