//! The gateway's admin socket. Whoever may open its folder is an administrator.
//!
//! A client sends one JSON request and closes its half, and the gateway sends one JSON reply.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use archistar_access_log::AccessLog;
use archistar_assurance::Randomness;
use archistar_custody::Custodian;
use archistar_s3::Users;
use archistar_vault::Vault;
use archistar_version::Versions;
use futures::{TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use super::config::Config;
use super::{buckets, custody, users};

const SOCKET: &str = "admin.sock";
const VERSIONS: Versions = Versions::new("the admin message", 1..=1);
/// Custody commands stay connected until their work is done.
const MAX_CLIENTS: usize = 64;
const MAX_MESSAGE_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    User(users::Request),
    Buckets,
    Custody(custody::Request),
    /// Asks where the access log ends.
    Log,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u8,
    content: T,
}

pub struct Admin {
    listener: UnixListener,
    vault: Vault,
    randomness: Randomness,
    users: Users,
    _lock: File,
}

impl Admin {
    pub fn bind(config: &Config, vault: Vault, users: Users) -> anyhow::Result<Self> {
        let (state, randomness) = (&config.state, config.randomness.clone());
        let bind = || {
            DirBuilder::new().recursive(true).mode(0o700).create(state)?;
            let folder = File::open(state)?;
            folder.try_lock().context("another gateway uses this folder")?;
            folder.set_permissions(Permissions::from_mode(0o700))?;
            let socket = socket_in(&folder);
            if socket.exists() {
                fs::remove_file(&socket)?;
            }
            anyhow::Ok(Self {
                listener: UnixListener::bind(socket)?,
                vault,
                randomness,
                users,
                _lock: folder,
            })
        };
        bind().with_context(|| state.display().to_string())
    }

    pub async fn serve(&self, custodian: &Custodian, log: &AccessLog) -> io::Result<()> {
        let clients = stream::try_unfold((), |()| async {
            self.listener.accept().await.map(|(client, _)| Some((client, ())))
        });
        let answer = |mut client| async move {
            let reply = self
                .answer(&mut client, custodian, log)
                .await
                .map_err(|error| format!("{error:#}"));
            if let Err(error) = send(&mut client, reply).await {
                tracing::warn!("an admin command lost its reply: {error}");
            }
            Ok(())
        };
        clients.try_for_each_concurrent(MAX_CLIENTS, answer).await
    }

    async fn answer(
        &self,
        client: &mut UnixStream,
        custodian: &Custodian,
        log: &AccessLog,
    ) -> anyhow::Result<Value> {
        match receive(client).await? {
            Request::User(request) => Ok(serde_json::to_value(request.answer(&self.users).await?)?),
            Request::Custody(request) => request.answer(custodian, log).await,
            Request::Log => Ok(serde_json::to_value(log.flush().await)?),
            Request::Buckets => {
                Ok(serde_json::to_value(buckets::answer(&self.vault, &self.randomness).await?)?)
            }
        }
    }
}

// The options of a command that asks a gateway one thing, and prints the answer.
#[derive(clap::Args)]
pub struct Gateway {
    /// The configuration of a running gateway
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Gateway {
    pub async fn ask<T: DeserializeOwned>(&self, request: Request) -> anyhow::Result<T> {
        ask(&Config::read(&self.config)?.state, request).await
    }

    pub fn print<T: Serialize>(&self, result: &T, show: fn(&T)) -> anyhow::Result<()> {
        match self.json {
            true => println!("{}", serde_json::to_string(result)?),
            false => show(result),
        }
        Ok(())
    }
}

/// Asks the gateway whose state folder this is.
pub async fn ask<T: DeserializeOwned>(state: &Path, request: Request) -> anyhow::Result<T> {
    let connect = async { UnixStream::connect(socket_in(&File::open(state)?)).await };
    let mut gateway = connect.await.with_context(|| {
        format!("{}: cannot reach the gateway; is it running?", state.join(SOCKET).display())
    })?;
    send(&mut gateway, request).await?;
    receive::<Result<T, String>>(&mut gateway).await?.map_err(|message| anyhow!(message))
}

/// A socket's path holds 107 bytes, so it goes through the open folder, however deep that lies.
fn socket_in(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into()
}

async fn send(stream: &mut UnixStream, content: impl Serialize) -> anyhow::Result<()> {
    let envelope = Envelope { version: VERSIONS.newest(), content };
    stream.write_all(&serde_json::to_vec(&envelope)?).await?;
    Ok(stream.shutdown().await?)
}

async fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> anyhow::Result<T> {
    let mut message = Vec::new();
    stream.take(MAX_MESSAGE_BYTES + 1).read_to_end(&mut message).await?;
    let mib = MAX_MESSAGE_BYTES >> 20;
    ensure!(message.len() as u64 <= MAX_MESSAGE_BYTES, "a message has at most {mib} MiB");
    ensure!(!message.is_empty(), "the other end of the admin socket has stopped");
    Ok(archistar_service::parse_json::<Envelope<T>>(&message, VERSIONS)?.content)
}
