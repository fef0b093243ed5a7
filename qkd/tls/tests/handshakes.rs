//! Real handshakes on loopback.

use std::fs;
use std::io::Read;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use archistar_tls::{Algorithm, Authority, Connector, Endpoint, Holder, Peer, Tls};
use http_body_util::Empty;
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use openssl::md::Md;
use openssl::pkey::KeyType;
use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslStream};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

/// The bytes of an X25519 share and of an ML-KEM-768 encapsulation key.
const HYBRID_SHARE_BYTES: usize = 32 + 1184;

struct Site {
    folder: TempDir,
    authority: Authority,
}

fn holder(name: &str) -> Holder {
    let hosts = match name {
        "server" => vec!["127.0.0.1", "kme.example"],
        "localhost" | "elsewhere" => vec![name],
        _ => Vec::new(),
    };
    Holder { name: name.into(), hosts: hosts.into_iter().map(String::from).collect() }
}

impl Site {
    fn new(algorithm: Algorithm) -> Self {
        let folder = TempDir::new().unwrap();
        Self { authority: Authority::open(folder.path(), algorithm).unwrap(), folder }
    }

    fn issue(&mut self, name: &str, days: u16) -> Tls {
        let issued = self.authority.issue(&holder(name), days).unwrap();
        let write = |kind, content: &[u8]| {
            let path = self.folder.path().join(format!("{name}.{kind}"));
            fs::write(&path, content).unwrap();
            Some(path)
        };
        Tls {
            certificate: write("pem", &issued.certificate),
            key: write("key", &issued.key),
            ca: Some("ca.pem".into()),
            crl: Some("crl.pem".into()),
            ..Tls::default()
        }
        .relative_to(self.folder.path())
    }

    fn server(&mut self) -> Endpoint {
        Endpoint::server(&self.issue("server", 90)).unwrap()
    }
}

type Accepted = anyhow::Result<tokio_openssl::SslStream<tokio::net::TcpStream>>;

/// Connects OpenSSL's own client, which offers `groups`.
async fn shake(server: &Endpoint, tls: &Tls, groups: &str) -> (Accepted, SslStream<TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let mut client = SslConnector::builder(SslMethod::tls_client()).unwrap();
    client.set_groups_list(groups).unwrap();
    client.set_ca_file(tls.ca.as_ref().unwrap()).unwrap();
    if let (Some(certificate), Some(key)) = (&tls.certificate, &tls.key) {
        client.set_certificate_chain_file(certificate).unwrap();
        client.set_private_key_file(key, SslFiletype::PEM).unwrap();
    }
    let client = spawn_blocking(move || client.build().connect("127.0.0.1", socket).unwrap());
    let accepted = server.accept(listener.accept().await.unwrap().0).await;
    (accepted, client.await.unwrap())
}

/// Sends a request through our connector, and returns the size of the key share that it used.
async fn request(server: &Endpoint, client: &Endpoint) -> anyhow::Result<usize> {
    request_to("127.0.0.1", server, client).await
}

async fn request_to(host: &str, server: &Endpoint, client: &Endpoint) -> anyhow::Result<usize> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("https://{host}:{}/", listener.local_addr()?.port()).parse()?;
    let client = Client::builder(TokioExecutor::new())
        .build::<_, Empty<Bytes>>(Connector::new(Some(client.clone())));
    let serve = async {
        let mut stream = server.accept(listener.accept().await?.0).await?;
        stream.read_u8().await?;
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await?;
        anyhow::Ok(stream)
    };
    let (answer, stream) = tokio::join!(client.get(url), serve);
    answer?;
    Ok(share_bytes(&stream?))
}

fn share_bytes(stream: &tokio_openssl::SslStream<tokio::net::TcpStream>) -> usize {
    let share = stream.ssl().peer_tmp_key().unwrap();
    share.raw_public_key().unwrap().len()
}

fn serial(client: &SslStream<TcpStream>) -> String {
    let certificate = client.ssl().peer_certificate().unwrap();
    certificate.serial_number().to_bn().unwrap().to_string()
}

#[tokio::test]
async fn the_hybrid_group_is_preferred_and_classical_clients_connect() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (server, client) = (site.server(), site.issue("pacs", 90));
    let cases = [
        ("X25519MLKEM768", HYBRID_SHARE_BYTES),
        ("*X25519:X25519MLKEM768", HYBRID_SHARE_BYTES),
        ("X25519", 32),
    ];
    for (groups, bytes) in cases {
        let stream = shake(&server, &client, groups).await.0.unwrap();
        assert_eq!((stream.ssl().version_str(), share_bytes(&stream)), ("TLSv1.3", bytes));
    }
    let own = Endpoint::client(&client).unwrap();
    assert_eq!(request(&server, &own).await.unwrap(), HYBRID_SHARE_BYTES);
}

