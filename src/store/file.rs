//! A store in a file, which one broker has at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{Storage, Store, io_failure};
use crate::error::{Error, ErrorKind, Result};

/// Opens the store at `path`, or makes one if nothing is there.
pub(crate) fn open_file(path: &Path) -> Result<Store> {
    if is_vacant(path) {
        create(path)?;
    }
    let mut file = LockedFile::open(path, false)?;
    if file.size().map_err(io_failure)? == 0 {
        let text = "the file is empty, so it is truncated or not a leveret store";
        return Err(Error::new(ErrorKind::Malformed, text));
    }
    Store::open(Box::new(file))
}

fn is_vacant(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// A store gets its name only once it is whole, so a crash meanwhile leaves nothing that looks damaged.
fn create(path: &Path) -> Result<()> {
    let draft = path.with_added_extension("leveret-new");
    let mut file = LockedFile::open(&draft, true)?;
    // Another process may have finished this very draft before the lock was ours.
    if !is_vacant(path) {
        let _ = fs::remove_file(&draft);
        return Ok(());
    }
    file.set_size(0).map_err(io_failure)?;
    let _still_locked = Store::open(Box::new(file))?;
    fs::rename(&draft, path).and_then(|()| sync_folder(path)).map_err(io_failure)
}

fn sync_folder(file: &Path) -> io::Result<()> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    // Elsewhere a folder cannot be opened as a file.
    if cfg!(unix) { File::open(folder.unwrap_or(Path::new(".")))?.sync_all() } else { Ok(()) }
}

struct LockedFile(File);

impl LockedFile {
    fn open(path: &Path, create: bool) -> Result<Self> {
        let file = File::options().read(true).write(true).create(create).truncate(false).open(path);
        let file = file.map_err(io_failure)?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(Error::new(
                ErrorKind::ResourceLocked,
                "the store is open in another broker or process",
            )),
            Err(TryLockError::Error(error)) => Err(io_failure(error)),
        }
    }
}

impl Drop for LockedFile {
    /// Closing is not enough while a child process that is being started shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Storage for LockedFile {
    fn size(&mut self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(offset))?;
        self.0.read_exact(buffer)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(offset))?;
        self.0.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }
}
