//! `approxDistinct`: one HyperLogLog sketch a group. A sketch depends only on the set of values, however they were
//! divided among threads and workers.

use pilaster_compute::hash::hash_rows;
use pilaster_compute::simd::vectorized;
use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::memory::Reservation;
use pilaster_data::{Buf, Column, DType, Result, Scalar, TextBuilder};

use super::binding::plain;
use super::distinct::count_in_frames;

pub const APPROX_DISTINCT: Function = Function {
    name: "approxDistinct",
    sql_names: &["approx_count_distinct"],
    parameters: &["value"],
    summary: "An estimate of the number of different values, in at most 16 KB a group, with a standard error of 0.81%.",
    bind: Bind::Aggregate(bind),
};

fn bind(arguments: &[Argument]) -> Result<BoundAggregate> {
    let inputs = vec![arguments[0].dtype.clone()];
    let bound = plain("approxDistinct", inputs, DType::I64, vec![DType::Binary], Sketches::default, count_in_frames);
    Ok(BoundAggregate { ignores_repeats: true, empty: Scalar::Int(0), ..bound })
}

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;
const MAX_RANK: u8 = 65 - INDEX_BITS as u8;
/// A sparse entry holds this many leading bits of a hash, above the rank of the remaining ones.
const ENTRY_BITS: u32 = 26;
/// A sparse table is at most half full, and no larger than the registers.
const MAX_ENTRIES: usize = REGISTERS / 8;

/// One more than the leading zeros that follow the first `skipped` bits.
#[inline(always)]
fn rank(hash: u64, skipped: u32) -> u32 {
    (hash << skipped | 1 << (skipped - 1)).leading_zeros() + 1
}

#[inline(always)]
fn entry(hash: u64) -> u32 {
    ((hash >> (64 - ENTRY_BITS)) as u32) << (32 - ENTRY_BITS) | rank(hash, ENTRY_BITS)
}

/// A hash with this entry, and so with the same register and rank as any other.
fn hash_of(entry: u32) -> u64 {
    let rank = entry & ((1 << (32 - ENTRY_BITS)) - 1);
    u64::from(entry >> (32 - ENTRY_BITS)) << (64 - ENTRY_BITS) | (1_u64 << (64 - ENTRY_BITS)) >> rank
}

#[inline(always)]
fn raise(registers: &mut [u8; REGISTERS], hash: u64) {
    let register = &mut registers[(hash >> (64 - INDEX_BITS)) as usize];
    *register = (*register).max(rank(hash, INDEX_BITS) as u8);
}

enum Sketch {
    /// An open-addressing table of entries, in which 0 is a free slot.
    Sparse {
        slots: Box<[u32]>,
        len: u32,
    },
    Dense(Box<[u8; REGISTERS]>),
}

/// Memory for the sketches, taken from the budget in large steps.
#[derive(Default)]
struct Allowance {
    used: usize,
    reservation: Reservation,
}

impl Allowance {
    fn take(&mut self, bytes: usize) -> Result<()> {
        self.used += bytes;
        if self.used > self.reservation.bytes() + REGISTERS {
            self.reservation.resize(self.used + self.used / 8)?;
        }
        Ok(())
    }
}

/// Whether the entry is new. The table has a free slot.
#[inline(always)]
fn place(slots: &mut [u32], entry: u32) -> bool {
    let mut index = (entry >> (32 - ENTRY_BITS)) as usize;
    loop {
        index &= slots.len() - 1;
        if slots[index] == entry || slots[index] == 0 {
            return std::mem::replace(&mut slots[index], entry) == 0;
        }
        index += 1;
    }
}

