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

    /// The position of the first of these that is in the set.
    #[inline(always)]
    pub fn first_of(&self, vertices: &[u32]) -> Option<usize> {
        let words = &self.0[..];
        vertices.iter().position(|&vertex| words[vertex as usize / 64] >> (vertex % 64) & 1 == 1)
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
        self.remove_if(vertex, true);
    }

    #[inline(always)]
    pub fn remove_if(&mut self, vertex: u32, condition: bool) {
        self.0[vertex as usize / 64] &= !(u64::from(condition) << (vertex % 64));
    }

    /// Inserts these, and appends those that are new. It has no branch on that, which no processor could predict.
    #[inline(always)]
    pub fn insert_all(&mut self, vertices: &[u32], new: &mut Buf<u32>) -> Result<()> {
        let mut len = new.len();
        new.resize_for_overwrite(len + vertices.len())?;
        let (words, slots) = (&mut self.0[..], &mut new[..]);
        for &vertex in vertices {
            let (word, bit) = (&mut words[vertex as usize / 64], 1 << (vertex % 64));
            slots[len] = vertex;
            len += usize::from(*word & bit == 0);
            *word |= bit;
        }
        new.truncate(len);
        Ok(())
    }
}
