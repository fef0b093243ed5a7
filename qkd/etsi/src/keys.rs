//! The three methods of ETSI GS QKD 014.

use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use archistar_assurance::Level;
use archistar_service::now_unix_s;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::task::block_in_place;
use uuid::Uuid;

use crate::courier::{Courier, Pair, Parcel, Purpose};
use crate::fault::Fault;
use crate::formats::{Base64Key, Key, KeyContainer, KeyIds, KeyRequest, LEVEL, Status, Supply};
use crate::mailbox::{Denial, Mailbox, NamedKey};

const DEFAULT_KEY_BITS: usize = 256;
const MIN_KEY_BITS: usize = 8;
const MAX_KEY_BITS: usize = 32_768;
const MAX_KEYS_PER_REQUEST: usize = 128;
const MAX_REQUEST_BITS: usize = 1 << 19;
/// A parcel starts with the random bytes that name its keys. So relays never see the ids, and a
/// parcel that is sent twice, because its receipt was lost, never reuses one.
const NAME_BYTES: usize = 16;
const PARCEL_KEY_BYTES: usize = archistar_relay::MAX_KEY_BYTES - NAME_BYTES;
const _: () = assert!(MAX_KEY_BITS / 8 <= PARCEL_KEY_BYTES);

pub(crate) struct Keys {
    pub courier: Arc<Courier>,
    pub mailbox: Mutex<Mailbox>,
}

impl Keys {
    pub fn status(&self, pair: Pair) -> Result<Status, Fault> {
        let (courier, settings) = (&self.courier, self.courier.settings);
        let site = courier.destination(&pair)?;
        let stock = courier.stock_bits(site).unwrap_or(0) / DEFAULT_KEY_BITS as u64;
        Ok(Status {
            source_kme_id: courier.site().into(),
            target_kme_id: site.into(),
            master_sae_id: pair.from,
            slave_sae_id: pair.to,
            supply: Supply {
                key_size: DEFAULT_KEY_BITS,
                stored_key_count: stock.min(settings.max_key_count.into()),
                max_key_per_request: MAX_KEYS_PER_REQUEST,
            },
            max_key_count: settings.max_key_count,
            max_key_size: MAX_KEY_BITS,
            min_key_size: MIN_KEY_BITS,
            max_sae_id_count: 0,
            status_extension: courier.grade(site, settings.level).extension(),
        })
    }

    /// New keys for the master. They wait for the slave before this returns, and are not kept here.
    pub async fn enc_keys(&self, pair: Pair, request: KeyRequest) -> Result<KeyContainer, Fault> {
        self.courier.destination(&pair)?;
        let (number, key_bytes) = amount(&request)?;
        let level = self.level(request.extension_mandatory.iter().flatten())?;
        let mut keys = Vec::new();
        while keys.len() < number {
            let count = (number - keys.len()).min(PARCEL_KEY_BYTES / key_bytes);
            let (purpose, bytes) = (Purpose::Keys { key_bytes }, NAME_BYTES + count * key_bytes);
            let parcel = self.courier.send(&pair, purpose, level, bytes).await;
            let cut = cut(&parcel.map_err(Fault::unavailable)?, key_bytes);
            keys.extend(cut.map_err(Fault::unavailable)?);
        }
        Ok(container(keys))
    }

    /// The slave's copies, which are gone from the disk before this returns.
    pub fn dec_keys(&self, pair: Pair, KeyIds { ids }: KeyIds) -> Result<KeyContainer, Fault> {
        if !(1..=MAX_KEYS_PER_REQUEST).contains(&ids.len()) {
            let message = format!("key_IDs shall name from 1 to {MAX_KEYS_PER_REQUEST} keys");
            return Err(Fault::bad_request(message));
        }
        let ids = ids.iter().map(|named| named.id.parse().map_err(|_| not_found(&named.id)));
        let ids: Vec<Uuid> = ids.collect::<Result<_, _>>()?;
        let taken = self.with_mailbox(|mailbox| mailbox.take(&pair, &ids, now_unix_s()));
        match taken.map_err(Fault::unavailable)? {
            Ok(keys) => Ok(container(keys)),
            Err(Denial::Absent(id)) => Err(not_found(id)),
            Err(Denial::Foreign(id)) => Err(Fault::unauthorized(format!("{id} is another SAE's"))),
        }
    }

