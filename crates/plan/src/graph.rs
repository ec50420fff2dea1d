//! The nodes that run on adjacency arrays: path searches, algorithms and cyclic joins.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::{DType, Table};

use crate::{JoinKey, Plan, Var};

/// An inner join of three relations whose keys form a cycle. It yields all their columns, in no promised order.
#[derive(Clone, Debug)]
pub struct Triangle {
    pub sides: [Plan; 3],
    /// The keys between each side and the next, of which there is at least one. Nulls match nothing.
    pub corners: [Vec<JoinKey>; 3],
}

#[derive(Clone, Debug)]
pub struct GraphRun {
    /// Their columns are known by position, and none reads an outer query. The vertex tables come first, each with its
    /// key and any values; then the edge tables, with two keys and any values; then the task's own.
    pub inputs: Vec<Plan>,
    /// Each vertex table's name, and how many columns its key has.
    pub vertex_tables: Vec<(Arc<str>, usize)>,
    /// The vertex tables of each edge table's sources and destinations.
    pub edge_tables: Vec<[usize; 2]>,
    pub task: Task,
    pub columns: Vec<Var>,
    pub cache: Arc<GraphCache>,
}

/// An algorithm yields the key of each vertex, then its value. The edges' values are their weights.
#[derive(Clone, Debug)]
pub enum Task {
    Paths(PathSearch),
    /// Yields nothing, and fails if a vertex table repeats a key.
    CheckKeys,
    PageRank {
        damping: f64,
        tolerance: f64,
        max_iterations: usize,
    },
    Components,
    Louvain {
        resolution: f64,
    },
    Clustering,
    /// Its own input holds the source's key.
    Distances,
}

/// Yields each path's first key, last key and length; then its lists.
#[derive(Clone, Debug)]
pub struct PathSearch {
    /// The vertex tables of the first and last vertex.
    pub tables: [usize; 2],
    /// For each of those, whether an input holds the only keys that it can have.
    pub limited: [bool; 2],
    pub direction: Direction,
    pub min: usize,
    pub max: Option<usize>,
    pub paths: Paths,
    pub mode: Mode,
    pub lists: Vec<Listed>,
}

/// What a path lists for each of its edges. A number says which of the values that follow the keys.
#[derive(Clone, Copy, Debug)]
pub enum Listed {
    /// A value of the vertex that the edge leads to, or its key if the tables have no values.
    Vertex(usize),
    Edge(usize),
    /// The items of an edge's list, which always has this many.
    Items(usize, u32),
}

/// Which way edges point, as a pattern is read from left to right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Direction {
    Right,
    Left,
    Any,
}

/// Which of the paths that keep to the mode are wanted between two vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    AnyShortest,
    AllShortest,
    Every,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mode {
    Walk,
    /// No edge repeats.
    Trail,
    /// No vertex repeats, but that the last may be the first.
    Simple,
    /// No vertex repeats.
    Acyclic,
}

impl Task {
    pub fn describe(&self) -> String {
        match self {
            Task::Paths(PathSearch { paths, mode, min, max, .. }) => {
                let paths = match paths {
                    Paths::AnyShortest => "any shortest ",
                    Paths::AllShortest => "all shortest ",
                    Paths::Every => "",
                };
                let max = max.map(|max| max.to_string()).unwrap_or_default();
                format!("Paths ({paths}{}) {{{min},{max}}}", format!("{mode:?}").to_lowercase())
            }
            Task::CheckKeys => "Check that vertex keys are unique".to_owned(),
            algorithm => format!("{algorithm:?}"),
        }
    }
}

/// What a topology is built from.
pub struct Origin {
    /// Each input's table, and the columns that it reads there with the types that they are cast to.
    pub inputs: Vec<(Table, Vec<(usize, DType)>)>,
    pub key_widths: Vec<usize>,
    pub edge_tables: Vec<[usize; 2]>,
}

fn is_same(a: &Table, b: &Table) -> bool {
    std::ptr::eq(a.segments(), b.segments())
}

impl PartialEq for Origin {
    fn eq(&self, other: &Origin) -> bool {
        (&self.key_widths, &self.edge_tables) == (&other.key_widths, &other.edge_tables)
            && self.inputs.iter().zip(&other.inputs).all(|(a, b)| is_same(&a.0, &b.0) && a.1 == b.1)
    }
}

type Built = Arc<dyn Any + Send + Sync>;

/// The topologies that one graph's queries have built, the most recently built last.
#[derive(Default)]
pub struct GraphCache(Mutex<Vec<(Origin, Built)>>);

impl GraphCache {
    const CAPACITY: usize = 8;

    pub fn get(&self, origin: &Origin) -> Option<Built> {
        self.0.lock().iter().find(|(known, _)| known == origin).map(|(_, built)| built.clone())
    }

    pub fn insert(&self, origin: Origin, built: Built) {
        let mut entries = self.0.lock();
        entries.retain(|(known, _)| *known != origin);
        // What has no edges holds little, and so evicts nothing.
        let mut large = entries.iter().enumerate().filter(|(_, (known, _))| !known.edge_tables.is_empty());
        if let Some((oldest, _)) = large.nth_back(GraphCache::CAPACITY - 1).filter(|_| !origin.edge_tables.is_empty()) {
            entries.remove(oldest);
        }
        entries.push((origin, built));
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// Frees what was built from a table that has been replaced.
    pub fn forget(&self, table: &Table) {
        self.0.lock().retain(|(origin, _)| !origin.inputs.iter().any(|(known, _)| is_same(known, table)));
    }
}

impl std::fmt::Debug for GraphCache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("GraphCache")
    }
}
