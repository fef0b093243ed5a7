//! The file through which the FPGA's users learn that the fleet has it.
//!
//! It holds a version, `sharing` or `lent`, and how often the FPGA has been lent. A user holds a
//! shared lock while it reads that and touches the FPGA. The lender first writes `lent`, so that no
//! new user comes, and then waits for the lock. The word outlasts a lender that is killed, and the
//! file does not outlast a boot, which loads the sharing core.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use archistar_version::Versions;
use rustix::fs::{FlockOperation, fcntl_lock};

const VERSIONS: Versions = Versions::new("the lease", 1..=1);
/// Every record has this length, so that one write replaces the last.
const RECORD_BYTES: usize = 32;
const POLL_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Default)]
struct Record {
    is_lent: bool,
    loans: u64,
}

impl Record {
    fn read(mut file: &File) -> io::Result<Self> {
        let mut text = String::new();
        file.rewind()?;
        file.take(RECORD_BYTES as u64).read_to_string(&mut text)?;
        let unreadable = || io::Error::other("this is no lease");
        let number = |word: &str| word.parse::<u64>().map_err(|_| unreadable());
        let words: Vec<_> = text.split_whitespace().collect();
        let [version, rest @ ..] = &words[..] else { return Ok(Self::default()) };
        VERSIONS.check(number(version)?).map_err(io::Error::other)?;
        let &[word @ ("sharing" | "lent"), loans] = rest else { return Err(unreadable()) };
        Ok(Self { is_lent: word == "lent", loans: number(loans)? })
    }

    fn write(self, file: &File) -> io::Result<()> {
        let word = if self.is_lent { "lent" } else { "sharing" };
        let text = format!("{} {word} {}", VERSIONS.newest(), self.loans);
        file.write_all_at(format!("{text:0$}\n", RECORD_BYTES - 1).as_bytes(), 0)
    }
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// While this exists, the FPGA keeps the gateway's design.
pub struct Turn {
    _lock: Option<File>,
    loans: u64,
}

impl Turn {
    pub(crate) fn take(lease: &Path) -> io::Result<Self> {
        let lent = || io::Error::new(io::ErrorKind::ResourceBusy, "it is lent to the fleet");
        let file = match File::open(lease) {
            // Such a board is in no fleet.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { _lock: None, loans: 0 });
            }
            opened => opened.map_err(naming(lease))?,
        };
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => return Err(lent()),
            locked => locked?,
        }
        match Record::read(&file).map_err(naming(lease))? {
            Record { is_lent: true, .. } => Err(lent()),
            Record { loans, .. } => Ok(Self { _lock: Some(file), loans }),
        }
    }

    /// How often the FPGA has been lent. A core that was opened at another count must be dropped.
    pub fn loans(&self) -> u64 {
        self.loans
    }
}

/// The lender's side.
pub struct Lease {
    file: File,
    record: Record,
}

impl Lease {
    /// It does not make the file: a user that had found none would hold no lock.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path).map_err(naming(path))?;
        // A record lock keeps other lenders out, and is apart from the lock that users take.
        let taken = |_| naming(path)(io::Error::other("another fleet program has this FPGA"));
        fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).map_err(taken)?;
        Ok(Self { record: Record::read(&file).map_err(naming(path))?, file })
    }

    pub fn is_lent(&self) -> bool {
        self.record.is_lent
    }

    /// Returns once nobody has a turn or can get one. After an error all is as it was.
    pub fn begin(&mut self, patience: Duration) -> io::Result<()> {
        let lent = Record { is_lent: true, loans: self.record.loans + 1 };
        lent.write(&self.file)?;
        let deadline = Instant::now() + patience;
        while self.file.try_lock().is_err() {
            if Instant::now() >= deadline {
                self.record.write(&self.file)?;
                let why = "another program keeps the FPGA; does one have `randomness = \"fpga\"`?";
                return Err(io::Error::other(why));
            }
            thread::sleep(POLL_INTERVAL);
        }
        self.record = lent;
        self.file.unlock()
    }

    pub fn end(&mut self) -> io::Result<()> {
        Record { is_lent: false, ..self.record }.write(&self.file)?;
        self.record.is_lent = false;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::NamedTempFile;

    use super::*;

    fn loans(lease: &NamedTempFile) -> Result<u64, String> {
        Turn::take(lease.path()).map(|turn| turn.loans()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_loan_outlasts_its_lender_and_is_counted() {
        let file = NamedTempFile::new().unwrap();
        assert_eq!(loans(&file), Ok(0));
        Lease::open(file.path()).unwrap().begin(Duration::ZERO).unwrap();
        assert_eq!(loans(&file), Err("it is lent to the fleet".into()));
        Lease::open(file.path()).unwrap().end().unwrap();
        assert_eq!(loans(&file), Ok(1));
    }

    #[test]
    fn version_1_has_these_bytes() {
        let file = NamedTempFile::new().unwrap();
        fs::write(file.path(), "1 sharing 41                   \n").unwrap();
        assert_eq!(loans(&file), Ok(41));
        Lease::open(file.path()).unwrap().begin(Duration::ZERO).unwrap();
        assert_eq!(fs::read(file.path()).unwrap(), b"1 lent 42                      \n");
        Lease::open(file.path()).unwrap().end().unwrap();
        assert_eq!(fs::read(file.path()).unwrap(), b"1 sharing 42                   \n");
    }

    #[test]
    fn a_turn_that_is_kept_prevents_a_loan() {
        let file = NamedTempFile::new().unwrap();
        let (_turn, mut lease) = (Turn::take(file.path()), Lease::open(file.path()).unwrap());
        let error = lease.begin(2 * POLL_INTERVAL).unwrap_err();
        assert!(error.to_string().contains("another program keeps the FPGA"));
        assert!(!lease.is_lent());
        assert_eq!(loans(&file), Ok(0));
    }

    #[test]
    fn a_waiting_lender_keeps_new_users_out() {
        let file = NamedTempFile::new().unwrap();
        let (turn, mut lease) = (Turn::take(file.path()), Lease::open(file.path()).unwrap());
        let lender = thread::spawn(move || lease.begin(Duration::from_secs(60)));
        while loans(&file).is_ok() {
            assert!(!lender.is_finished());
        }
        assert!(!lender.is_finished());
        drop(turn);
        lender.join().unwrap().unwrap();
    }

    #[test]
    fn another_version_gives_neither_a_turn_nor_a_loan() {
        let file = NamedTempFile::new().unwrap();
        fs::write(file.path(), "2 sharing 0\n").unwrap();
        assert!(loans(&file).unwrap_err().contains("the lease has the newer version 2"));
        assert!(Lease::open(file.path()).is_err());
    }
}
