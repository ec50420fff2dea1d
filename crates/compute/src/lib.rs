//! Kernels over blocks of rows.

pub mod bounds;
pub mod concat;
pub mod groups;
pub mod hash;
pub mod labels;
pub mod order;
pub mod select;
pub mod simd;
pub mod value;
