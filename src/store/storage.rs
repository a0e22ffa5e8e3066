use std::io;

/// The bytes that a store lives in, if not a plain file; see
/// [`BrokerBuilder::open_on`](crate::BrokerBuilder::open_on). Implement it to see how your program
/// copes with a failing disk.
///
/// After a crash, any write since the last [`sync`](Self::sync) may be missing or incomplete, as long
/// as it has changed no bytes outside its own range. Only one broker may use the bytes at a time.
///
/// ```
/// use std::io::{self, Cursor, Read, Write};
/// use leveret::{Broker, RawCodec, Storage};
///
/// #[derive(Default)]
/// struct Memory(Cursor<Vec<u8>>);
///
/// impl Storage for Memory {
///     fn size(&mut self) -> io::Result<u64> {
///         Ok(self.0.get_ref().len() as u64)
///     }
///
///     fn set_size(&mut self, size: u64) -> io::Result<()> {
///         self.0.get_mut().resize(size as usize, 0);
///         Ok(())
///     }
///
///     fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
///         self.0.set_position(offset);
///         self.0.read_exact(buffer)
///     }
///
///     fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
///         self.0.set_position(offset);
///         self.0.write_all(bytes)
///     }
///
///     fn sync(&mut self) -> io::Result<()> {
///         Ok(()) // or fail, to see what your program does
///     }
/// }
///
/// let broker = Broker::<String>::builder().open_on(Memory::default(), RawCodec)?;
/// assert_eq!(broker.recovery().map(|found| found.restored()), Some(0));
/// # Ok::<(), leveret::Error>(())
/// ```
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
