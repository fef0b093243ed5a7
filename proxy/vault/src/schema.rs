//! How a bucket's contents are laid out in its index.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use archistar_index::Malformed;
use bytes::Bytes;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};

use crate::ids::{stamp_from_bits, stamp_to_bits};
use crate::stores::Blob;
use crate::{Result, UploadId, VersionId};

/// Named values that mean something only to the caller.
pub type Attributes = BTreeMap<String, Bytes>;

/// The first byte of a key.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Space {
    /// Object key and version: the version's [`Content`]. It is apart so that listings skip it.
    Content = b'c',
    /// A data file's id, and an empty value: unless an entry refers to that file, every store
    /// must be seen to have deleted it.
    Condemned = b'g',
    /// Nothing more: the bucket's name, for recovery without a configuration.
    Name = b'n',
    /// Object key and version: a [`Record`]. With an attribute's name too: an [`Amendment`].
    Version = b'o',
    /// Object key, upload and number: a [`Part`].
    Part = b'p',
    /// Object key and upload: an [`UploadRecord`].
    Upload = b'u',
}

const NULL_VERSION: u8 = 0;
const STAMPED_VERSION: u8 = 1;

impl Space {
    /// Those whose values refer to data files. Parts come first, since they turn into contents.
    pub const WITH_BLOBS: [Self; 2] = [Self::Part, Self::Content];

    /// The start of the keys of all objects whose keys start with `prefix`. UTF-8 has no byte 255,
    /// so adding one to each byte keeps the order and frees 0 to end the key.
    pub fn starting(self, prefix: &str) -> Vec<u8> {
        let mut key = Vec::with_capacity(prefix.len() + 24);
        key.push(self as u8);
        key.extend(prefix.bytes().map(|byte| byte + 1));
        key
    }

    pub fn object(self, object: &str) -> Vec<u8> {
        let mut key = self.starting(object);
        key.push(0);
        key
    }

    /// The null version sorts first, then the others from the newest.
    pub fn version(self, object: &str, version: VersionId) -> Vec<u8> {
        let mut key = self.object(object);
        match version.0 {
            None => key.push(NULL_VERSION),
            Some(stamp) => {
                key.push(STAMPED_VERSION);
                key.extend((!stamp_to_bits(stamp)).to_be_bytes());
            }
        }
        key
    }

    pub fn upload(self, object: &str, upload: UploadId) -> Vec<u8> {
        let mut key = self.object(object);
        key.extend(stamp_to_bits(upload.0).to_be_bytes());
        key
    }
}

pub fn part_key(object: &str, upload: UploadId, number: u16) -> Vec<u8> {
    let mut key = Space::Part.upload(object, upload);
    key.extend(number.to_be_bytes());
    key
}

pub fn condemned_key(id: [u8; 16]) -> Vec<u8> {
    [&[Space::Condemned as u8], &id[..]].concat()
}

/// The data files that an entry of a bucket refers to.
pub fn blobs_of(key: &[u8], value: &[u8]) -> Result<Vec<Blob>> {
    Ok(match key.first() {
        Some(&space) if space == Space::Content as u8 => decode::<Content>(value)?.into_blobs(),
        Some(&space) if space == Space::Part as u8 => vec![decode::<Part>(value)?.blob],
        _ => Vec::new(),
    })
}

/// Sorts after all keys that start with `prefix`.
pub fn past(mut prefix: Vec<u8>) -> Vec<u8> {
    prefix.push(u8::MAX);
    prefix
}

pub fn split_object(key: &[u8]) -> Option<(String, &[u8])> {
    let key = key.get(1..)?;
    let end = key.iter().position(|&byte| byte == 0)?;
    let object = String::from_utf8(key[..end].iter().map(|byte| byte - 1).collect()).ok()?;
    Some((object, &key[end + 1..]))
}

/// The object key, the version and whatever follows.
pub fn parse_version_key(key: &[u8]) -> Result<(String, VersionId, &[u8])> {
    let parse = || match split_object(key)? {
        (object, [NULL_VERSION, rest @ ..]) => Some((object, VersionId::NULL, rest)),
        (object, [STAMPED_VERSION, rest @ ..]) => {
            let (bits, rest) = rest.split_first_chunk()?;
            Some((object, VersionId(Some(stamp_from_bits(!u128::from_be_bytes(*bits)))), rest))
        }
        _ => None,
    };
    Ok(parse().ok_or(Malformed::Structure)?)
}

/// The object key and the upload, of an upload's key or a part's.
pub fn parse_upload_key(key: &[u8]) -> Result<(String, UploadId)> {
    let (object, rest) = split_object(key).ok_or(Malformed::Structure)?;
    let bits = rest.first_chunk().ok_or(Malformed::Structure)?;
    Ok((object, UploadId(stamp_from_bits(u128::from_be_bytes(*bits)))))
}

