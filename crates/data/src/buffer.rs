//! Budgeted memory: [`Buf`] while it is written, [`Buffer`] once it is shared.

use std::ops::{Deref, DerefMut, Range};
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use crate::memory::Reservation;
use crate::{Result, error};

/// Block-sized temporaries skip the budget, whose counter all threads share. Keeping one charges it.
const UNCHARGED_BYTES: usize = 128 * 1024;

/// A vector whose capacity is charged to the running job's budget before it is allocated.
#[derive(Debug)]
pub struct Buf<T> {
    items: Vec<T>,
    reservation: Reservation,
}

impl<T> Default for Buf<T> {
    fn default() -> Self {
        Buf { items: Vec::new(), reservation: Reservation::default() }
    }
}

impl<T> Buf<T> {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut buf = Buf::default();
        buf.grow_to(capacity)?;
        Ok(buf)
    }

    /// Collects in one plain loop, which the compiler can vectorise.
    #[inline(always)]
    pub fn collect(items: impl ExactSizeIterator<Item = T>) -> Result<Self> {
        let mut buf = Buf::with_capacity(items.len())?;
        buf.extend(items)?;
        Ok(buf)
    }

    pub fn try_collect(items: impl IntoIterator<Item = Result<T>>) -> Result<Self> {
        let items = items.into_iter();
        let mut buf = Buf::with_capacity(items.size_hint().0)?;
        for item in items {
            buf.push(item?)?;
        }
        Ok(buf)
    }

    #[inline(always)]
    pub fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        self.reserve(items.len())?;
        let mut len = self.items.len();
        for (slot, item) in self.items.spare_capacity_mut().iter_mut().zip(items) {
            slot.write(item);
            len += 1;
        }
        // SAFETY: the loop has written every slot up to `len`.
        unsafe { self.items.set_len(len) };
        Ok(())
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        if more <= self.items.capacity() - self.items.len() {
            return Ok(());
        }
        self.grow_to(self.items.len().saturating_add(more).max(self.items.capacity().saturating_mul(2)))
    }

    #[inline(never)]
    fn grow_to(&mut self, capacity: usize) -> Result<()> {
        let bytes = capacity.saturating_mul(size_of::<T>());
        if bytes > UNCHARGED_BYTES {
            self.reservation.resize(bytes)?;
        }
        let more = capacity - self.items.len();
        self.items.try_reserve_exact(more).map_err(|_| error!(OutOfMemory, "the system refused {bytes} bytes"))
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1)?;
        self.items.push(item);
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    pub fn resize_with(&mut self, len: usize, make: impl FnMut() -> T) -> Result<()> {
        self.reserve(len.saturating_sub(self.items.len()))?;
        self.items.resize_with(len, make);
        Ok(())
    }

    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    /// Gives back unused capacity, when that is most of it.
    pub fn trim(&mut self) {
        if self.items.len() < self.items.capacity() / 2 {
            self.items.shrink_to_fit();
            let bytes = size_of_val(self.items.as_slice()).min(self.reservation.bytes());
            self.reservation.resize(bytes).expect("shrinking cannot fail");
        }
    }
}

impl<T: Copy> Buf<T> {
    #[inline]
    pub fn filled(len: usize, value: T) -> Result<Self> {
        let mut buf = Buf::with_capacity(len)?;
        buf.items.resize(len, value);
        Ok(buf)
    }

    pub fn copied(items: &[T]) -> Result<Self> {
        let mut buf = Buf::with_capacity(items.len())?;
        buf.items.extend_from_slice(items);
        Ok(buf)
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) -> Result<()> {
        self.reserve(items.len())?;
        self.items.extend_from_slice(items);
        Ok(())
    }

    #[inline]
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        self.reserve(len.saturating_sub(self.items.len()))?;
        self.items.resize(len, value);
        Ok(())
    }
}

impl<T: Pod> Buf<T> {
    /// `len` items of unspecified value, all of which the caller overwrites or truncates away.
    #[inline]
    pub fn for_overwrite(len: usize) -> Result<Self> {
        let mut buf = Buf::with_capacity(len)?;
        buf.resize_for_overwrite(len)?;
        Ok(buf)
    }

    /// Resizes without writing, so fresh pages are first touched by the threads that fill them.
    #[inline]
    pub fn resize_for_overwrite(&mut self, len: usize) -> Result<()> {
        self.reserve(len.saturating_sub(self.items.len()))?;
        std::hint::black_box(self.items.as_mut_ptr());
        // SAFETY: the capacity is there, every bit pattern is a valid `T`, and `black_box` makes the compiler treat
        // the memory as written.
        unsafe { self.items.set_len(len) };
        Ok(())
    }
}

impl<T> Deref for Buf<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Buf<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

/// Values covered by one [`Zone`].
pub const ZONE_ROWS: usize = 16_384;

/// Bounds on a run of stored integers, slots under nulls included.
#[derive(Clone, Copy, Debug)]
pub struct Zone {
    pub min: i64,
    pub max: i64,
}

/// What is remembered of a run of stored integers.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub bounds: Zone,
    /// Whether no value is less than the one before.
    pub ascending: bool,
}

impl Summary {
    fn followed_by(self, next: Summary) -> Summary {
        let (a, b) = (self.bounds, next.bounds);
        let bounds = Zone { min: a.min.min(b.min), max: a.max.max(b.max) };
        Summary { bounds, ascending: self.ascending && next.ascending && a.max <= b.min }
    }
}

