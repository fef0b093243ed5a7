//! The names of index files.

use archistar_index::RunId;

use crate::stores::{Folder, Prefix};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The result of a compaction.
    Merged,
    /// One group commit.
    Delta,
}

/// The name of a run's head: `<writer>-<sequence>.<m or d>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: Kind,
    pub id: RunId,
}

impl Name {
    /// Parses the last component of the name of a head, or of its mark, and returns the signature.
    pub fn parse(file: &str) -> Option<(Self, Option<&str>)> {
        let (writer, rest) = file.split_once('-')?;
        let mut rest = rest.splitn(3, '.');
        let writer = u64::from_str_radix(writer, 16).ok()?;
        let sequence = u64::from_str_radix(rest.next()?, 16).ok().filter(|&s| s < u64::MAX)?;
        let kind = match rest.next()? {
            "m" => Kind::Merged,
            "d" => Kind::Delta,
            _ => return None,
        };
        Some((Self { kind, id: RunId { writer, sequence } }, rest.next()))
    }

    pub fn head(self, folder: &Folder) -> String {
        self.head_in(folder.prefix)
    }

    pub fn head_in(self, prefix: Prefix) -> String {
        let RunId { writer, sequence } = self.id;
        let kind = if self.kind == Kind::Merged { 'm' } else { 'd' };
        prefix.index_name(&format!("{writer:016x}-{sequence:x}.{kind}"))
    }

    /// The name of the empty file which says that the head reached its quorum.
    pub fn mark(self, folder: &Folder) -> String {
        format!("{}.{}", self.head(folder), self.signature(folder))
    }

    /// Keeps a store from making up a mark, and so from blocking the bucket.
    pub fn signature(self, folder: &Folder) -> String {
        format!("{:016x}", folder.cluster.sign(&format!("mark {}", self.head(folder))) >> 64)
    }
}
