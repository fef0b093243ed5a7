//! The configuration files of a head and of a board. Their paths are relative to the file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_fpga::Device;
use archistar_service::{read_config, read_small, read_small_text};
use async_nats::{Client, ConnectOptions, Event};
use serde::Deserialize;

const MAX_BOARDS: usize = 64;
const MAX_NAME_BYTES: usize = 64;
/// The most messages that wait for a subscriber. Further ones are dropped, and so sent again.
const MAX_PENDING_MESSAGES: usize = 2 * MAX_BOARDS;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeadConfig {
    pub key: PathBuf,
    pub boards: BTreeSet<String>,
    pub nats: Nats,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoardConfig {
    pub name: String,
    pub head_key: PathBuf,
    pub slots: PathBuf,
    pub sharing_core: PathBuf,
    pub fpga: Device,
    pub nats: Nats,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nats {
    url: String,
    token_file: Option<PathBuf>,
    ca: Option<PathBuf>,
}

impl HeadConfig {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut config: Self = read_config(path)?;
        let is_in_range = (1..=MAX_BOARDS).contains(&config.boards.len());
        ensure!(is_in_range, "{}: a fleet has from 1 to {MAX_BOARDS} boards", path.display());
        config.boards.iter().try_for_each(|name| check_name(path, name))?;
        resolve(path, config.nats.paths().chain([&mut config.key]));
        Ok(config)
    }
}

impl BoardConfig {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut config: Self = read_config(path)?;
        check_name(path, &config.name)?;
        resolve(path, [&mut config.head_key, &mut config.slots, &mut config.sharing_core]);
        resolve(path, config.nats.paths());
        if let Device::Model(socket) = &mut config.fpga {
            resolve(path, [socket]);
        }
        Ok(config)
    }
}

impl Nats {
    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.token_file.iter_mut().chain(&mut self.ca)
    }

    /// Connects, and from then on reconnects by itself.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let mut options = ConnectOptions::new().subscription_capacity(MAX_PENDING_MESSAGES);
        if let Some(path) = &self.token_file {
            options = options.token(read_small_text(path)?.trim().into());
        }
        if let Some(ca) = &self.ca {
            // The library reads it without a bound.
            read_small(ca)?;
            options = options.add_root_certificates(ca.clone()).require_tls(true);
        }
        let options = options.event_callback(|event| async move {
            if matches!(event, Event::Disconnected) {
                tracing::warn!("lost the NATS server; trying to join it again");
            }
        });
        let connected = options.name("archistar-fleet").connect(&self.url).await;
        connected.with_context(|| format!("cannot join the NATS server at {}", self.url))
    }
}

fn resolve<'a>(file: &Path, paths: impl IntoIterator<Item = &'a mut PathBuf>) {
    for path in paths {
        *path = file.parent().unwrap_or(file).join(&path);
    }
}

/// A name becomes part of a NATS subject.
fn check_name(file: &Path, name: &str) -> anyhow::Result<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
        "{}: {name:?} is no name for a board; use up to {MAX_NAME_BYTES} letters, digits, - and _",
        file.display()
    );
    Ok(())
}
