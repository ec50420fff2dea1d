//! A set of vertices, small enough to stay in cache.

use pilaster_data::{Buf, Result};

#[derive(Default)]
pub struct Bits(Buf<u64>);

impl Bits {
    pub fn new(vertices: usize) -> Result<Bits> {
        Buf::filled(vertices.div_ceil(64), 0).map(Bits)
    }

    #[inline(always)]
    pub fn has(&self, vertex: u32) -> bool {
        self.0[vertex as usize / 64] >> (vertex % 64) & 1 == 1
    }

    /// Whether the vertex is new.
    #[inline(always)]
    pub fn insert(&mut self, vertex: u32) -> bool {
        let (word, bit) = (&mut self.0[vertex as usize / 64], 1 << (vertex % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    #[inline(always)]
    pub fn remove(&mut self, vertex: u32) {
        self.0[vertex as usize / 64] &= !(1 << (vertex % 64));
    }
}
