//! Adjacency arrays, path searches and graph algorithms.
//!
//! Vertices and edges are numbered by their rows. Long work is cut into pieces, which a [`Scheduler`] runs.

mod adjacency;
pub mod algorithms;
mod bits;
mod numbering;
pub mod paths;
mod pieces;
mod topology;
mod triangles;

pub use adjacency::{Adjacency, Direction};
pub use pieces::{Pending, Piece, Scheduler};
pub use topology::{EdgeRows, Topology, VertexRows};
pub use triangles::{TriangleScan, Triangles};
