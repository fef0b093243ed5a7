//! Storage nodes on loopback, with a tap on the gateway's ways to them.

use std::fs;
use std::future::pending;
use std::net::TcpListener;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use archistar_audit::Node;
use archistar_audit::wire::{self, Request};
use archistar_backend::s3::{S3Backend, S3Config};
use archistar_backend::{Backend, Body, Demand, Page, Result};
use archistar_store::Store;
use archistar_vault::Config;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use tempfile::TempDir;

use crate::Gateway;
use crate::memory::Files;
use crate::rig::Rig;

/// Bytes in both directions, without HTTP's own.
#[derive(Default)]
pub struct Counters {
    /// Of files.
    pub shares: AtomicU64,
    /// Of other requests and their replies.
    pub calls: AtomicU64,
    /// Runs before the first helper is asked to split its payloads.
    pub before_split: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

struct Tap(S3Backend, Arc<Counters>);

#[async_trait::async_trait]
impl Backend for Tap {
    async fn put(&self, name: &str, bytes: u64, body: Body) -> Result<()> {
        self.1.shares.fetch_add(bytes, Relaxed);
        self.0.put(name, bytes, body).await
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Body> {
        let (body, counters) = (self.0.get(name, range).await?, self.1.clone());
        Ok(body.inspect_ok(move |b| _ = counters.shares.fetch_add(b.len() as u64, Relaxed)).boxed())
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Page> {
        self.0.list(prefix, after).await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.0.delete(name).await
    }

    async fn admit(&self, _: Demand) -> Result<()> {
        Ok(())
    }

    async fn call(&self, request: Bytes) -> Result<Body> {
        let is_split = matches!(wire::decode(&request), Ok(Request::Split { .. }));
        if let Some(hook) = self.1.before_split.lock().unwrap().take_if(|_| is_split) {
            hook();
        }
        self.1.calls.fetch_add(request.len() as u64, Relaxed);
        let (body, counters) = (self.0.call(request).await?, self.1.clone());
        Ok(body.inspect_ok(move |b| _ = counters.calls.fetch_add(b.len() as u64, Relaxed)).boxed())
    }
}

pub struct Nodes {
    folder: TempDir,
    ports: Vec<u16>,
    config: Config,
    pub computational: Arc<Counters>,
    pub its: Arc<Counters>,
}

/// Below the range from which the system gives outgoing connections theirs.
fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| 10_000 + (getrandom::u32().unwrap() % 20_000) as u16);
    ports.into_iter().find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub fn write_files(folder: &Path, files: &Files) {
    for (name, content) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), content).unwrap();
    }
}

impl Nodes {
    /// Starts a node on a copy of each of the rig's stores. With `linked`, all are peers.
    pub async fn start(rig: &Rig, linked: bool) -> Self {
        let ports: Vec<_> = rig.stores.iter().map(|_| free_port()).collect();
        let (folder, (computational, its)) = (tempfile::tempdir().unwrap(), Default::default());
        let nodes = Self { folder, ports, config: rig.config(), computational, its };
        for (id, port) in nodes.ports.iter().enumerate() {
            let mut config = format!(
                r#"listen = "127.0.0.1:{port}"
                dir = "{id}"
                gateways = [{{ access_key = "gateway", secret_key = "secret", write = [""] }},
                            {{ access_key = "auditor", secret_key = "secret", audit = [""] }}]
                "#
            );
            for (peer, port) in nodes.ports.iter().enumerate().filter(|p| linked && p.0 != id) {
                config += &format!(
                    r#"[[peers]]
                    id = {peer}
                    access_key = "{}-{}"
                    secret_key = "secret"
                    computational = "http://127.0.0.1:{port}"
                    its = "http://127.0.0.1:{port}"
                    "#,
                    id.min(peer),
                    id.max(peer),
                );
            }
            let store = Store::open(toml::from_str(&config).unwrap(), nodes.folder.path()).await;
            tokio::spawn(store.unwrap().serve(pending::<()>()));
        }
        for id in 0..nodes.ports.len() {
            nodes.restore(id, &rig.files(id));
        }
        nodes
    }

    /// The ways to a node, for someone with this login.
    pub fn node(&self, id: usize, access_key: &str) -> Node {
        let tap = |counters: &Arc<Counters>| -> Arc<dyn Backend> {
            let backend = S3Backend::new(S3Config {
                endpoint: format!("http://127.0.0.1:{}", self.ports[id]).parse().unwrap(),
                bucket: archistar_store::default_bucket(),
                region: "us-east-1".into(),
                access_key: access_key.into(),
                secret_key: "secret".into(),
                tls: Default::default(),
                admission: None,
            });
            Arc::new(Tap(backend.unwrap(), counters.clone()))
        };
        let (computational, its) = (tap(&self.computational), Some(tap(&self.its)));
        Node { id: id as u16, name: format!("dc-{id}"), computational, its }
    }

    pub fn all(&self, access_key: &str) -> Vec<Node> {
        (0..self.ports.len()).map(|id| self.node(id, access_key)).collect()
    }

    /// Deadlines are long, for a loaded machine.
    pub fn gateway(&self) -> Gateway {
        let mut config = self.config.clone();
        for (store, node) in config.stores.iter_mut().zip(self.all("gateway")) {
            (store.computational, store.its) = (node.computational, node.its);
        }
        (config.tuning.timeout, config.tuning.hedge_after) = [Duration::from_secs(60); 2].into();
        Gateway::new(config)
    }

    /// The bytes of shares, and of calls, since the last time.
    pub fn traffic(&self) -> [u64; 2] {
        let both = [&self.computational, &self.its];
        let take =
            |of: fn(&Counters) -> &AtomicU64| both.iter().map(|c| of(c).swap(0, Relaxed)).sum();
        [take(|counters| &counters.shares), take(|counters| &counters.calls)]
    }

    pub fn path(&self, id: usize, name: &str) -> PathBuf {
        self.folder.path().join(id.to_string()).join(name)
    }

    pub fn read(&self, id: usize, name: &str) -> Vec<u8> {
        fs::read(self.path(id, name)).unwrap()
    }

    pub fn flip(&self, id: usize, name: &str, offset: usize) {
        let mut share = self.read(id, name);
        share[offset] ^= 0x10;
        fs::write(self.path(id, name), share).unwrap();
    }

    /// Writes these files into a node's folder.
    pub fn restore(&self, id: usize, files: &Files) {
        write_files(&self.path(id, ""), files);
    }

    pub fn wipe(&self, id: usize) {
        for entry in fs::read_dir(self.path(id, "")).unwrap() {
            fs::remove_dir_all(entry.unwrap().path()).unwrap();
        }
    }

    pub fn holds(&self, id: usize, files: &Files) -> bool {
        files.iter().all(|(name, file)| fs::read(self.path(id, name)).is_ok_and(|own| own == *file))
    }
}
