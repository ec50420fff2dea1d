//! The pages of a column. The `parquet` crate unpacks them into memory of its own, which is charged here beforehand.

use std::io::BufRead;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use pilaster_data::Error;
use pilaster_data::memory::Reservation;

use crate::Input;
use crate::guard::damaged;

#[derive(Default)]
struct Account {
    largest_page: Reservation,
    refusal: Option<Error>,
}

#[derive(Clone)]
pub(super) struct Pages {
    input: Input,
    account: Arc<Mutex<Account>>,
}

impl Pages {
    pub fn new(input: &Input) -> Pages {
        Pages { input: input.clone(), account: Arc::default() }
    }

    /// Why reading failed, for the Arrow reader, which keeps only the text of an error.
    pub fn failure(&self, cause: impl std::fmt::Display) -> Error {
        self.account.lock().refusal.take().unwrap_or_else(|| damaged(cause))
    }
}

/// A header begins with two Thrift integers: the page's kind, and its unpacked size as a zigzag varint.
fn unpacked_size(header: &[u8]) -> Option<usize> {
    const NEXT_INTEGER: u8 = 0x15;
    let [NEXT_INTEGER, _, NEXT_INTEGER, size @ ..] = header else { return None };
    let last = size.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    Some(size[..=last].iter().rfold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)) >> 1)
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.input.len()
    }
}

impl ChunkReader for Pages {
    type T = <Input as ChunkReader>::T;

    /// The crate calls this at the start of each page.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut header = self.input.get_read(start)?;
        let size = unpacked_size(header.fill_buf()?).unwrap_or(0);
        let Account { largest_page, refusal } = &mut *self.account.lock();
        match largest_page.resize(size.max(largest_page.bytes())) {
            Ok(()) => Ok(header),
            Err(error) => Err(ParquetError::External(Box::new(refusal.insert(error).clone()))),
        }
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        self.input.get_bytes(start, len)
    }
}
