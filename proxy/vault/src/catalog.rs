//! The index of buckets and users.

use std::time::SystemTime;

use archistar_index::Malformed;
use serde::{Deserialize, Serialize};

use crate::config::Policies;
use crate::partition::View;
use crate::schema::{decode, plausible_time};
use crate::stores::Prefix;
use crate::{Attributes, Policy, Result};

/// The first byte of a key. None is that of a bucket's entries with data files.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Table {
    /// A bucket's prefix and an attribute's name: its value.
    Attribute = b'a',
    /// A bucket's name: its [`BucketRecord`].
    Bucket = b'b',
    /// A moved bucket's prefix: its [`Policies`], which overrule its record and the configuration.
    Moved = b'm',
    /// A deleted bucket's prefix: its [`Retired`]. It stays, so the prefix is never used again.
    Retired = b'r',
    /// A user's id: the caller's record.
    User = b'u',
}

impl Table {
    pub fn key(self, rest: impl AsRef<[u8]>) -> Vec<u8> {
        [&[self as u8], rest.as_ref()].concat()
    }
}

pub fn attribute_key(prefix: Prefix, name: &str) -> Vec<u8> {
    Table::Attribute.key([&prefix.0, name.as_bytes()].concat())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BucketRecord {
    pub prefix: Prefix,
    pub owner: String,
    #[serde(deserialize_with = "plausible_time")]
    pub created: SystemTime,
    pub policy: Policy,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Retired {
    pub prefix: Prefix,
    pub policy: Policy,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// A gateway that had not heard of the deletion may still have written to it.
    Deleted,
    /// None did, so its files may go.
    FoundEmpty,
    /// They are gone from every store.
    Cleared,
}

/// The rows of a table whose keys are text.
pub async fn rows(view: &View, prefix: Vec<u8>) -> Result<Vec<(String, bytes::Bytes)>> {
    let skip = prefix.len();
    let name = |key: &[u8]| String::from_utf8(key[skip..].to_vec()).or(Err(Malformed::Structure));
    view.entries(prefix).collect(|key, value| Ok((name(&key)?, value))).await
}

pub async fn attributes(view: &View, prefix: Prefix) -> Result<Attributes> {
    Ok(rows(view, attribute_key(prefix, "")).await?.into_iter().collect())
}

pub async fn bucket(view: &View, name: &str) -> Result<Option<BucketRecord>> {
    view.get(Table::Bucket.key(name)).await?.map(|record| decode(&record)).transpose()
}

pub async fn policies(view: &View, prefix: Prefix) -> Result<Option<Policies>> {
    view.get(Table::Moved.key(prefix.0)).await?.map(|record| decode(&record)).transpose()
}
