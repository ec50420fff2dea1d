//! The names that an expression can see.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_data::{Error, Result, bail, error};

use super::aggregate::ungrouped;
use crate::{Expr, Var};

#[derive(Clone, Debug)]
pub struct Entry {
    pub table: Option<Arc<str>>,
    pub name: Arc<str>,
    pub var: Var,
    /// Whether only `table.name` reaches it, as after `USING`.
    pub hidden: bool,
}

impl From<Var> for Entry {
    fn from(var: Var) -> Entry {
        Entry { table: None, name: var.name.clone(), var, hidden: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    entries: Vec<Entry>,
    /// Positions by name in lower case. Only a wide scope builds it.
    index: OnceCell<HashMap<String, Vec<usize>>>,
}

fn same_ignoring_case(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && !b.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// The item of exactly this name, or else the only one that differs in case alone.
pub fn find_name<'n, T>(what: &str, name: &str, items: impl Iterator<Item = (&'n str, T)>) -> Result<Option<T>> {
    let mut found: Vec<_> = items.filter(|(known, _)| same_ignoring_case(known, name)).collect();
    if found.iter().any(|(known, _)| *known == name) {
        found.retain(|(known, _)| *known == name);
    }
    match &found[..] {
        [(a, _), (b, _), ..] if a == b => {
            bail!(UnknownName, "the {what} \"{name}\" is ambiguous; qualify or rename it")
        }
        [(a, _), (b, _), ..] => {
            bail!(UnknownName, "the {what} \"{name}\" could be \"{a}\" or \"{b}\"; write it exactly")
        }
        _ => Ok(found.pop().map(|(_, item)| item)),
    }
}

impl FromIterator<Entry> for Scope {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Scope {
        Scope { entries: entries.into_iter().collect(), index: OnceCell::new() }
    }
}

impl Scope {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    /// The columns that `*` gives.
    pub fn visible(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.hidden)
    }

    pub fn of_table(&self, table: &str) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.is_of(table))
    }

    /// The position of a column among the entries.
    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<usize>> {
        const WIDE: usize = 100;
        let candidate = |position: usize| {
            let entry = &self.entries[position];
            table.map_or(!entry.hidden, |table| entry.is_of(table)).then_some((&*entry.name, position))
        };
        if self.entries.len() < WIDE {
            return find_name("column", name, (0..self.entries.len()).filter_map(candidate));
        }
        let index = self.index.get_or_init(|| {
            let mut index: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, entry) in self.entries.iter().enumerate() {
                index.entry(entry.name.to_lowercase()).or_default().push(position);
            }
            index
        });
        find_name("column", name, index.get(&name.to_lowercase()).into_iter().flatten().copied().filter_map(candidate))
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.find(None, name)?.ok_or_else(|| self.unknown(None, name))
    }

    pub fn var(&self, name: &str) -> Result<&Var> {
        Ok(&self.entries[self.position(name)?].var)
    }

    pub(super) fn lookup(&self, table: Option<&str>, name: &str) -> Result<Option<&Var>> {
        Ok(self.find(table, name)?.map(|position| &self.entries[position].var))
    }

    pub fn unknown(&self, table: Option<&str>, name: &str) -> Error {
        let Some(table) = table else {
            return Error::unknown("column", name, self.visible().map(|entry| &*entry.name));
        };
        if self.of_table(table).next().is_some() {
            let unknown = Error::unknown("column", name, self.of_table(table).map(|entry| &*entry.name));
            return error!(UnknownName, "in \"{table}\": {unknown}");
        }
        let mut tables: Vec<&str> = self.entries.iter().filter_map(|entry| entry.table.as_deref()).collect();
        tables.dedup();
        Error::unknown("table", table, tables)
    }
}

impl Entry {
    fn is_of(&self, table: &str) -> bool {
        self.table.as_ref().is_some_and(|own| same_ignoring_case(own, table))
    }
}

/// The query around a subquery.
pub struct Outer<'a> {
    pub(super) scope: &'a Scope,
    /// If that query is grouped, its keys: the only columns that can be read.
    pub(super) keys: Option<&'a [(Var, Expr)]>,
    pub(super) parent: Option<&'a Outer<'a>>,
    pub(super) read: RefCell<Vec<Var>>,
}

impl<'a> Outer<'a> {
    pub fn new(scope: &'a Scope, parent: Option<&'a Outer<'a>>) -> Outer<'a> {
        Outer { scope, keys: None, parent, read: RefCell::default() }
    }

    /// Whether a column of this query has been read from within.
    pub fn was_read(&self) -> bool {
        !self.read.borrow().is_empty()
    }

    pub(super) fn supplied(&self, var: &Var) -> bool {
        self.read.borrow().contains(var) || self.parent.is_some_and(|parent| parent.supplied(var))
    }

    pub(super) fn lookup(&self, table: Option<&str>, name: &str) -> Result<Option<Var>> {
        let Some(mut var) = self.scope.lookup(table, name)? else {
            return self.parent.map_or(Ok(None), |parent| parent.lookup(table, name));
        };
        if let Some(keys) = self.keys {
            var = &keys.iter().find(|(_, key)| key.as_column() == Some(var)).ok_or_else(|| ungrouped(var))?.0;
        }
        self.read.borrow_mut().push(var.clone());
        Ok(Some(var.clone()))
    }
}
