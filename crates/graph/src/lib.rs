//! Adjacency arrays, path searches and graph algorithms.
//!
//! Vertices and edges are numbered by their rows. Long work is cut into pieces, which a [`Scheduler`] runs.

mod adjacency;
pub mod algorithms;
mod bits;
pub mod paths;
mod pieces;
mod topology;

pub use adjacency::{Adjacency, Direction};
pub use pieces::{Pending, Piece, Scheduler};
pub use topology::{EdgeRows, Topology, VertexRows};
