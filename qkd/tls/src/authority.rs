//! A small certificate authority, kept in a folder.
//!
//! `ca.pem` and `ca.key` are its own, `issued.pem` holds each certificate that it has issued and
//! not revoked, oldest first, and `crl.pem` lists the revoked ones.

use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_service::{now_unix_s, write_private};
use openssl::asn1::{Asn1Integer, Asn1Time};
use openssl::bn::{BigNum, MsbOption};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{KeyType, PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, CrlNumber, ExtendedKeyUsage, KeyUsage,
    SubjectAlternativeName, SubjectKeyIdentifier,
};
use openssl::x509::{
    X509, X509Builder, X509Crl, X509CrlBuilder, X509Name, X509Revoked, X509RevokedBuilder,
};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::config::{common_name, read_certificates};
use crate::expiry::{DAY_S, NOTICE_S, unix_s};

const AUTHORITY_DAYS: u16 = 3650;
const SERIAL_BITS: i32 = 127;

/// What signs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Algorithm {
    /// ECDSA on P-256, which every client knows.
    #[default]
    #[serde(rename = "ecdsa-p256")]
    EcdsaP256,
    /// ML-DSA-65, which withstands a quantum computer.
    #[serde(rename = "ml-dsa-65")]
    MlDsa65,
}

impl Algorithm {
    fn of(key: &PKey<Private>) -> Self {
        if key.is_a(KeyType::ML_DSA_65) { Self::MlDsa65 } else { Self::EcdsaP256 }
    }

    fn generate(self) -> Result<PKey<Private>, ErrorStack> {
        match self {
            Self::EcdsaP256 => PKey::ec_gen("P-256"),
            Self::MlDsa65 => {
                let mut seed = Zeroizing::new([0; 32]);
                openssl::rand::rand_priv_bytes(&mut *seed)?;
                PKey::private_key_from_seed(None, KeyType::ML_DSA_65, None, &*seed)
            }
        }
    }

    fn digest(self) -> MessageDigest {
        match self {
            Self::EcdsaP256 => MessageDigest::sha256(),
            Self::MlDsa65 => MessageDigest::null(),
        }
    }
}

/// Whom a certificate is for.
pub struct Holder {
    /// The common name.
    pub name: String,
    /// A server's addresses and DNS names. A client has none.
    pub hosts: BTreeSet<String>,
}

/// A new certificate and its key, in PEM.
#[allow(missing_docs, reason = "the names say it")]
pub struct Issued {
    pub certificate: Vec<u8>,
    pub key: Zeroizing<Vec<u8>>,
}

/// A certificate authority. Every change is durable when its call returns.
pub struct Authority {
    folder: PathBuf,
    certificate: X509,
    key: PKey<Private>,
    issued: Vec<X509>,
}

impl Authority {
    /// Opens the authority in `folder`, or founds one there.
    pub fn open(folder: &Path, algorithm: Algorithm) -> anyhow::Result<Self> {
        let certificate = folder.join("ca.pem");
        if !certificate.exists() {
            return Self::found(folder, algorithm);
        }
        let read = || {
            let key =
                PKey::private_key_from_pem(&Zeroizing::new(fs::read(folder.join("ca.key"))?))?;
            ensure!(
                Algorithm::of(&key) == algorithm,
                "it signs with another algorithm; move it away to found a new one"
            );
            let issued = X509::stack_from_pem(&fs::read(folder.join("issued.pem"))?)?;
            let certificate = read_certificates(&certificate)?.remove(0);
            Ok(Self { folder: folder.into(), certificate, key, issued })
        };
        read().with_context(|| format!("the certificate authority in {}", folder.display()))
    }

    /// Its own certificate, in PEM.
    pub fn certificate(&self) -> anyhow::Result<Vec<u8>> {
        Ok(self.certificate.to_pem()?)
    }

