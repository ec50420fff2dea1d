//! SQL, expression text and fluent queries, all turned into plans.

pub mod fluent;
mod params;
pub mod sql;
pub mod text;

pub use params::Params;
