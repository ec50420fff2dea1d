//! The tables and views that SQL can name.
//!
//! The catalog is an immutable map that each write replaces, so a query reads one [`Snapshot`] from start to end and a
//! failed statement leaves nothing behind. [`turns`] keeps jobs that name the same table in the order sent.

mod stored;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pilaster_data::Result;
use pilaster_frontend::{Params, sql};
use pilaster_plan::Plan;
use pilaster_plan::graph::GraphCache;

use crate::run::Run;
pub(crate) use stored::Stored;
pub(crate) use turns::Turn;
use turns::Turns;

/// A query registered from JavaScript.
pub(crate) trait View: Send + Sync {
    fn plan(&self, run: &Run, catalog: &Snapshot) -> Result<Plan>;
}

pub(crate) enum Contents {
    Table(Stored),
    SqlView { query: Arc<sql::Query>, params: Params, words: Vec<String> },
    Graph { graph: Arc<sql::pgq::Graph>, words: Vec<String> },
    View(Box<dyn View>),
}

pub(crate) struct Entry {
    pub name: String,
    pub contents: Contents,
}

/// Entries by their names in lower case.
#[derive(Clone, Default)]
pub(crate) struct Snapshot(Arc<BTreeMap<String, Arc<Entry>>>);

impl Snapshot {
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(&name.to_lowercase()).map(|entry| &**entry)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.values().map(|entry| entry.name.clone()).collect()
    }
}

/// What a job may do to the catalog.
#[derive(Default)]
pub(crate) struct Intent<'a> {
    /// Names that it may read. Words that name nothing do no harm.
    pub reads: Vec<&'a str>,
    pub writes: Vec<&'a str>,
    /// Those of the `writes` that may become views.
    pub views: Vec<&'a str>,
    /// Whether it depends on every name, as a listing does.
    pub reads_all: bool,
}

/// A key that writers share, and that a job which may read any table takes for itself. It is no name in lower case.
const EVERYTHING: &str = "EVERYTHING";

/// Likewise, a key held while the name may become a view, whose tables are not yet known.
fn view_key(name: &str) -> String {
    format!("VIEW {name}")
}

#[derive(Default)]
pub(crate) struct Catalog {
    current: Mutex<Snapshot>,
    turns: Turns,
    /// The caches of the graphs, which must let go of a table once it is replaced.
    graph_caches: Mutex<Vec<Weak<GraphCache>>>,
}

impl Catalog {
    pub fn snapshot(&self) -> Snapshot {
        self.current.lock().clone()
    }

    pub fn insert(&self, name: &str, contents: Contents) {
        if let Contents::Graph { graph, .. } = &contents {
            self.graph_caches.lock().push(Arc::downgrade(&graph.cache));
        }
        let entry = Arc::new(Entry { name: name.to_owned(), contents });
        let replaced = Arc::make_mut(&mut self.current.lock().0).insert(name.to_lowercase(), entry);
        self.release(replaced);
    }

    pub fn remove(&self, names: &[String]) {
        let mut current = self.current.lock();
        names.iter().for_each(|name| self.release(Arc::make_mut(&mut current.0).remove(&name.to_lowercase())));
    }

    fn release(&self, entry: Option<Arc<Entry>>) {
        if let Some(Entry { contents: Contents::Table(stored), .. }) = entry.as_deref() {
            self.graph_caches.lock().retain(|cache| cache.upgrade().map(|cache| cache.forget(&stored.table)).is_some());
        }
    }

    /// The catalog as the jobs sent before this one leave it.
    pub async fn settled(&self, intent: Intent<'_>) -> Result<Snapshot> {
        if self.turns.is_idle() {
            return Ok(self.snapshot());
        }
        let turn = self.queue(intent);
        turn.wait().await?;
        Ok(self.snapshot())
    }

    /// Takes a place in line. Jobs call it before they first yield, and so in the order sent.
    pub fn queue(&self, Intent { reads, writes, views, mut reads_all }: Intent) -> Turn<'_> {
        let mut unvisited: Vec<String> = reads.into_iter().map(str::to_lowercase).collect();
        let mut shared = BTreeSet::new();
        while let Some(name) = unvisited.pop() {
            if shared.contains(&name) {
                continue;
            }
            // In this order, a view that is being made is either still pending or already there.
            reads_all |= self.turns.is_claimed(&view_key(&name));
            match self.snapshot().0.get(&name).map(|entry| &entry.contents) {
                Some(Contents::SqlView { words, .. } | Contents::Graph { words, .. }) => {
                    unvisited.extend(words.iter().map(|word| word.to_lowercase()))
                }
                Some(Contents::View(_)) => reads_all = true,
                _ => {}
            }
            shared.insert(name);
        }
        let mut exclusive: BTreeSet<String> = writes.into_iter().map(str::to_lowercase).collect();
        exclusive.extend(views.into_iter().map(|name| view_key(&name.to_lowercase())));
        if reads_all {
            exclusive.insert(EVERYTHING.to_owned());
        } else if !exclusive.is_empty() {
            shared.insert(EVERYTHING.to_owned());
        }
        shared.retain(|key| !exclusive.contains(key));
        self.turns.queue(shared, exclusive)
    }
}
