//! The file in which keys wait for their slave.

use std::path::Path;

use anyhow::ensure;
use archistar_keystore::{StorageKey, open_database, scrub_database};
use archistar_version::Versions;
use rusqlite::{Connection, OptionalExtension, params};
use uuid::Uuid;

use crate::Settings;
use crate::courier::Pair;
use crate::formats::{Grade, Secret};

const VERSIONS: Versions = Versions::new("the mailbox", 1..=1);
/// A longer key counts as several, so that a count bounds the file.
const UNIT_BYTES: usize = 32;

const SCHEMA: &str = "
    CREATE TABLE keys (
        id BLOB PRIMARY KEY, master TEXT NOT NULL, slave TEXT NOT NULL,
        units INTEGER NOT NULL, expires_s INTEGER NOT NULL, sealed BLOB NOT NULL);
    CREATE INDEX soonest_first ON keys (expires_s);
    CREATE TABLE loads (master TEXT, slave TEXT, units INTEGER, PRIMARY KEY (master, slave));
    CREATE TRIGGER arrival AFTER INSERT ON keys BEGIN
        INSERT INTO loads VALUES (new.master, new.slave, new.units)
        ON CONFLICT DO UPDATE SET units = units + new.units;
    END;
    CREATE TRIGGER departure AFTER DELETE ON keys BEGIN
        UPDATE loads SET units = units - old.units WHERE (master, slave) = (old.master, old.slave);
    END;";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedKey {
    pub id: Uuid,
    pub grade: Grade,
    pub key: Secret,
}

/// Why a key is not handed out.
#[derive(Debug, PartialEq)]
pub(crate) enum Denial {
    Absent(Uuid),
    Foreign(Uuid),
}

/// Every change is all or nothing, and durable when its call returns.
pub(crate) struct Mailbox {
    database: Connection,
    storage_key: StorageKey,
    settings: Settings,
}

impl Mailbox {
    pub fn open(path: &Path, storage_key: StorageKey, settings: Settings) -> anyhow::Result<Self> {
        Ok(Self { database: open_database(path, VERSIONS, SCHEMA)?, storage_key, settings })
    }

    pub fn deposit(&mut self, pair: &Pair, keys: &[NamedKey], now_s: i64) -> anyhow::Result<()> {
        self.expire(now_s)?;
        let (Pair { from, to }, Settings { key_ttl_s, max_key_count, .. }) = (pair, self.settings);
        let transaction = self.database.transaction()?;
        for NamedKey { id, grade, key } in keys {
            let plain = Secret::new(postcard::to_stdvec(&(grade, key))?);
            let sealed = self.storage_key.seal(&place(id, pair), &plain)?;
            let (units, expires_s) = (key.len().div_ceil(UNIT_BYTES), now_s + i64::from(key_ttl_s));
            transaction
                .prepare_cached("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(params![id.as_bytes(), from, to, units as i64, expires_s, sealed])?;
        }
        let overloaded = "SELECT 1 FROM loads WHERE (master, slave) = (?, ?) AND units > ?";
        ensure!(
            !transaction.prepare_cached(overloaded)?.exists(params![from, to, max_key_count])?,
            "more than {max_key_count} keys from {from} would wait for {to}; \
             it must fetch some, or they must expire"
        );
        Ok(transaction.commit()?)
    }

    /// Removes and returns the keys that `pair.from` has sent to `pair.to`: all of `ids`, or none.
    pub fn take(
        &mut self,
        pair: &Pair,
        ids: &[Uuid],
        now_s: i64,
    ) -> anyhow::Result<Result<Vec<NamedKey>, Denial>> {
        self.expire(now_s)?;
        let (transaction, mut keys) = (self.database.transaction()?, Vec::new());
        for &id in ids {
            let row: Option<(String, Vec<u8>)> = transaction
                .prepare_cached(
                    "DELETE FROM keys WHERE (id, master) = (?, ?) RETURNING slave, sealed",
                )?
                .query_one(params![id.as_bytes(), pair.from], |row| row.try_into())
                .optional()?;
            let sealed = match row {
                None => return Ok(Err(Denial::Absent(id))),
                Some((slave, _)) if slave != pair.to => return Ok(Err(Denial::Foreign(id))),
                Some((_, sealed)) => sealed,
            };
            let plain = self.storage_key.open(&place(&id, pair), &sealed)?;
            let (grade, key) = postcard::from_bytes(&plain)?;
            keys.push(NamedKey { id, grade, key });
        }
        transaction.commit()?;
        Ok(Ok(keys))
    }

    pub fn destroy(&mut self) -> anyhow::Result<()> {
        if self.database.execute("DELETE FROM keys", [])? > 0 {
            scrub_database(&self.database)?;
        }
        Ok(())
    }

    pub fn expire(&mut self, now_s: i64) -> anyhow::Result<()> {
        self.database.prepare_cached("DELETE FROM keys WHERE expires_s < ?")?.execute([now_s])?;
        Ok(())
    }
}

/// What a key is sealed for, so that an edit of the file cannot give it to another application.
fn place(id: &Uuid, pair: &Pair) -> Vec<u8> {
    postcard::to_stdvec(&(id, pair)).expect("plain data")
}

#[cfg(test)]
mod tests {
    use archistar_assurance::Level;
    use tempfile::TempDir;