    /// Its revocation list, in PEM. The list lasts as long as the authority, which is offline.
    pub fn revocations(&self) -> anyhow::Result<Vec<u8>> {
        let path = self.folder.join("crl.pem");
        fs::read(&path).with_context(|| path.display().to_string())
    }

    /// The names that hold a certificate which is not revoked.
    pub fn holders(&self) -> BTreeSet<String> {
        self.issued.iter().filter_map(|issued| common_name(issued.subject_name())).collect()
    }

    /// Whether `holder` has no certificate for its hosts that lasts another 30 days.
    pub fn is_due(&self, holder: &Holder) -> anyhow::Result<bool> {
        let Some(newest) = self.issued.iter().rfind(|issued| is_of(issued, &holder.name)) else {
            return Ok(true);
        };
        let wanted = holder.hosts.iter().map(|host| match host.parse() {
            Ok(IpAddr::V4(ip)) => ip.octets().to_vec(),
            Ok(IpAddr::V6(ip)) => ip.octets().to_vec(),
            Err(_) => host.clone().into_bytes(),
        });
        let named = newest.subject_alt_names().into_iter().flatten().filter_map(|name| {
            name.ipaddress().or(name.dnsname().map(str::as_bytes)).map(<[u8]>::to_vec)
        });
        Ok(!named.eq(wanted) || unix_s(newest.not_after())? - now_unix_s() < NOTICE_S)
    }

    /// Makes a key and a certificate. The holder's earlier ones stay valid.
    pub fn issue(&mut self, holder: &Holder, days: u16) -> anyhow::Result<Issued> {
        let algorithm = Algorithm::of(&self.key);
        let key = algorithm.generate()?;
        let mut draft = draft(&holder.name, &key, days)?;
        draft.set_issuer_name(self.certificate.subject_name())?;
        draft.append_extension(BasicConstraints::new().critical().build()?)?;
        draft.append_extension(KeyUsage::new().critical().digital_signature().build()?)?;
        let context = draft.x509v3_context(Some(&self.certificate), None);
        let mut extensions = vec![AuthorityKeyIdentifier::new().keyid(true).build(&context)?];
        if holder.hosts.is_empty() {
            extensions.push(ExtendedKeyUsage::new().client_auth().build()?);
        } else {
            extensions.push(ExtendedKeyUsage::new().server_auth().build()?);
            extensions.push(alternative_names(&holder.hosts).build(&context)?);
        }
        extensions.into_iter().try_for_each(|extension| draft.append_extension(extension))?;
        draft.sign(&self.key, algorithm.digest())?;

        let certificate = draft.build();
        self.issued.push(certificate.clone());
        self.save_issued()?;
        Ok(Issued {
            certificate: certificate.to_pem()?,
            key: key.private_key_to_pem_pkcs8()?.into(),
        })
    }

    /// Revokes every certificate that was issued to `name`.
    pub fn revoke(&mut self, name: &str) -> anyhow::Result<()> {
        let list = X509Crl::from_pem(&self.revocations()?)?;
        let earlier = list.get_revoked().into_iter().flatten().map(|entry| entry.to_owned());
        let new = self.issued.iter().filter(|issued| is_of(issued, name)).map(|issued| {
            let mut entry = X509RevokedBuilder::new()?;
            entry.set_serial_number(issued.serial_number())?;
            entry.set_revocation_date(&*Asn1Time::days_from_now(0)?)?;
            Ok(entry.build())
        });
        self.save_revocations(earlier.chain(new).collect::<Result<_, _>>()?)?;
        self.issued.retain(|issued| !is_of(issued, name));
        self.save_issued()
    }

