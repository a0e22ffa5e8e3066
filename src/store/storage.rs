use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use redb::BackendError;

use super::header;

/// The bytes that a store lives in, if not a plain file; see
/// [`BrokerBuilder::open_on`](crate::BrokerBuilder::open_on). Implement it to see how your program
/// copes with a failing disk.
///
/// After a crash, any write since the last [`sync`](Self::sync) may be missing or incomplete, as long
/// as it has changed no bytes outside its own range. Only one broker may use the bytes at a time.
pub trait Storage: Send + 'static {
    /// The number of bytes.
    ///
    /// # Errors
    /// If the medium fails.
    fn size(&mut self) -> io::Result<u64>;

    /// Cuts the bytes short, or extends them with zeros.
    ///
    /// # Errors
    /// If the medium fails or is full.
    fn set_size(&mut self, size: u64) -> io::Result<()>;

    /// Fills `buffer` with the bytes from `offset` on.
    ///
    /// # Errors
    /// If the medium fails; [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if there are too few.
    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Replaces the bytes from `offset` on. They lie within the size.
    ///
    /// # Errors
    /// If the medium fails or is full.
    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Returns once the bytes and their size would survive a power cut.
    ///
    /// # Errors
    /// If that cannot be promised.
    fn sync(&mut self) -> io::Result<()>;
}

/// The bytes after the header, as redb sees them. It is shared so that a file stays locked while the
/// database is opened again.
#[derive(Clone)]
pub(super) struct Backend(Arc<Mutex<Box<dyn Storage>>>);

impl Backend {
    pub(super) fn new(storage: Box<dyn Storage>) -> Self {
        Self(Arc::new(Mutex::new(storage)))
    }

    fn access<R>(
        &self,
        access: impl FnOnce(&mut dyn Storage) -> io::Result<R>,
    ) -> Result<R, BackendError> {
        access(&mut **self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(BackendError::Io)
    }
}

impl redb::StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        self.access(|storage| Ok(storage.size()?.saturating_sub(header::SIZE)))
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.access(|storage| storage.set_size(len.saturating_add(header::SIZE)))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.access(|storage| storage.read(offset.saturating_add(header::SIZE), out))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.access(|storage| storage.write(offset.saturating_add(header::SIZE), data))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.access(|storage| storage.sync())
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").finish_non_exhaustive()
    }
}
