//! What holds for a key, a link or a bucket, and the randomness that it rests on.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The attacker that a secret withstands. The weaker level sorts first, so a chain's is its `min`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// One with bounded computing power.
    Computational,
    /// Any: information-theoretic security.
    Its,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Computational => "computational",
            Self::Its => "its",
        })
    }
}

/// Where random bytes come from: `"os"`, `"fpga"` or `{ device = "/dev/hwrng" }` in a configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Randomness {
    /// The operating system's generator, which stretches its entropy with a cipher.
    #[default]
    Os,
    /// A hardware generator's device file.
    Device(PathBuf),
    /// The ring oscillators in the board's FPGA.
    Fpga,
}

impl Randomness {
    /// Opens the source as an endless stream of bytes.
    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        match self {
            Self::Os => Ok(Box::new(OsRandomness)),
            Self::Fpga => Ok(Box::new(archistar_fpga::Generator::open()?)),
            Self::Device(path) => match open_device(path) {
                Ok(device) => Ok(Box::new(device)),
                Err(error) => {
                    Err(io::Error::new(error.kind(), format!("{}: {error}", path.display())))
                }
            },
        }
    }
}

impl fmt::Display for Randomness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Os => "OS randomness",
            Self::Device(_) | Self::Fpga => "hardware randomness",
        })
    }
}

/// Opens a generator's device, unless it plainly is none.
fn open_device(path: &Path) -> io::Result<File> {
    let failed = |error: io::Error| {
        io::Error::new(error.kind(), format!("cannot open the source of randomness: {error}"))
    };
    let (mut device, mut sample) = (File::open(path).map_err(failed)?, [0; 16]);
    if device.metadata()?.is_file() {
        return Err(io::Error::other(
            "a plain file is no source of randomness, since it gives the same bytes each time; \
             name a generator's device",
        ));
    }
    device.read_exact(&mut sample).map_err(failed)?;
    if sample == [sample[0]; 16] {
        return Err(io::Error::other(
            "it gives the same byte over and over; name a generator that works",
        ));
    }
    Ok(device)
}

struct OsRandomness;

impl Read for OsRandomness {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        getrandom::fill(buffer)?;
        Ok(buffer.len())
    }
}

#[test]
fn a_device_that_is_stuck_or_empty_is_refused() {
    let open = |path: &str| Randomness::Device(path.into()).open().map(drop);
    assert!(open("/dev/zero").unwrap_err().to_string().contains("the same byte over and over"));
    assert!(open("/dev/null").unwrap_err().to_string().starts_with("/dev/null: cannot open"));
    open("/dev/urandom").unwrap();
}