struct Allocation<Owner: ?Sized = dyn Send + Sync> {
    start: usize,
    bytes: usize,
    capacity: usize,
    reservation: OnceLock<Reservation>,
    exposed: AtomicBool,
    zones: OnceLock<Box<[OnceLock<Summary>]>>,
    _owner: Owner,
}

/// Immutable bytes in Arrow's layout, shared by reference count.
#[derive(Clone)]
pub struct Buffer {
    bytes: NonNull<[u8]>,
    allocation: Arc<Allocation>,
}

// SAFETY: `bytes` points into memory that `allocation` owns, and Rust never writes to it.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl<T: Pod + Send + Sync> From<Buf<T>> for Buffer {
    #[inline]
    fn from(buf: Buf<T>) -> Buffer {
        let bytes = NonNull::from(bytemuck::cast_slice(&buf.items));
        Buffer::owned_by(bytes, buf.capacity() * size_of::<T>(), buf.reservation, buf.items)
    }
}

impl From<arrow::buffer::Buffer> for Buffer {
    fn from(buffer: arrow::buffer::Buffer) -> Buffer {
        Buffer::owned_by(NonNull::from(buffer.as_slice()), buffer.len(), Reservation::default(), buffer)
    }
}

impl Buffer {
    fn owned_by(bytes: NonNull<[u8]>, capacity: usize, charge: Reservation, owner: impl Send + Sync + 'static) -> Self {
        let allocation = Arc::new(Allocation {
            start: bytes.addr().get(),
            bytes: bytes.len(),
            capacity,
            reservation: if charge.bytes() > 0 { charge.into() } else { OnceLock::new() },
            exposed: AtomicBool::new(false),
            zones: OnceLock::new(),
            _owner: owner,
        });
        Buffer { bytes, allocation }
    }

    /// The first `len` bytes of words that were allocated for their alignment.
    #[inline]
    pub fn from_words(words: Buf<u128>, len: usize) -> Buffer {
        let bytes = NonNull::from(&bytemuck::cast_slice(&words.items)[..len]);
        Buffer::owned_by(bytes, words.capacity() * size_of::<u128>(), words.reservation, words.items)
    }

    /// The same memory as an Arrow buffer.
    pub fn to_arrow(&self) -> arrow::buffer::Buffer {
        let owner = Arc::new(AssertUnwindSafe(self.clone()));
        // SAFETY: the clone keeps the bytes alive and unchanged.
        unsafe { arrow::buffer::Buffer::from_custom_allocation(self.bytes.cast(), self.len(), owner) }
    }

    /// Panics if the bytes are not aligned for `T`.
    #[inline(always)]
    pub fn typed<T: Pod>(&self) -> &[T] {
        if self.is_empty() { &[] } else { bytemuck::cast_slice(self) }
    }

    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Buffer {
        let len = self[range.clone()].len();
        // SAFETY: indexing has checked the range. The pointer stays derived from the whole allocation.
        let start = unsafe { self.bytes.cast::<u8>().add(range.start) };
        Buffer { bytes: NonNull::slice_from_raw_parts(start, len), allocation: self.allocation.clone() }
    }

    /// Whether `next` starts where this buffer ends, in the same allocation.
    pub fn is_followed_by(&self, next: &Buffer) -> bool {
        Arc::ptr_eq(&self.allocation, &next.allocation) && self.as_ptr_range().end == next.as_ptr()
    }

    /// Grows over `next`, which must follow it.
    pub fn absorb(&mut self, next: &Buffer) {
        assert!(self.is_followed_by(next));
        self.bytes = NonNull::slice_from_raw_parts(self.bytes.cast(), self.len() + next.len());
    }

    /// The size of the allocation that this buffer keeps alive.
    pub fn allocated_bytes(&self) -> usize {
        self.allocation.capacity
    }

    /// Charges the allocation to the running job's budget, unless it is charged already.
    pub fn keep(&self) -> Result<()> {
        if self.allocation.reservation.get().is_none() {
            let _ = self.allocation.reservation.set(Reservation::new(self.allocation.capacity)?);
        }
        Ok(())
    }

    /// Records that JavaScript can write to the allocation, so that nothing cached about it is trusted again.
    pub fn expose(&self) {
        self.allocation.exposed.store(true, SeqCst);
    }

    pub fn is_exposed(&self) -> bool {
        self.allocation.exposed.load(SeqCst)
    }

    /// A summary of the zones that hold these values, each of which `measure` computes once. `None` once exposed.
    pub fn cached_summary<T: Pod>(&self, measure: impl Fn(&[T]) -> Summary) -> Option<Summary> {
        if self.is_exposed() || self.is_empty() {
            return None;
        }
        let allocation = &*self.allocation;
        let offset = self.bytes.addr().get() - allocation.start;
        // SAFETY: the allocation owns `bytes` bytes from `start`, which is `offset` before this slice.
        let whole =
            unsafe { std::slice::from_raw_parts(self.bytes.cast::<u8>().as_ptr().sub(offset), allocation.bytes) };
        let whole: &[T] = bytemuck::try_cast_slice(whole).ok()?;
        let zones = allocation.zones.get_or_init(|| whole.chunks(ZONE_ROWS).map(|_| OnceLock::new()).collect());
        let zone_bytes = ZONE_ROWS * size_of::<T>();
        (offset / zone_bytes..(offset + self.len()).div_ceil(zone_bytes))
            .map(|zone| *zones[zone].get_or_init(|| measure(whole.chunks(ZONE_ROWS).nth(zone).unwrap_or_default())))
            .reduce(Summary::followed_by)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: `allocation` keeps the bytes alive.
        unsafe { self.bytes.as_ref() }
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({} bytes)", self.len())
    }
}
