//! A first-come, first-served line for each name, in which readers go together and a writer goes alone.

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use pilaster_data::Result;
use pilaster_data::memory::check_cancelled;

/// The tickets that want one key.
#[derive(Default)]
struct Line {
    shared: BTreeSet<u64>,
    exclusive: BTreeSet<u64>,
}

#[derive(Default)]
struct State {
    next: u64,
    lines: HashMap<String, Line>,
    waiting: HashMap<u64, Waker>,
}

#[derive(Default)]
pub(super) struct Turns(Mutex<State>);

/// A place in several lines, given up when dropped.
pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    ticket: u64,
    shared: BTreeSet<String>,
    exclusive: BTreeSet<String>,
}

impl Turns {
    pub fn is_idle(&self) -> bool {
        self.0.lock().lines.is_empty()
    }

    pub fn is_claimed(&self, key: &str) -> bool {
        self.0.lock().lines.contains_key(key)
    }

    pub fn queue(&self, shared: BTreeSet<String>, exclusive: BTreeSet<String>) -> Turn<'_> {
        let mut state = self.0.lock();
        let ticket = state.next;
        state.next += 1;
        for key in shared.iter().chain(&exclusive) {
            let line = state.lines.entry(key.clone()).or_default();
            if exclusive.contains(key) { &mut line.exclusive } else { &mut line.shared }.insert(ticket);
        }
        Turn { turns: self, ticket, shared, exclusive }
    }
}

impl Turn<'_> {
    pub async fn wait(&self) -> Result<()> {
        let none_before = |tickets: &BTreeSet<u64>| tickets.first().is_none_or(|&first| first >= self.ticket);
        poll_fn(|context| {
            check_cancelled()?;
            let mut state = self.turns.0.lock();
            if self.shared.iter().chain(&self.exclusive).all(|key| none_before(&state.lines[key].exclusive))
                && self.exclusive.iter().all(|key| none_before(&state.lines[key].shared))
            {
                return Poll::Ready(Ok(()));
            }
            state.waiting.insert(self.ticket, context.waker().clone());
            Poll::Pending
        })
        .await
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut woken = Vec::new();
        let mut state = self.turns.0.lock();
        let State { lines, waiting, .. } = &mut *state;
        waiting.remove(&self.ticket);
        for key in self.shared.iter().chain(&self.exclusive) {
            let Some(line) = lines.get_mut(key) else { continue };
            line.shared.remove(&self.ticket);
            let was_first_writer = line.exclusive.first() == Some(&self.ticket);
            line.exclusive.remove(&self.ticket);
            let writer = line.exclusive.first().copied();
            if was_first_writer {
                let readers = line.shared.range(self.ticket..writer.unwrap_or(u64::MAX));
                woken.extend(readers.filter_map(|ticket| waiting.remove(ticket)));
            }
            if let Some(writer) = writer.filter(|writer| line.shared.first().is_none_or(|reader| reader > writer)) {
                woken.extend(waiting.remove(&writer));
            }
            if writer.is_none() && line.shared.is_empty() {
                lines.remove(key);
            }
        }
        drop(state);
        woken.into_iter().for_each(Waker::wake);
    }
}
