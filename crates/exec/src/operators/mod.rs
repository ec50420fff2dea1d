//! One file or folder for each operator.

pub mod aggregate;
pub mod asof;
pub mod collect;
pub mod deliver;
pub mod explode;
pub mod graph;
pub mod join;
pub mod limit;
pub mod partition;
pub mod recursive;
pub mod sort;
pub mod spans;
pub mod top;
pub mod top_per_group;
pub mod values;
pub mod window;