pub fn encode(value: &impl Serialize) -> Bytes {
    postcard::to_stdvec(value).expect("a vector grows as needed").into()
}

pub fn decode<T: DeserializeOwned>(value: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(value).map_err(Malformed::from)?)
}

pub fn time_of(micros: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(micros)
}

/// Refuses a time after the year 9999, which S3's dates cannot show.
pub fn plausible_time<'de, D: Deserializer<'de>>(source: D) -> Result<SystemTime, D::Error> {
    let end = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_800);
    let time = Some(SystemTime::deserialize(source)?).filter(|time| *time < end);
    time.ok_or_else(|| de::Error::custom("an impossible time"))
}

/// Refuses a data file's size if it is so far beyond S3's that sums of such could overflow.
pub fn plausible_size<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    let bytes = Some(u64::deserialize(source)?).filter(|bytes| *bytes < 1 << 43);
    bytes.ok_or_else(|| de::Error::custom("an impossible size"))
}

/// What a listing shows of a version.
#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(deserialize_with = "plausible_time")]
    pub modified: SystemTime,
    /// `None` for a delete marker.
    pub size: Option<u64>,
    pub attributes: Attributes,
}

/// A later value of one attribute. It has its own entry, so that it can neither bring a deleted
/// version back nor undo a concurrent change of another attribute.
#[derive(Serialize, Deserialize)]
pub struct Amendment {
    /// The stamp of the record that it amends. The null version may be another one by now.
    pub record: archistar_index::Stamp,
    pub value: Bytes,
}

/// Where a version's bytes are.
#[derive(Serialize, Deserialize)]
pub enum Content {
    Inline(Bytes),
    Whole(Blob),
    Parts(Vec<Part>),
}

impl Content {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Inline(data) => data.len() as u64,
            Self::Whole(blob) => blob.bytes,
            Self::Parts(parts) => parts.iter().map(|part| part.blob.bytes).sum(),
        }
    }

    pub fn into_blobs(self) -> Vec<Blob> {
        match self {
            Self::Inline(_) => Vec::new(),
            Self::Whole(blob) => vec![blob],
            Self::Parts(parts) => parts.into_iter().map(|part| part.blob).collect(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct UploadRecord {
    #[serde(deserialize_with = "plausible_time")]
    pub created: SystemTime,
    pub attributes: Attributes,
}

/// A multipart upload under way.
#[derive(Clone, Debug)]
pub struct Upload {
    /// The key of the object to be.
    pub key: String,
    /// The upload's name.
    pub id: UploadId,
    /// When it began.
    pub created: SystemTime,
    /// What it began with.
    pub attributes: Attributes,
}

impl Upload {
    pub(crate) fn parse(key: Bytes, value: Bytes) -> Result<Self> {
        let ((key, id), UploadRecord { created, attributes }) =
            (parse_upload_key(&key)?, decode(&value)?);
        Ok(Self { key, id, created, attributes })
    }
}

/// A part of an upload, or of the object that it became.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Its number within the upload.
    pub number: u16,
    /// Its length in bytes.
    #[serde(deserialize_with = "plausible_size")]
    pub size: u64,
    /// When it was written.
    #[serde(deserialize_with = "plausible_time")]
    pub modified: SystemTime,
    /// What it was written with.
    pub attributes: Attributes,
    pub(crate) blob: Blob,
}

#[cfg(test)]
mod tests {
    use archistar_shares::{Mode, Scheme, split};

    use super::*;

    #[test]
    fn impossible_times_and_sizes_are_refused() {
        let scheme = Scheme::new(Mode::Replication, 1, 1).unwrap();
        let (seal, _) = split(scheme, b"", &mut std::io::repeat(7)).unwrap();
        let is_part = |size: u64, seconds: u64, blob_bytes: u64| {
            let blob = ([0_u8; 16], blob_bytes, &seal, scheme.mode().level(), vec![0_u16]);
            decode::<Part>(&encode(&(1_u16, size, (seconds, 0_u32), Attributes::new(), blob)))
                .is_ok()
        };
        let (five_tib, last_second) = (5 << 40, 253_402_300_799);
        assert!(is_part(five_tib, last_second, five_tib));
        assert!(!is_part(u64::MAX, 0, 0) && !is_part(0, 0, u64::MAX));
        assert!(!is_part(0, last_second + 1, 0));
        for (seconds, is_read) in [(last_second, true), (last_second + 1, false)] {
            let timed = encode(&(seconds, [0_u8; 3]));
            assert_eq!(decode::<Record>(&timed).is_ok(), is_read);
            assert_eq!(decode::<UploadRecord>(&timed).is_ok(), is_read);
        }
    }
}
