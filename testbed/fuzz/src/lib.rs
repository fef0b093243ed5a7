//! Fuzz targets for the parsers. A panic is a find.

mod custody;
mod distillation;
mod index;
mod link;
mod offload;
mod pipes;
mod shares;
mod support;
mod tags;
mod vault;

/// One way into some parsers.
pub struct Target {
    /// What `make fuzz TARGETS=...` calls it.
    pub name: &'static str,
    /// Feeds them an input. `Some` means that they accepted it to its end.
    pub run: fn(&[u8]) -> Option<()>,
    /// Inputs that they accept.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($module:ident: $($name:ident $seeds:ident),+;)+) => {
        /// Every target.
        pub const TARGETS: &[Target] = &[$($(
            Target { name: stringify!($name), run: $module::$name, seeds: $module::$seeds }
        ),+),+];

        /// A target whose seeds are refused has fallen behind its format, and no longer gets deep.
        #[cfg(test)]
        mod seeds_are_accepted {$($(
            #[test]
            fn $name() {
                let seeds = crate::$module::$seeds();
                assert!(!seeds.is_empty());
                for (number, seed) in seeds.iter().enumerate() {
                    assert!(crate::$module::$name(seed).is_some(), "seed {number}");
                }
            }
        )+)+}
    };
}

targets! {
    tags: tag_file tag_files, tag_stream tag_streams;
    distillation: publisher frames_for_publishers, searcher frames_for_searchers,
        reconciliation reconciliations;
    link: offer offers, session sessions, report reports;
    pipes: record records, circuit circuits;
    offload: offload_request requests, offload_reply replies;
    shares: share share_sets;
    custody: custody_request requests, custody_reply replies;
    index: index_run runs;
    vault: index_entry indexes;
}
