//! `split` and `combine`: secret sharing of plain files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use archistar_assurance::Randomness;
use archistar_service::Draft;
use archistar_shares::{Cipher, Combiner, Encoder, Mode, Scheme};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Splits a file into N shares, of which any K restore it and fewer reveal only its size
    Split(Split),
    /// Restores a file from its shares, and names the damaged and foreign ones
    Combine(Combine),
}

#[derive(clap::Args)]
pub struct Split {
    /// The file to split
    file: PathBuf,
    /// How many shares restore the file
    #[arg(short)]
    k: usize,
    /// How many shares to write, at most 255
    #[arg(short)]
    n: usize,
    /// The kind of sharing
    #[arg(long, value_enum, default_value_t = ModeName::Css)]
    mode: ModeName,
    /// The folder for the shares, which are named FILE.001.share and so on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Encrypt css shares with ChaCha20, which is faster than AES without AES instructions
    #[arg(long)]
    chacha20: bool,
    /// A hardware generator to use instead of the operating system's, such as /dev/hwrng
    #[arg(long, value_name = "DEVICE")]
    randomness: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeName {
    /// Robust Shamir: perfect secrecy; each share is as large as the file
    Pss,
    /// Robust Krawczyk: computational secrecy; each share is a K-th of the file
    Css,
}

#[derive(clap::Args)]
pub struct Combine {
    /// The shares, in any order
    #[arg(required = true, value_name = "SHARE")]
    shares: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Accept only shares that were split with this K
    #[arg(short)]
    k: Option<usize>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Split(split) => split.run(),
            Self::Combine(combine) => combine.run(),
        }
    }
}

impl Split {
    fn run(self) -> anyhow::Result<()> {
        let scheme = self.scheme()?;
        let randomness = self.randomness.clone().map_or(Randomness::Os, Randomness::Device);
        let mut random = randomness.open()?;
        let input = File::open(&self.file).with_context(|| named(&self.file))?;
        ensure!(!self.file.is_dir(), "{}: is a folder; pack it into a file", named(&self.file));
        let paths = self.share_paths()?;

        fs::create_dir_all(&self.out).with_context(|| named(&self.out))?;
        let mut drafts =
            paths.iter().map(|path| Draft::new(path)).collect::<Result<Vec<_>, _>>()?;
        self.encode(scheme, input, &mut random, &mut drafts)?;
        Draft::publish(drafts)?;

        let (k, n, level) = (self.k, self.n, scheme.mode().level());
        println!("{}: {k}-of-{n} shares, {level} ({randomness})", named(&self.out));
        Ok(())
    }

    fn scheme(&self) -> anyhow::Result<Scheme> {
        let mode = match self.mode {
            ModeName::Pss => Mode::RobustShamir,
            ModeName::Css => Mode::RobustKrawczyk,
        };
        let cipher = if self.chacha20 { Cipher::ChaCha20 } else { Cipher::Aes256 };
        Ok(Scheme::new(mode, self.k, self.n)?.with_cipher(cipher))
    }

    /// Shares may be the only copy of something, so none is ever replaced.
    fn share_paths(&self) -> anyhow::Result<Vec<PathBuf>> {
        let stem = self.out.join(self.file.file_name().unwrap_or_default());
        let free_path = |number| {
            let path = stem.with_added_extension(format!("{number:03}.share"));
            let exists = path.try_exists().with_context(|| named(&path))?;
            ensure!(!exists, "{}: exists already; remove it or choose another --out", named(&path));
            Ok(path)
        };
        (1..=self.n).map(free_path).collect()
    }

    fn encode(
        &self,
        scheme: Scheme,
        input: File,
        random: &mut dyn Read,
        drafts: &mut [Draft],
    ) -> anyhow::Result<()> {
        let mut drain = |shares: &mut [Vec<u8>]| {
            drafts.iter_mut().zip(shares).try_for_each(|(draft, share)| drain(share, draft))
        };
        let mut encoder = Encoder::new(scheme, random)?;
        let (mut stripe, mut shares) = (Vec::new(), vec![Vec::new(); self.n]);
        loop {
            stripe.clear();
            let read = (&input).take(scheme.stripe_bytes()).read_to_end(&mut stripe);
            if read.with_context(|| named(&self.file))? == 0 {
                encoder.finish(random, &mut shares)?;
                return drain(&mut shares);
            }
            encoder.write(&stripe, random, &mut shares)?;
            drain(&mut shares)?;
        }
    }
}

impl Combine {
    fn run(self) -> anyhow::Result<()> {
        let mut draft = Draft::new(&self.target()?)?;
        let (mut paths, mut files) = (Vec::new(), Vec::new());
        for path in &self.shares {
            match File::open(path) {
                Ok(file) => {
                    paths.push(path);
                    files.push(file);
                }
                Err(error) => eprintln!("warning: {}: cannot be read: {error}", named(path)),
            }
        }
        let mut combiner = Combiner::new(files, self.k);
        let decoded = Self::decode(&mut combiner, &mut draft);
        for (index, fault) in combiner.into_faults() {
            eprintln!("warning: {}: {fault}", named(paths[index]));
        }
        decoded?;
        Draft::publish([draft])
    }

    /// The file that `--out` leads to. It is replaced, so it must be neither a share nor a device.
    fn target(&self) -> anyhow::Result<PathBuf> {
        if !self.out.exists() {
            return Ok(self.out.clone());
        }
        let out = named(&self.out);
        ensure!(self.out.is_file(), "{out}: is not a regular file; give --out a file's name");
        let target = self.out.canonicalize().with_context(|| out.clone())?;
        let is_share = self.shares.iter().flat_map(fs::canonicalize).any(|share| share == target);
        ensure!(!is_share, "{out}: is one of the shares; choose another --out");
        Ok(target)
    }

    fn decode(combiner: &mut Combiner<File>, draft: &mut Draft) -> anyhow::Result<()> {
        let mut stripe = Vec::new();
        while combiner.read_stripe(&mut stripe)? {
            drain(&mut stripe, draft)?;
        }
        drain(&mut stripe, draft)
    }
}

/// Moves `bytes` to the end of `draft`.
fn drain(bytes: &mut Vec<u8>, draft: &mut Draft) -> anyhow::Result<()> {
    draft.append(bytes)?;
    bytes.clear();
    Ok(())
}

fn named(path: &Path) -> String {
    path.display().to_string()
}
