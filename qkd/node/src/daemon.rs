//! Starts everything that a configuration asks for.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use archistar_assurance::Level;
use archistar_etsi::{DeviceClient, Kme};
use archistar_keystore::StorageKey;
use archistar_link::{Link, Site, Source};
use archistar_offload_client::Offload;
use archistar_relay::Network;
use archistar_service::{listen, make_private_folder, shutdown_signal, write_private};
use archistar_tls::Endpoint;
use tokio::task::JoinSet;
use toml::Spanned;
use tracing::info;
use zeroize::Zeroizing;

use crate::admin::Node;
use crate::config::{self, Config};

/// Runs a node until SIGTERM or SIGINT. Key is accounted for at every step, so it may stop anywhere.
pub async fn run(mut config: Config) -> anyhow::Result<()> {
    let site = open_site(&config)?;
    let (mut links, mut endpoints) = (Vec::new(), Vec::new());
    for link in config.links.drain(..).map(Spanned::into_inner) {
        links.push(open_link(&site, link, &mut endpoints).await?);
    }
    let network = Network::new(archistar_relay::Config {
        site: site.name.clone(),
        links: links.clone(),
        routes: config.routes.drain(..).map(Spanned::into_inner).collect(),
        threshold: config.threshold,
        store: config.store,
        randomness: site.randomness.clone(),
    });

    let mut tasks = JoinSet::new();
    tasks.spawn(Arc::clone(&network).serve(listen(&config.listen).await?));
    for tunnel in &config.tunnels {
        let ports = [(Level::Its, tunnel.its), (Level::Computational, tunnel.computational)];
        for (level, address) in ports {
            let store = tunnel.store.clone();
            tasks.spawn(Arc::clone(&network).tunnel(listen(address).await?, store, level));
        }
    }
    let mut shredder = None;
    if let Some(delivery) = config.key_delivery.take().map(Spanned::into_inner) {
        let kme = Kme::open(&delivery, &site, Arc::clone(&network))?;
        endpoints.push(kme.tls().clone());
        shredder = Some(kme.shredder());
        tasks.spawn(kme.serve(listen(delivery.listen).await?));
    }
    let shredder = Arc::new(shredder);
    for link in links.clone() {
        let (network, shredder) = (Arc::clone(&network), Arc::clone(&shredder));
        // Whoever has opened one detector unit stands beside all of the site's keys.
        let destroy_keys = move || {
            let links = network.links().iter().map(|link| link.destroy_keys());
            let outcomes: Vec<_> = links.chain(shredder.iter().map(|shred| shred())).collect();
            outcomes.into_iter().collect()
        };
        tasks.spawn(async move { link.watch_unit(destroy_keys).await });
    }
    let mut ipsec = Vec::new();
    for (number, end) in config.ipsec.drain(..).enumerate() {
        let tunnel = archistar_ipsec::Tunnel::new(Arc::clone(&network), number, end.into_inner());
        tasks.spawn(Arc::clone(&tunnel).run());
        ipsec.push(tunnel);
    }
    endpoints.extend(site.offload.iter().flat_map(|offload| offload.tls().cloned()));
    endpoints.iter().for_each(|tls| drop(tasks.spawn(tls.clone().warn_of_expiry())));
    let admin = listen(config.admin).await?;
    let (offload, generation) = (site.offload.clone(), config.generation);
    tasks.spawn(Node { network, endpoints, ipsec, offload, generation }.serve(admin));
    links.into_iter().for_each(|link| drop(tasks.spawn(link.run())));
    info!(site = config.site, generation = config.generation, "node running");

    tokio::select! {
        signal = shutdown_signal() => signal?,
        ended = tasks.join_next() => bail!("a part of the node stopped: {ended:?}"),
    }
    info!("node stopping");
    Ok(())
}

fn open_site(config: &Config) -> anyhow::Result<Site> {
    make_private_folder(&config.state)?;
    Ok(Site {
        name: config.site.clone(),
        state: config.state.clone(),
        seeds: config.seeds.clone(),
        storage_key: storage_key(config)?,
        offload: config.offload.clone().map(|it| Offload::new(it.into_inner())).transpose()?,
        randomness: config.randomness.clone(),
        production: config.production,
    })
}

/// The key that encrypts the key stores. A unit makes its own, so no bundle ever holds it.
fn storage_key(config: &Config) -> anyhow::Result<StorageKey> {
    let (path, mut randomness) = (&config.storage_key, config.randomness.open()?);
    if !path.exists() {
        let mut key = Zeroizing::new([0; 32]);
        randomness.read_exact(&mut *key)?;
        write_private(path, &*key)?;
    }
    let bytes = Zeroizing::new(archistar_service::read_small(path)?);
    let key = <[u8; 32]>::try_from(&bytes[..]);
    Ok(key.map_err(|_| anyhow!("{}: a storage key has 32 bytes", path.display()))?.into())
}

async fn open_link(
    site: &Site,
    link: config::Link,
    endpoints: &mut Vec<Endpoint>,
) -> anyhow::Result<Arc<Link>> {
    let config::Link { peer, address, end, source, settings } = link;
    let source = match source {
        config::Source::Tags(address) => Source::Tags(address),
        config::Source::Unit(address) => Source::Unit(address),
        config::Source::Device(device) => {
            let device = DeviceClient::new(*device)?;
            endpoints.push(device.tls().clone());
            Source::Device(Box::new(device))
        }
        config::Source::None => Source::None,
    };
    Link::open(site.clone(), archistar_link::Config { peer, address, end, source, settings }).await
}
