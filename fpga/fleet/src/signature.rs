//! ML-DSA-65 signatures of orders, with the key files of `archistar sign`.

use std::path::Path;

use anyhow::{Context, ensure};
use openssl::md_ctx::MdCtx;
use openssl::pkey::{KeyType, PKey, Private, Public};
use zeroize::Zeroizing;

/// An image's signature has another, so neither passes for the other.
const CONTEXT: &[u8] = b"archistar fleet 1";

pub struct SigningKey(PKey<Private>);

pub struct VerifyingKey(PKey<Public>);

impl SigningKey {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        // Without a passphrase of ours, OpenSSL would ask the terminal for one.
        read_key(path, "private", |pem| PKey::private_key_from_pem_passphrase(pem, b"").ok())
            .map(Self)
    }

    pub fn sign(&self, text: &str) -> anyhow::Result<Vec<u8>> {
        let (mut signer, mut signature) = (MdCtx::new()?, Vec::new());
        signer.digest_sign_init(None, &self.0)?.set_context_string(CONTEXT)?;
        signer.digest_sign_to_vec(text.as_bytes(), &mut signature)?;
        Ok(signature)
    }
}

impl VerifyingKey {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        // A board must not hold the key that signs.
        let is_public = |pem: &&[u8]| pem.starts_with(b"-----BEGIN PUBLIC KEY");
        read_key(path, "public", |pem| PKey::public_key_from_pem(Some(pem).filter(is_public)?).ok())
            .map(Self)
    }

    pub fn verify(&self, text: &str, signature: &[u8]) -> anyhow::Result<()> {
        ensure!(!signature.is_empty(), "the order is not signed");
        let mut verifier = MdCtx::new()?;
        verifier.digest_verify_init(None, &self.0)?.set_context_string(CONTEXT)?;
        let is_valid = verifier.digest_verify(text.as_bytes(), signature).unwrap_or(false);
        ensure!(is_valid, "the order was altered, or signed with another key than `head_key`");
        Ok(())
    }
}

fn read_key<T>(
    path: &Path,
    half: &str,
    parse: impl FnOnce(&[u8]) -> Option<PKey<T>>,
) -> anyhow::Result<PKey<T>> {
    let pem = archistar_service::read_small(path)?;
    parse(&Zeroizing::new(pem)).filter(|key| key.is_a(KeyType::ML_DSA_65)).with_context(|| {
        format!("{} is no ML-DSA-65 {half} key from `archistar sign --new-key`", path.display())
    })
}
