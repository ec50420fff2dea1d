//! SQL, expression text and fluent queries, all turned into plans.

pub mod fluent;
pub mod sql;
pub mod text;
