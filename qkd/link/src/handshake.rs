//! How a connection between two sites opens: a hello in the clear, then, for all that can spend
//! key, TLS 1.3 under a pre-shared key. That outer layer only keeps strangers away from the pads;
//! no `its` claim rests on it.

use std::ops::RangeInclusive;
use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use archistar_assurance::Level;
use archistar_encryptor::{Secret, derive, frame};
use archistar_version::Versions;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslVerifyMode, SslVersion};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

/// How long a connection may take to open.
pub const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
/// They cover all that two neighbours exchange: enrolment, the account, distillation, the
/// encryptors' records and the opening of circuits.
const VERSIONS: Versions = Versions::new("the link protocol", 1..=1);
const MAX_HELLO_BYTES: usize = 1024;

pub(crate) type Tls = SslStream<TcpStream>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Kind {
    Session { seed_number: u32 },
    Pipe(Level),
}

/// The first message. It has this shape in every version, and so has a refusal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub versions: RangeInclusive<u8>,
    /// A [`Hello`], to which a later version may append.
    pub hello: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Hello {
    site: String,
    kind: Kind,
    nonce: [u8; 16],
}

#[derive(Serialize, Deserialize)]
struct Welcome {
    version: u8,
    nonce: [u8; 16],
}

/// How the version came about, as one end saw it.
#[derive(Clone, Serialize)]
pub(crate) struct Negotiation {
    pub offered: RangeInclusive<u8>,
    pub chosen: u8,
}

/// A connection that has said hello, and proven nothing yet.
pub struct Caller {
    stream: TcpStream,
    offer: Offer,
    hello: Hello,
    version: u8,
}

/// A connection whose hello was answered.
pub(crate) struct Opened {
    pub stream: TcpStream,
    /// Known only to holders of the key given, and only if both saw the same offer and answer.
    pub secret: Secret,
    pub negotiation: Negotiation,
    dialled: bool,
}

pub(crate) fn nonce() -> anyhow::Result<[u8; 16]> {
    let mut nonce = [0; 16];
    getrandom::fill(&mut nonce)?;
    Ok(nonce)
}

impl Offer {
    pub fn new(site: &str, kind: Kind) -> anyhow::Result<Self> {
        let hello = postcard::to_stdvec(&Hello { site: site.into(), kind, nonce: nonce()? })?;
        Ok(Self { versions: VERSIONS.range(), hello })
    }

    pub async fn dial(self, address: &str, key: &[u8; 32]) -> anyhow::Result<Opened> {
        let connected = TcpStream::connect(address).await;
        let mut stream = connected.with_context(|| format!("cannot reach {address}"))?;
        stream.set_nodelay(true)?;
        frame::write(&mut stream, &self).await?;
        let answer: Result<Welcome, String> = frame::read(&mut stream, MAX_HELLO_BYTES).await?;
        let welcome = answer.map_err(|reason| anyhow!("the peer refuses: {reason:?}"))?;
        VERSIONS.check(welcome.version)?;
        self.conclude(&welcome, key, stream, true)
    }

    fn conclude(
        self,
        welcome: &Welcome,
        key: &[u8; 32],
        stream: TcpStream,
        dialled: bool,
    ) -> anyhow::Result<Opened> {
        let secret = derive(key, &[b"connection", &postcard::to_stdvec(&(&self, welcome))?])?;
        let negotiation = Negotiation { offered: self.versions, chosen: welcome.version };
        Ok(Opened { stream, secret, negotiation, dialled })
    }
}

async fn refuse<T>(mut stream: TcpStream, reason: String) -> anyhow::Result<T> {
    frame::write(&mut stream, &Err::<Welcome, _>(&reason)).await?;
    bail!(reason)
}

impl Caller {
    /// Reads the offer, and turns away a caller with whom there is no common version.
    pub async fn greet(mut stream: TcpStream) -> anyhow::Result<Self> {
        stream.set_nodelay(true)?;
        let offer: Offer = frame::read(&mut stream, MAX_HELLO_BYTES).await?;
        match VERSIONS.choose(&offer.versions) {
            Ok(version) => {
                let hello = postcard::from_bytes(&offer.hello)?;
                Ok(Self { stream, offer, hello, version })
            }
            Err(unknown) => refuse(stream, unknown.to_string()).await,
        }
    }

    /// The site that the caller claims to be.
    pub fn site(&self) -> &str {
        &self.hello.site
    }

    /// Tells the caller why it is turned away, and fails with that reason.
    pub async fn refuse<T>(self, reason: String) -> anyhow::Result<T> {
        refuse(self.stream, reason).await
    }

    pub(crate) fn kind(&self) -> Kind {
        self.hello.kind
    }

    pub(crate) async fn welcome(mut self, key: &[u8; 32]) -> anyhow::Result<Opened> {
        let welcome = Welcome { version: self.version, nonce: nonce()? };
        frame::write(&mut self.stream, &Ok::<_, String>(&welcome)).await?;
        self.offer.conclude(&welcome, key, self.stream, false)
    }
}

impl Opened {
    pub async fn secure(self) -> anyhow::Result<Tls> {
        let mut context = SslContext::builder(SslMethod::tls())?;
        context.set_min_proto_version(Some(SslVersion::TLS1_3))?;
        context.set_groups_list("X25519MLKEM768")?;
        // A pre-shared key without a session works with the SHA-256 suites alone.
        context.set_ciphersuites("TLS_CHACHA20_POLY1305_SHA256")?;
        context.set_num_tickets(0)?;
        let secret = self.secret;
        let give_key = move |key: &mut [u8]| {
            key[..secret.len()].copy_from_slice(&*secret);
            Ok(secret.len())
        };
        if self.dialled {
            // No authority is trusted, so a peer that offers a certificate instead fails.
            context.set_verify(SslVerifyMode::PEER);
            context.set_psk_client_callback(move |_, _, identity, key| {
                identity[..5].copy_from_slice(b"link\0");
                give_key(key)
            });
        } else {
            context.set_psk_server_callback(move |_, _, key| give_key(key));
        }
        let mut tls = SslStream::new(Ssl::new(&context.build())?, self.stream)?;
        let stream = Pin::new(&mut tls);
        let shaken = if self.dialled { stream.connect().await } else { stream.accept().await };
        shaken.context("the peer does not hold this link's seed, or the channel was altered")?;
        Ok(tls)
    }
}
