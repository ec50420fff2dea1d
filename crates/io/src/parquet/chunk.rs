//! An [`Input`] as the `parquet` crate reads it.

use std::io::{BufReader, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use pilaster_data::Buffer;

use crate::Input;

/// Most page headers fit.
const HEADER_BYTES: usize = 512;

impl Length for Input {
    fn len(&self) -> u64 {
        self.len()
    }
}

impl ChunkReader for Input {
    type T = BufReader<Box<dyn Read + Send>>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, Box::new(self.skip(start).stream())))
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        struct Owner(Buffer);
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let bytes = self.read(start..start.saturating_add(len as u64));
        Ok(Bytes::from_owner(Owner(bytes.map_err(|error| ParquetError::External(Box::new(error)))?)))
    }
}