impl Sketch {
    #[inline(always)]
    fn insert(&mut self, hash: u64, memory: &mut Allowance) -> Result<()> {
        match self {
            Sketch::Dense(registers) => raise(registers, hash),
            Sketch::Sparse { slots, len } => {
                if slots.is_empty() {
                    memory.take(16)?;
                    *slots = Box::new([0; 4]);
                }
                *len += u32::from(place(slots, entry(hash)));
                if *len as usize * 2 > slots.len() {
                    self.grow(memory)?;
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self, memory: &mut Allowance) -> Result<()> {
        match self {
            Sketch::Sparse { slots, len } if *len as usize <= MAX_ENTRIES => {
                memory.take(size_of_val(&**slots))?;
                let old = std::mem::replace(slots, vec![0; slots.len() * 2].into());
                old.iter().filter(|&&entry| entry != 0).for_each(|&entry| _ = place(slots, entry));
                Ok(())
            }
            _ => self.make_dense(memory),
        }
    }

    fn make_dense(&mut self, memory: &mut Allowance) -> Result<()> {
        if let Sketch::Sparse { slots, .. } = self {
            memory.take(REGISTERS - size_of_val(&**slots))?;
            let mut registers = Box::new([0; REGISTERS]);
            slots.iter().filter(|&&entry| entry != 0).for_each(|&entry| raise(&mut registers, hash_of(entry)));
            *self = Sketch::Dense(registers);
        }
        Ok(())
    }

    /// The estimator of Ertl's "New cardinality estimation algorithms for HyperLogLog sketches", which needs no table
    /// of corrections. Sparse entries hardly ever collide, so they are simply counted.
    fn estimate(&self) -> i64 {
        let registers = match self {
            Sketch::Sparse { len, .. } => return (*len).into(),
            Sketch::Dense(registers) => registers,
        };
        let mut histogram = [0_u32; 256];
        registers.iter().for_each(|&rank| histogram[usize::from(rank)] += 1);
        let size = REGISTERS as f64;
        let ranked: f64 =
            (1..=MAX_RANK).map(|rank| f64::from(histogram[usize::from(rank)]) / (1_u64 << rank) as f64).sum();
        let mut power = f64::from(histogram[0]) / size;
        let mut unranked = power;
        for step in 0..32 {
            power *= power;
            unranked += power * (1_u64 << step) as f64;
        }
        (size * size / (2.0 * std::f64::consts::LN_2 * (ranked + size * unranked))).round() as i64
    }
}

#[derive(Default)]
struct Sketches {
    sketches: Buf<Sketch>,
    memory: Allowance,
}

impl Accumulator for Sketches {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.sketches.resize_with(groups, || Sketch::Sparse { slots: Box::default(), len: 0 })
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let hashes = hash_rows(arguments)?;
        let (sketches, memory) = (&mut self.sketches[..], &mut self.memory);
        // The baseline counts leading zeros slowly.
        vectorized(
            #[inline(always)]
            || match groups {
                Groups::One { group, .. } => match &mut sketches[group as usize] {
                    Sketch::Dense(registers) => {
                        for &hash in hashes.iter() {
                            raise(registers, hash);
                        }
                        Ok(())
                    }
                    sparse => hashes.iter().try_for_each(|&hash| sparse.insert(hash, memory)),
                },
                Groups::Each(groups) => {
                    for (&group, &hash) in groups.iter().zip(hashes.iter()) {
                        sketches[group as usize].insert(hash, memory)?;
                    }
                    Ok(())
                }
            },
        )
    }

    /// A state is the registers, or a shorter run of little-endian entries.
    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        let (mut states, mut entries) = (TextBuilder::with_capacity(groups.len())?, Vec::new());
        for &group in groups {
            match &self.sketches[group as usize] {
                Sketch::Dense(registers) => states.push(&registers[..])?,
                Sketch::Sparse { slots, .. } => {
                    entries.clear();
                    entries.extend(slots.iter().filter(|&&entry| entry != 0).map(|entry| entry.to_le_bytes()));
                    states.push(entries.as_flattened())?;
                }
            }
        }
        Ok(vec![states.finish(DType::Binary)])
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        for (row, &group) in groups.iter().enumerate() {
            let (sketch, bytes) = (&mut self.sketches[group as usize], state[0].bytes_at(row));
            if bytes.len() == REGISTERS {
                sketch.make_dense(&mut self.memory)?;
            }
            match sketch {
                Sketch::Dense(registers) if bytes.len() == REGISTERS => {
                    registers.iter_mut().zip(bytes).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
                }
                _ => (bytes.as_chunks().0.iter())
                    .try_for_each(|&entry| sketch.insert(hash_of(u32::from_le_bytes(entry)), &mut self.memory))?,
            }
        }
        Ok(())
    }

    fn finish(&mut self, groups: &[u32], _: &[i64]) -> Result<Column> {
        Ok(Column::new(DType::I64, Buf::collect(groups.iter().map(|&group| self.sketches[group as usize].estimate()))?))
    }
}
