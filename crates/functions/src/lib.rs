//! One record for each scalar, aggregate and window function.

pub mod aggregate;
pub mod window;
