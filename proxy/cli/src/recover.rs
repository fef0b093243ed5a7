//! `recover`: the objects, under their names, from the stores' folders alone.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_vault::{Object, Remains};
use serde::Serialize;
use tempfile::NamedTempFile;

// No bucket's name starts with an underscore.
const MANIFEST: &str = "_manifest.jsonl";
const MANIFEST_VERSION: u8 = 1;
const RENAMED: &str = "_renamed";
const VERSIONS: &str = "_versions";
const KEPT_CHARACTERS: usize = 50;

#[derive(clap::Args)]
pub struct Recover {
    /// The folders of at least K stores
    #[arg(required = true, value_name = "STORE")]
    stores: Vec<PathBuf>,
    /// A new or empty folder, which gets BUCKET/KEY for each object
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Believe only index files that so many folders hold [default: each bucket's greatest K]
    #[arg(short, value_parser = clap::value_parser!(u8).range(1..))]
    k: Option<u8>,
    /// Also restore older versions, as _versions/BUCKET/KEY.VERSION
    #[arg(long)]
    all_versions: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    restored: u64,
    restored_bytes: u64,
    renamed: u64,
    skipped_versions: u64,
    lost: Vec<Loss>,
}

#[derive(Serialize)]
struct Loss {
    bucket: String,
    /// `None` for a hole in the index, whose keys are unknown.
    key: Option<String>,
    version: Option<String>,
    reason: String,
}

#[derive(Serialize)]
struct ManifestLine<'a> {
    /// `version` is the object's.
    format_version: u8,
    bucket: &'a str,
    key: &'a str,
    version: String,
    size: u64,
    file: &'a Path,
}

struct Recovery<'a> {
    options: &'a Recover,
    manifest: BufWriter<File>,
    report: Report,
}

impl Recover {
    pub fn run(self) -> anyhow::Result<()> {
        let mut buckets: Vec<_> = Remains::of_all(&self.stores, self.k.map(usize::from))?.collect();
        ensure!(!buckets.is_empty(), "these folders hold no bucket; name each store's `dir`");
        let newer = buckets.iter().find_map(|bucket| bucket.newer);
        let advice = newer.map_or("add the folders of more stores".into(), |it| it.to_string());
        ensure!(buckets.iter().any(|it| it.threshold > 0), "no index can be read; {advice}");
        // A bucket that fewer than k stores made up must not take a true one's name.
        buckets.sort_by_key(|bucket| std::cmp::Reverse(bucket.threshold));

        let report = self.recover(buckets).with_context(|| self.out.display().to_string())?;
        if self.json {
            println!("{}", serde_json::to_string(&report)?);
        } else {
            report.print(&self.out);
        }
        ensure!(report.ok, "not everything could be restored; {advice}");
        Ok(())
    }

    fn recover(&self, buckets: Vec<Remains>) -> anyhow::Result<Report> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.out)?;
        ensure!(fs::read_dir(&self.out)?.next().is_none(), "is not empty; choose another --out");
        let manifest = BufWriter::new(File::create_new(self.out.join(MANIFEST))?);
        let mut recovery = Recovery { options: self, manifest, report: Report::default() };
        buckets.into_iter().try_for_each(|bucket| recovery.bucket(bucket))?;
        // One flush for the whole file system is far faster than one for each object.
        rustix::fs::syncfs(recovery.manifest.into_inner()?)?;
        Ok(Report { ok: recovery.report.lost.is_empty(), ..recovery.report })
    }
}

