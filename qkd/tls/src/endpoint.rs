//! A TLS server or client that follows its files.

use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use openssl::error::ErrorStack;
use openssl::ssl::{self, Ssl, SslRef, SslVerifyMode};
use openssl::stack::Stack;
use openssl::x509::verify::X509CheckFlags;
use openssl::x509::{X509, X509StoreContext, X509VerifyResult};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;
use tracing::{info, warn};

use crate::config::{Loaded, Side, common_name};
use crate::{Expiry, Tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection's certificates count as checked while the files stay as they are.
const VERDICT_LIFETIME: Duration = Duration::from_secs(60);
const WARNING_INTERVAL: Duration = Duration::from_secs(6 * 3600);

/// A TLS server or client. Each connection gets what the files hold at that moment; while they are
/// damaged or half replaced, it gets what they held before.
#[derive(Clone)]
pub struct Endpoint(Arc<Files>);

struct Files {
    tls: Tls,
    side: Side,
    last: Mutex<(Stamps, Arc<Loaded>)>,
}

/// Each file's inode, length and time of change.
type Stamps = Vec<Option<(u64, u64, i64, i64)>>;

/// The certificates that a client has shown.
pub struct Peer {
    certificate: X509,
    chain: Stack<X509>,
    /// The files under which they last held, and when.
    held: Mutex<Option<(Arc<Loaded>, Instant)>>,
}

impl Peer {
    /// The client of an accepted connection.
    pub fn of(ssl: &SslRef) -> anyhow::Result<Self> {
        let certificate = ssl.peer_certificate().context("the client showed no certificate")?;
        let mut chain = Stack::new()?;
        for link in ssl.peer_cert_chain().into_iter().flatten() {
            chain.push(link.to_owned())?;
        }
        Ok(Self { certificate, chain, held: Mutex::default() })
    }
}

impl Endpoint {
    /// Loads a server's providers and files.
    pub fn server(tls: &Tls) -> anyhow::Result<Self> {
        ensure!(tls.certificate.is_some(), "a TLS server needs a certificate and its key");
        Self::open(tls, Side::Server)
    }

    /// Loads a client's providers and files.
    pub fn client(tls: &Tls) -> anyhow::Result<Self> {
        // OpenSSL takes an empty name as leave to accept any.
        ensure!(tls.server_name.as_deref() != Some(""), "the TLS server_name is empty");
        Self::open(tls, Side::Client)
    }

    fn open(tls: &Tls, side: Side) -> anyhow::Result<Self> {
        tls.load_providers()?;
        let last = Mutex::new((stamps(tls), Arc::new(tls.load(side)?)));
        Ok(Self(Arc::new(Files { tls: tls.clone(), side, last })))
    }

    /// Whether, as a server, it demands a certificate of each client.
    pub fn checks_clients(&self) -> bool {
        self.0.tls.ca.is_some()
    }

    /// Runs a server's side of the handshake, for at most ten seconds.
    pub async fn accept<S>(&self, stream: S) -> anyhow::Result<SslStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let mut ssl = Ssl::new(&self.current().context)?;
        if self.checks_clients() {
            ssl.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        }
        let mut stream = SslStream::new(ssl, stream)?;
        let shaken = timeout(HANDSHAKE_TIMEOUT, Pin::new(&mut stream).accept()).await;
        explained(shaken.context("the TLS handshake took too long")?, stream.ssl())?;
        Ok(stream)
    }

    /// The common name of a client, if its certificate still holds. Ask at each request: a
    /// connection may outlive a revocation.
    pub fn identify(&self, peer: &Peer) -> anyhow::Result<String> {
        let (loaded, Peer { certificate, chain, held }) = (self.current(), peer);
        let held = &mut *held.lock().expect("not poisoned");
        held.take_if(|(then, at)| !Arc::ptr_eq(then, &loaded) || at.elapsed() > VERDICT_LIFETIME);
        if held.is_none() {
            let fault = X509StoreContext::new()?.init(
                loaded.context.cert_store(),
                certificate,
                chain,
                |check| Ok((!check.verify_cert()?).then(|| check.error())),
            )?;
            fault.map_or(Ok(()), Err).context("the client's certificate no longer holds")?;
            *held = Some((loaded, Instant::now()));
        }
        common_name(certificate.subject_name())
            .context("the client's certificate must have exactly one common name")
    }

    /// A client's side of a connection to `host`, which checks the server's certificate and name.
    pub(crate) fn dial(&self, host: &str) -> Result<Ssl, ErrorStack> {
        let mut ssl = Ssl::new(&self.current().context)?;
        ssl.set_verify(SslVerifyMode::PEER);
        let address = host.parse::<IpAddr>().ok();
        if address.is_none() {
            ssl.set_hostname(host)?;
        }
        let wanted = ssl.param_mut();
        wanted.set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
        match (&self.0.tls.server_name, address) {
            (None, Some(address)) => wanted.set_ip(address)?,
            (name, _) => wanted.set_host(name.as_deref().unwrap_or(host))?,
        }
        Ok(ssl)
    }

    /// When the certificate, the authorities and the revocation lists in use run out.
    pub fn expiries(&self) -> Vec<Expiry> {
        self.current().expiries.clone()
    }

    /// Logs what is about to run out, now and every six hours. It never returns.
    pub async fn warn_of_expiry(self) {
        loop {
            self.expiries().iter().filter_map(Expiry::warning).for_each(|text| warn!("{text}"));
            sleep(WARNING_INTERVAL).await;
        }
    }

    fn current(&self) -> Arc<Loaded> {
        let Files { tls, side, last } = &*self.0;
        let (seen, loaded) = &mut *last.lock().expect("not poisoned");
        let now = stamps(tls);
        if *seen != now {
            *seen = now;
            match tls.load(*side) {
                Ok(new) => {
                    *loaded = Arc::new(new);
                    info!("the TLS files have changed, and are in use");
                }
                Err(error) => warn!("keeping the previous TLS files: {error:#}"),
            }
        }
        Arc::clone(loaded)
    }
}

/// OpenSSL's own error does not say what is wrong with a certificate.
pub(crate) fn explained(handshake: Result<(), ssl::Error>, ssl: &SslRef) -> anyhow::Result<()> {
    match (handshake, ssl.verify_result()) {
        (Ok(()), _) => Ok(()),
        (Err(error), X509VerifyResult::OK) => Err(error.into()),
        (Err(_), verdict) => bail!("certificate verify failed: {verdict}"),
    }
}

fn stamps(tls: &Tls) -> Stamps {
    let stamp = |file: std::fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    tls.files().map(|path| path.metadata().ok().map(stamp)).collect()
}
