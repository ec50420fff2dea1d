//! One record for each scalar, aggregate and window function, with the casts and type rules that they share.

pub mod aggregate;
mod binding;
mod call;
mod cast;
mod coerce;
mod division;
mod kernel;
mod registry;
mod scalar;
mod text_kernel;
pub mod window;

pub use call::call;
pub use cast::widen_decimal;
pub use registry::{GROUPS, library};