    fn found(folder: &Path, algorithm: Algorithm) -> anyhow::Result<Self> {
        let key = algorithm.generate()?;
        // Two networks' authorities may meet in one trust store, so their names differ.
        let name = format!("Archistar authority {}", &random_serial()?.to_bn()?.to_hex_str()?[..8]);
        let mut draft = draft(&name, &key, AUTHORITY_DAYS)?;
        draft.set_issuer_name(&*distinguished(&name)?)?;
        draft.append_extension(BasicConstraints::new().critical().ca().pathlen(0).build()?)?;
        draft.append_extension(KeyUsage::new().critical().key_cert_sign().crl_sign().build()?)?;
        draft.sign(&key, algorithm.digest())?;

        let authority =
            Self { folder: folder.into(), certificate: draft.build(), key, issued: Vec::new() };
        let key = Zeroizing::new(authority.key.private_key_to_pem_pkcs8()?);
        write_private(&folder.join("ca.key"), &key)?;
        authority.save_issued()?;
        authority.save_revocations(Vec::new())?;
        // Last, since it shows that the rest is there.
        write_private(&folder.join("ca.pem"), &authority.certificate()?)?;
        Ok(authority)
    }

    fn save_issued(&self) -> anyhow::Result<()> {
        let pems = self.issued.iter().map(|issued| issued.to_pem());
        write_private(
            &self.folder.join("issued.pem"),
            &pems.collect::<Result<Vec<_>, _>>()?.concat(),
        )
    }

    fn save_revocations(&self, entries: Vec<X509Revoked>) -> anyhow::Result<()> {
        let (mut list, blank) = (X509CrlBuilder::new()?, X509Builder::new()?);
        list.set_issuer_name(self.certificate.subject_name())?;
        list.set_last_update(&*yesterday()?)?;
        list.set_next_update(self.certificate.not_after())?;
        let context = blank.x509v3_context(Some(&self.certificate), None);
        list.append_extension(AuthorityKeyIdentifier::new().keyid(true).build(&context)?)?;
        // Entries are only ever added, so their count numbers the lists.
        let number = BigNum::from_u32(entries.len().try_into()?)?;
        list.append_extension(CrlNumber::new(number)?.build()?)?;
        entries.into_iter().try_for_each(|entry| list.add_revoked(entry))?;
        list.sort()?;
        list.sign(&self.key, Algorithm::of(&self.key).digest())?;
        write_private(&self.folder.join("crl.pem"), &list.build()?.to_pem()?)
    }
}

/// What every certificate has.
fn draft(name: &str, key: &PKey<Private>, days: u16) -> anyhow::Result<X509Builder> {
    let mut draft = X509Builder::new()?;
    draft.set_version(2)?;
    draft.set_serial_number(&*random_serial()?)?;
    draft.set_subject_name(&*distinguished(name)?)?;
    draft.set_pubkey(key)?;
    draft.set_not_before(&*yesterday()?)?;
    draft.set_not_after(&*Asn1Time::days_from_now(days.into())?)?;
    draft
        .append_extension(SubjectKeyIdentifier::new().build(&draft.x509v3_context(None, None))?)?;
    Ok(draft)
}

fn alternative_names(hosts: &BTreeSet<String>) -> SubjectAlternativeName {
    let mut names = SubjectAlternativeName::new();
    for host in hosts {
        match host.parse::<IpAddr>() {
            Ok(_) => names.ip(host),
            Err(_) => names.dns(host),
        };
    }
    names
}

fn distinguished(name: &str) -> Result<X509Name, ErrorStack> {
    let mut builder = X509Name::builder()?;
    builder.append_entry_by_nid(Nid::COMMONNAME, name)?;
    Ok(builder.build())
}

fn is_of(certificate: &X509, name: &str) -> bool {
    common_name(certificate.subject_name()).is_some_and(|holder| holder == name)
}

fn random_serial() -> Result<Asn1Integer, ErrorStack> {
    let mut serial = BigNum::new()?;
    serial.rand(SERIAL_BITS, MsbOption::ONE, false)?;
    serial.to_asn1_integer()
}

/// The start of validity, early enough for a peer whose clock is behind.
fn yesterday() -> anyhow::Result<Asn1Time> {
    #[allow(clippy::useless_conversion, reason = "time_t has 32 bits on some targets")]
    Ok(Asn1Time::from_unix((now_unix_s() - DAY_S).try_into()?)?)
}
