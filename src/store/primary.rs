//! A guard for the bit of redb's header that says which of its two commits is in force. No checksum
//! covers it, and if it flipped, the last commit would pass for an unfinished one and be undone.
//!
//! So the file has it a second time, in two bits of the same byte that redb leaves unused: a single
//! byte is all that a power cut cannot tear.

use std::io;

const OFFSET: u64 = 9;
const PRIMARY: u8 = 1;
/// By the value of the primary bit. With neither, the byte is as redb alone would write it.
const ECHOES: [u8; 2] = [0x40, 0x80];

/// Where the byte is among the `length` bytes from `offset` on.
pub(super) fn position(offset: u64, length: usize) -> Option<usize> {
    OFFSET.checked_sub(offset).map(|at| at as usize).filter(|&at| at < length)
}

pub(super) fn with_echo(byte: u8) -> u8 {
    byte | ECHOES[usize::from(byte & PRIMARY)]
}

pub(super) fn without_echo(byte: u8) -> io::Result<u8> {
    let plain = byte & !(ECHOES[0] | ECHOES[1]);
    if byte == plain || byte == with_echo(plain) {
        Ok(plain)
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidData, "it is unclear which commit is its last"))
    }
}