impl Recovery<'_> {
    fn bucket(&mut self, mut remains: Remains) -> anyhow::Result<()> {
        let out = &self.options.out;
        let is_usable =
            |name: &String| is_plain(name) && !name.starts_with('_') && !out.join(name).exists();
        let bucket = remains.name.clone().filter(is_usable).unwrap_or(remains.prefix.clone());
        for hole in std::mem::take(&mut remains.holes) {
            self.lose(&bucket, None, hole);
        }
        loop {
            let versions = match remains.next_versions() {
                Ok(Some(versions)) => versions,
                Ok(None) => return Ok(()),
                Err(error) => {
                    self.lose(&bucket, None, format!("the rest of the index: {error}"));
                    return Ok(());
                }
            };
            for (age, object) in versions.iter().enumerate().filter(|(_, v)| !v.delete_marker) {
                let Object { key, version, .. } = object;
                if age == 0 {
                    self.object(&remains, &bucket, object, format!("{bucket}/{key}"))?;
                } else if self.options.all_versions {
                    let path = format!("{VERSIONS}/{bucket}/{key}.{version}");
                    self.object(&remains, &bucket, object, path)?;
                } else {
                    self.report.skipped_versions += 1;
                }
            }
        }
    }

    fn object(
        &mut self,
        remains: &Remains,
        bucket: &str,
        object: &Object,
        wanted: String,
    ) -> anyhow::Result<()> {
        let mut draft = NamedTempFile::new_in(&self.options.out)?;
        if let Err(error) = remains.copy(object, &mut draft)? {
            self.lose(bucket, Some(object), error.to_string());
            return Ok(());
        }
        draft.as_file().set_modified(object.modified)?;
        let file = self.place(draft.path(), wanted, object.size)?;

        let (key, version, size) = (&object.key, object.version.to_string(), object.size);
        let line = ManifestLine {
            format_version: MANIFEST_VERSION,
            bucket,
            key,
            version,
            size,
            file: &file,
        };
        writeln!(self.manifest, "{}", serde_json::to_string(&line)?)?;
        self.report.restored += 1;
        self.report.restored_bytes += size;
        Ok(())
    }

    /// Gives a file the wanted name, or another if that is no plain path or is taken.
    fn place(&mut self, draft: &Path, wanted: String, size: u64) -> io::Result<PathBuf> {
        let out = &self.options.out;
        let place = |name: &str| {
            let path = out.join(name);
            fs::create_dir_all(path.parent().unwrap_or(out))?;
            if path.try_exists()? {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            fs::rename(draft, path)
        };
        let is_path = |path: &str| path.split('/').all(is_plain);
        let is_placed = match wanted.strip_suffix('/') {
            // S3 clients stand for a folder with an empty object.
            Some(folder) => {
                size == 0 && is_path(folder) && fs::create_dir_all(out.join(folder)).is_ok()
            }
            None => is_path(&wanted) && place(&wanted).is_ok(),
        };
        if is_placed {
            return Ok(wanted.into());
        }
        self.report.renamed += 1;
        let tail = wanted.chars().skip(wanted.chars().count().saturating_sub(KEPT_CHARACTERS));
        let tail: String =
            tail.map(|c| if c.is_alphanumeric() || c == '.' { c } else { '_' }).collect();
        let name = format!("{RENAMED}/{}-{tail}", self.report.renamed);
        place(&name).map(|()| name.into())
    }

    fn lose(&mut self, bucket: &str, object: Option<&Object>, reason: String) {
        let key = object.map(|object| object.key.clone());
        let version = object.map(|object| object.version.to_string());
        self.report.lost.push(Loss { bucket: bucket.into(), key, version, reason });
    }
}

impl Report {
    fn print(&self, out: &Path) {
        let Self { restored, restored_bytes, renamed, skipped_versions, .. } = self;
        println!("{}: {restored} objects restored, {restored_bytes} bytes", out.display());
        if *renamed > 0 {
            println!("{renamed} keys are no file names; {MANIFEST} finds them in {RENAMED}");
        }
        if *skipped_versions > 0 {
            println!("{skipped_versions} older versions were left out; see --all-versions");
        }
        for Loss { bucket, key, reason, .. } in &self.lost {
            match key {
                Some(key) => println!("lost in {bucket:?}: {key:?}: {reason}"),
                None => println!("lost in {bucket:?}: {reason}"),
            }
        }
    }
}

fn is_plain(segment: &str) -> bool {
    !matches!(segment, "" | "." | "..") && !segment.contains('/')
}
