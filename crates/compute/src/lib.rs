//! Kernels over blocks of rows.

pub mod select;
pub mod simd;
pub mod value;