#[tokio::test]
async fn both_ends_may_sign_with_ml_dsa() {
    let mut site = Site::new(Algorithm::MlDsa65);
    let (server, client) = (site.server(), site.issue("pacs", 90));
    let (accepted, connected) = shake(&server, &client, "X25519MLKEM768").await;
    let accepted = accepted.unwrap();
    for ssl in [accepted.ssl(), connected.ssl()] {
        assert!(ssl.peer_certificate().unwrap().public_key().unwrap().is_a(KeyType::ML_DSA_65));
    }
    assert_eq!(server.identify(&Peer::of(accepted.ssl()).unwrap()).unwrap(), "pacs");
    let refusal = Authority::open(site.folder.path(), Algorithm::EcdsaP256).err().unwrap();
    assert!(format!("{refusal:#}").contains("another algorithm"));
}

#[tokio::test]
async fn only_clients_of_the_authority_get_in() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (server, own) = (site.server(), site.issue("pacs", 90));
    let mut elsewhere = Site::new(Algorithm::EcdsaP256);
    let foreign = Tls { ca: own.ca.clone(), ..elsewhere.issue("pacs", 90) };
    let anonymous = Tls { ca: own.ca.clone(), ..Tls::default() };
    let (expired, not_a_client) = (site.issue("old", 0), site.issue("server", 90));
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    for client in [foreign, anonymous, expired, not_a_client] {
        let (accepted, mut connected) = shake(&server, &client, "X25519").await;
        assert!(accepted.is_err() && connected.read(&mut [0]).is_err(), "{client:?}");
    }
}

#[tokio::test]
async fn a_client_without_a_ca_trusts_the_systems_authorities() {
    // The system's are named by the environment, so the test runs itself as a second process.
    if let Some(folder) = std::env::var_os("ARCHISTAR_TEST_SITE") {
        let (certificate, key) = (Some("server.pem".into()), Some("server.key".into()));
        let tls = Tls { certificate, key, ..Tls::default() }.relative_to(folder.as_ref());
        let [server, first] = [Endpoint::server(&tls), Endpoint::client(&Tls::default())];
        let server = server.unwrap();
        request(&server, &first.unwrap()).await.unwrap();
        // They are read only once.
        fs::write(Path::new(&folder).join("ca.pem"), "").unwrap();
        request(&server, &Endpoint::client(&Tls::default()).unwrap()).await.unwrap();
        return;
    }
    let mut site = Site::new(Algorithm::EcdsaP256);
    let ca = site.issue("server", 90).ca.unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.arg("trusts_the_systems_authorities").env("ARCHISTAR_TEST_SITE", site.folder.path());
    let output = again.env("SSL_CERT_FILE", ca).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

#[tokio::test]
async fn a_client_checks_the_servers_authority_and_name() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (server, own) = (site.server(), site.issue("pacs", 90));
    let elsewhere = Site::new(Algorithm::EcdsaP256);
    let named = |name: &str| Tls { server_name: Some(name.into()), ..own.clone() };
    let distrustful =
        Tls { ca: Some(elsewhere.folder.path().join("ca.pem")), crl: None, ..own.clone() };
    for (tls, connects) in
        [(named("kme.example"), true), (named("other"), false), (distrustful, false)]
    {
        let outcome = request(&server, &Endpoint::client(&tls).unwrap()).await;
        assert_eq!(outcome.is_ok(), connects, "{tls:?}");
    }
    let unknown = Endpoint::client(&Tls { ca: None, crl: None, ..own.clone() }).unwrap();
    let refusal = format!("{:#}", request(&server, &unknown).await.unwrap_err());
    assert!(refusal.contains("certificate verify failed"), "{refusal}");
    let client = Endpoint::client(&own).unwrap();
    for (name, connects) in [("elsewhere", false), ("localhost", true)] {
        let named = Endpoint::server(&site.issue(name, 90)).unwrap();
        assert!(request(&named, &client).await.is_err(), "{name} has no address");
        assert_eq!(request_to("localhost", &named, &client).await.is_ok(), connects, "{name}");
    }
    site.authority.revoke("server").unwrap();
    assert!(request(&server, &client).await.is_err());
}

