//! What lies behind HTTP and its signatures, for `testbed/fuzz`.

use super::*;
use crate::Config;

/// Answers requests in turn, each from the caller with that access key. It dials no peer.
pub async fn answer(config: Config, requests: &[(&str, &[u8])]) -> Result<Vec<Bytes>> {
    let custody = Custody {
        folder: Folder::open(&config.dir)?.into(),
        rights: Rights::new(config.bucket, config.gateways, &config.peers)?.into(),
        peers: Vec::new(),
        randomness: config.randomness,
        audits: Audits::new(),
        rebuilds: Rebuilds::new(),
    };
    let mut replies = Vec::new();
    for &(access_key, request) in requests {
        let caller = Credentials { access_key: access_key.into(), secret_key: "".into() };
        replies.push(custody.answer(&caller, request).await);
    }
    Ok(replies)
}
