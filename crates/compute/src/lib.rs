//! Kernels over blocks of rows.

pub mod bounds;
pub mod concat;
pub mod filter;
pub mod groups;
pub mod hash;
mod interner;
pub mod labels;
pub mod order;
pub mod packed_rows;
pub mod search;
pub mod select;
pub mod simd;
pub mod sums;
pub mod value;