    /// Keeps a master's keys for their slave.
    pub fn receive(&self, pair: &Pair, key_bytes: usize, parcel: &Parcel) -> anyhow::Result<()> {
        let keys = cut(parcel, key_bytes)?;
        self.with_mailbox(|mailbox| mailbox.deposit(pair, &keys, now_unix_s()))
    }

    pub fn expire(&self) -> anyhow::Result<()> {
        self.with_mailbox(|mailbox| mailbox.expire(now_unix_s()))
    }

    pub fn destroy(&self) -> anyhow::Result<()> {
        self.with_mailbox(Mailbox::destroy)
    }

    fn with_mailbox<T>(&self, work: impl FnOnce(&mut Mailbox) -> T) -> T {
        block_in_place(|| work(&mut self.mailbox.lock().expect("not poisoned")))
    }

    /// The site's level, or a stronger one if the request demands it.
    fn level<'a>(
        &self,
        mandatory: impl Iterator<Item = &'a Map<String, Value>>,
    ) -> Result<Level, Fault> {
        mandatory.flatten().try_fold(self.courier.settings.level, |level, (name, value)| {
            if name != LEVEL {
                return Err(Fault::bad_request(
                    "not all extension_mandatory parameters are supported",
                )
                .with_detail("extension_mandatory_unsupported", name));
            }
            let demanded = Level::deserialize(value).map_err(|error| {
                Fault::bad_request("not all extension_mandatory request options could be met")
                    .with_detail("extension_mandatory_unmet", error)
            })?;
            Ok(level.max(demanded))
        })
    }
}

/// How many keys a request asks for, and the bytes of each.
fn amount(request: &KeyRequest) -> Result<(usize, usize), Fault> {
    let (number, size) = (request.number.unwrap_or(1), request.size.unwrap_or(DEFAULT_KEY_BITS));
    let message = if !size.is_multiple_of(8) {
        "size shall be a multiple of 8".into()
    } else if !(MIN_KEY_BITS..=MAX_KEY_BITS).contains(&size) {
        format!("size shall be from {MIN_KEY_BITS} to {MAX_KEY_BITS}")
    } else if !(1..=MAX_KEYS_PER_REQUEST).contains(&number) {
        format!("number shall be from 1 to {MAX_KEYS_PER_REQUEST}")
    } else if number * size > MAX_REQUEST_BITS {
        format!("number times size shall be at most {MAX_REQUEST_BITS}; make several requests")
    } else if request.additional_slaves.as_ref().is_some_and(|slaves| !slaves.is_empty()) {
        "additional_slave_SAE_IDs is not supported: max_SAE_ID_count is 0".into()
    } else {
        return Ok((number, size / 8));
    };
    Err(Fault::bad_request(message))
}

fn cut(Parcel { key, grade }: &Parcel, key_bytes: usize) -> anyhow::Result<Vec<NamedKey>> {
    let (name, keys) = key.split_first_chunk::<NAME_BYTES>().context("a parcel has no name")?;
    ensure!(key_bytes > 0 && keys.len().is_multiple_of(key_bytes), "a parcel has a broken key");
    let named = keys.chunks(key_bytes).zip(0..).map(|(key, place): (_, u128)| {
        let random = (u128::from_be_bytes(*name) ^ place).to_be_bytes();
        let id = uuid::Builder::from_random_bytes(random).into_uuid();
        NamedKey { id, grade: *grade, key: key.to_vec().into() }
    });
    Ok(named.collect())
}

fn container(keys: Vec<NamedKey>) -> KeyContainer {
    let keys = keys.into_iter().map(|NamedKey { id, grade, key }| Key {
        id: id.to_string(),
        key: Base64Key::encode(&key),
        key_extension: grade.extension(),
    });
    KeyContainer { keys: keys.collect() }
}

fn not_found(id: impl std::fmt::Display) -> Fault {
    Fault::bad_request("one or more keys specified are not found on KME").with_detail("key_ID", id)
}
