//! One bucket's files, read from several stores' folders side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use archistar_index::{Cache, Storage};
use archistar_shares::{Combined, Decoder, Outline, Piece, combine};
use bytes::Bytes;

use crate::partition::{Name, Run};
use crate::stores::{Blob, Prefix};
use crate::{Error, Result};

const CACHE_BYTES: u64 = 48 << 20;
/// Far more than any head, which keeps a store's junk from filling the memory.
const MAX_HEAD_BYTES: u64 = 256 << 20;

pub struct Folders {
    pub prefix: Prefix,
    stores: Vec<PathBuf>,
    cache: Cache,
}

pub struct Head {
    pub run: Run,
    /// The threshold that its shares claim.
    pub k: usize,
    /// How many different good shares of it there are. A folder that is given twice adds none.
    pub holders: usize,
}

/// The prefixes that have an index in any of `stores`.
pub fn prefixes(stores: &[PathBuf]) -> io::Result<BTreeSet<Prefix>> {
    let mut prefixes = BTreeSet::new();
    for store in stores {
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", store.display()));
        for name in names(store).map_err(named)?.filter(|name| store.join(name).join("i").is_dir())
        {
            prefixes.extend(hex::FromHex::from_hex(name).map(Prefix));
        }
    }
    Ok(prefixes)
}

fn names(folder: &Path) -> io::Result<impl Iterator<Item = String> + use<>> {
    Ok(fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()))
}

impl Folders {
    pub fn new(stores: &[PathBuf], prefix: Prefix) -> Self {
        Self { prefix, stores: stores.to_vec(), cache: Cache::new(CACHE_BYTES) }
    }

    /// The runs of which any store has the head or a mark, each with its head's file.
    pub fn heads(&self) -> BTreeMap<Name, String> {
        let folders = self.stores.iter().map(|store| store.join(format!("{}/i", self.prefix)));
        let files = folders.flat_map(|folder| names(&folder)).flatten();
        let parsed = files.filter_map(|file| Some(Name::parse(&file)?.0));
        parsed.map(|name| (name, name.head_in(self.prefix))).collect()
    }

    pub fn read_head(&self, name: &str) -> Result<Head> {
        let read = |file: File| {
            let mut share = Vec::new();
            file.take(MAX_HEAD_BYTES).read_to_end(&mut share).map(|_| share)
        };
        let shares: Vec<_> = self.open(name).flat_map(read).collect();
        let Combined { data, seal, bad } = combine(&shares, None)?;
        let good = shares.iter().enumerate().filter(|(position, _)| !bad.contains(position));
        let outlines = good.flat_map(|(_, share)| Outline::read(&share[..]));
        let holders = outlines.map(Outline::number).collect::<BTreeSet<_>>().len();
        Ok(Head { run: Run::decode(&data.into())?, k: seal.scheme().k(), holders })
    }

    /// The verified stripes that hold `range`.
    pub fn stripes(&self, blob: &Blob, range: Range<u64>) -> impl Iterator<Item = Result<Vec<u8>>> {
        let number = |file: File| Some((Outline::read(&file).ok()?.number(), file));
        let shares: Vec<_> =
            self.open(&self.prefix.blob_name(blob.id)).filter_map(number).collect();
        let (scheme, bytes) = (blob.seal.scheme(), blob.bytes);
        let mut decoder = Decoder::new(&blob.seal).map_err(Error::from);
        scheme.stripes(range).map(move |stripe| {
            let place = scheme.record_range(bytes, stripe);
            let read = |(number, file): &(u8, File)| {
                let mut record = vec![0; (place.end - place.start) as usize];
                file.read_exact_at(&mut record, place.start).map(|()| (*number, record))
            };
            let records: Vec<_> = shares.iter().flat_map(read).collect();
            let pieces: Vec<Piece> = records.iter().map(|(x, record)| (*x, &record[..])).collect();
            let mut data = Vec::new();
            decoder.as_mut().map_err(|error| error.clone())?.decode(stripe, &pieces, &mut data)?;
            Ok(data)
        })
    }

    pub fn is_whole(&self, blob: &Blob) -> bool {
        self.stripes(blob, 0..blob.bytes).all(|stripe| stripe.is_ok())
    }

    fn open(&self, name: &str) -> impl Iterator<Item = File> {
        let paths = self.stores.iter().map(move |store| store.join(name));
        paths.filter(|path| path.is_file()).flat_map(File::open)
    }
}

impl Storage for Folders {
    type Volume = Blob;
    type Error = Error;

    fn cache(&self) -> &Cache {
        &self.cache
    }

    async fn read(&self, volume: &Blob, range: Range<u64>) -> Result<Bytes> {
        let stripes: Vec<_> = self.stripes(volume, range.clone()).collect::<Result<_>>()?;
        let start = (range.start % volume.seal.scheme().stripe_bytes()) as usize;
        Ok(Bytes::from(stripes.concat()).slice(start..start + (range.end - range.start) as usize))
    }
}
