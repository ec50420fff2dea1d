//! Scalar functions, one file of records for each topic.

pub mod arithmetic;
pub mod bits;
pub mod compare;
pub mod digest;
mod elementary;
pub mod exact;
pub mod maths;
pub mod membership;
pub mod nested;
pub mod rounding;
pub mod text;
pub mod time;
pub mod vector;