#[tokio::test]
async fn a_renewed_certificate_serves_at_once_and_a_damaged_one_never() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (server, client) = (site.server(), site.issue("pacs", 90));
    let first = serial(&shake(&server, &client, "X25519").await.1);
    let renewed = site.issue("server", 90);
    let second = serial(&shake(&server, &client, "X25519").await.1);
    assert_ne!(first, second);
    fs::write(renewed.certificate.unwrap(), "half a file").unwrap();
    assert_eq!(serial(&shake(&server, &client, "X25519").await.1), second);
}

#[tokio::test]
async fn revocation_reaches_new_and_open_connections() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (server, pacs, lab) = (site.server(), site.issue("pacs", 90), site.issue("lab", 90));
    let peer = Peer::of(shake(&server, &pacs, "X25519").await.0.unwrap().ssl()).unwrap();
    let client = Endpoint::client(&pacs).unwrap();
    assert!(server.identify(&peer).is_ok());

    site.authority.revoke("pacs").unwrap();
    assert!(format!("{:#}", server.identify(&peer).unwrap_err()).contains("revoked"));
    assert!(request(&server, &client).await.is_err());
    let refusal = shake(&server, &pacs, "X25519").await.0.unwrap_err().to_string();
    assert!(refusal.contains("certificate revoked"), "{refusal}");
    assert!(shake(&server, &lab, "X25519").await.0.is_ok());

    site.authority.revoke("lab").unwrap();
    assert!(server.identify(&peer).is_err(), "a later list forgot an earlier entry");
    site.issue("pacs", 90);
    assert!(request(&server, &client).await.is_ok(), "the client kept its old certificate");
}

#[test]
fn a_certificate_near_its_end_is_due_and_warned_of() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    assert!(site.authority.is_due(&holder("server")).unwrap());
    let server = Endpoint::server(&site.issue("server", 10)).unwrap();
    let warnings = || Vec::from_iter(server.expiries().iter().filter_map(|file| file.warning()));
    assert!(matches!(&warnings()[..], [text] if text.contains("server.pem expires within 1")));
    assert!(site.authority.is_due(&holder("server")).unwrap());

    site.issue("server", 90);
    assert_eq!((warnings().len(), server.expiries().len()), (0, 3));
    let reopened = Authority::open(site.folder.path(), Algorithm::EcdsaP256).unwrap();
    assert!(!reopened.is_due(&holder("server")).unwrap());
    let moved = Holder { hosts: ["10.0.0.1".into()].into(), ..holder("server") };
    assert!(reopened.is_due(&moved).unwrap());
}

/// The system's `legacy` module is a real provider in a shared library, as oqs-provider is.
#[tokio::test]
async fn a_configured_provider_is_loaded() {
    let listed = Command::new("openssl").args(["version", "-m"]).output().unwrap().stdout;
    let folder = String::from_utf8(listed).unwrap().split('"').nth(1).unwrap().to_owned();
    let module = Path::new(&folder).join("legacy.so").to_str().unwrap().to_owned();

    let mut site = Site::new(Algorithm::EcdsaP256);
    assert!(Md::fetch(None, "MD4", None).is_err());
    let server = Endpoint::server(&Tls { providers: vec![module], ..site.issue("server", 90) });
    assert!(Md::fetch(None, "MD4", None).is_ok());
    assert!(shake(&server.unwrap(), &site.issue("pacs", 90), "X25519").await.0.is_ok());
}

#[test]
fn faulty_settings_are_named() {
    let mut site = Site::new(Algorithm::EcdsaP256);
    let (good, other) = (site.issue("server", 90), site.issue("pacs", 90));
    let cases = [
        (Tls::default(), "needs a certificate"),
        (Tls { key: None, ..good.clone() }, "needs both"),
        (Tls { key: other.key, ..good.clone() }, "pacs.key: cannot read the PEM key"),
        (Tls { ca: good.key.clone(), ..good.clone() }, "server.key: cannot read a PEM certificate"),
        (Tls { crl: good.ca.clone(), ..good.clone() }, "ca.pem: cannot read a PEM revocation list"),
        (Tls { ca: None, ..good.clone() }, "needs a `ca`"),
        (Tls { groups: Some("frodo".into()), ..good.clone() }, "groups \"frodo\""),
        (Tls { providers: vec!["absent".into()], ..good.clone() }, "provider \"absent\""),
    ];
    for (tls, expected) in cases {
        let message = format!("{:#}", Endpoint::server(&tls).err().unwrap());
        assert!(message.contains(expected), "{message}");
    }
}