    use super::*;

    fn open(folder: &TempDir) -> Mailbox {
        let settings = Settings { key_ttl_s: 100, max_key_count: 4, ..Settings::default() };
        Mailbox::open(&folder.path().join("mailbox"), [7; 32].into(), settings).unwrap()
    }

    fn pair(from: &str, to: &str) -> Pair {
        Pair { from: from.into(), to: to.into() }
    }

    fn key(number: u8, bytes: usize) -> NamedKey {
        let grade = Grade { level: Level::Its, os_randomness: true, emulated: false };
        NamedKey { id: Uuid::from_u128(number.into()), grade, key: vec![number; bytes].into() }
    }

    #[test]
    fn each_pair_has_its_own_bound_and_a_refused_batch_leaves_nothing() {
        let folder = TempDir::new().unwrap();
        let (mut mailbox, ab) = (open(&folder), pair("a", "b"));
        mailbox.deposit(&ab, &[key(1, 65)], 0).unwrap();
        assert!(mailbox.deposit(&ab, &[key(2, 1), key(3, 1)], 0).is_err());
        assert_eq!(
            mailbox.take(&ab, &[key(2, 1).id], 0).unwrap(),
            Err(Denial::Absent(key(2, 1).id))
        );
        mailbox.deposit(&pair("c", "b"), &[key(4, 128)], 0).unwrap();
        mailbox.take(&ab, &[key(1, 65).id], 0).unwrap().unwrap();
        mailbox.deposit(&ab, &[key(5, 128)], 0).unwrap();
    }

    #[test]
    fn keys_expire_and_make_room() {
        let folder = TempDir::new().unwrap();
        let (mut mailbox, ab) = (open(&folder), pair("a", "b"));
        let [early, late] = [key(1, 32), key(2, 96)];
        mailbox.deposit(&ab, &[early.clone(), late.clone()], 0).unwrap();
        assert_eq!(mailbox.take(&ab, &[early.id], 100).unwrap(), Ok(vec![early]));
        assert_eq!(mailbox.take(&ab, &[late.id], 101).unwrap(), Err(Denial::Absent(late.id)));
        mailbox.deposit(&ab, &[key(3, 128)], 101).unwrap();
    }

    #[test]
    fn an_id_is_never_overwritten_and_a_key_is_sealed_for_its_pair() {
        let folder = TempDir::new().unwrap();
        let (mut mailbox, first) = (open(&folder), key(0xa5, 32));
        mailbox.deposit(&pair("a", "b"), std::slice::from_ref(&first), 0).unwrap();
        assert!(mailbox.deposit(&pair("c", "b"), &[key(0xa5, 16)], 0).is_err());
        for file in folder.path().read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(!bytes.windows(16).any(|window| *window == first.key[..16]));
        }
        mailbox.database.execute("UPDATE keys SET slave = 'c'", []).unwrap();
        assert!(mailbox.take(&pair("a", "c"), &[first.id], 0).is_err());
    }
}
