//! Storage in memory, which shows what has been synced and can be held up.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leveret::{Broker, RawCodec, Storage};

#[derive(Clone, Default)]
pub(super) struct Disk {
    written: Vec<u8>,
    synced: Arc<Mutex<Vec<u8>>>,
    gate: Arc<Mutex<()>>,
}

impl Disk {
    pub(super) fn open(&self) -> Broker<String> {
        Broker::builder().open_on(self.clone(), RawCodec).unwrap()
    }

    /// No sync ends until the guard is dropped.
    pub(super) fn stall(&self) -> MutexGuard<'_, ()> {
        self.gate.lock().unwrap()
    }

    /// A second broker, on a copy of what has been synced by now.
    pub(super) fn survivor(&self) -> Broker<String> {
        Self { written: self.synced.lock().unwrap().clone(), ..Self::default() }.open()
    }

    fn range(&mut self, offset: u64, length: usize) -> io::Result<&mut [u8]> {
        let range = offset as usize..offset as usize + length;
        self.written.get_mut(range).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

impl Storage for Disk {
    fn size(&mut self) -> io::Result<u64> {
        Ok(self.written.len() as u64)
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.written.resize(size as usize, 0);
        Ok(())
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.range(offset, buffer.len()).map(|it| buffer.copy_from_slice(it))
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.range(offset, bytes.len()).map(|it| it.copy_from_slice(bytes))
    }

    fn sync(&mut self) -> io::Result<()> {
        drop(self.gate.lock().unwrap_or_else(PoisonError::into_inner));
        self.synced.lock().unwrap().clone_from(&self.written);
        Ok(())
    }
}
