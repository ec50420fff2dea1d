//! SQL/PGQ: property graphs, `GRAPH_TABLE` and the graph algorithms.

mod algorithms;
mod definition;
mod elements;
mod fixed;
mod lists;
mod matching;
mod paths;
mod pattern;
mod piece;
mod search;
mod words;

pub(crate) use algorithms::ALGORITHMS;
pub use definition::Graph;
pub(crate) use definition::statement;
pub(crate) use pattern::{is_lifted, lift};
