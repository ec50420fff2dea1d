//! A job that stays a little ahead of whoever takes its tables.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use pilaster_data::{Result, Table};
use pilaster_exec::Receiver;

use crate::query::Query;
use crate::sources::Addressed;
use crate::{Control, Session};

const TABLES_AHEAD: usize = 2;

#[derive(Default)]
struct State {
    tables: VecDeque<Table>,
    end: Option<Result<Vec<Addressed>>>,
    taker: Option<Waker>,
}

#[derive(Default)]
struct Channel(Mutex<State>);

impl Channel {
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        let taker = state.taker.take();
        drop(state);
        taker.into_iter().for_each(Waker::wake);
    }
}

impl Receiver for Channel {
    fn send(&self, table: Table) {
        self.update(|state| state.tables.push_back(table));
    }

    fn is_full(&self) -> bool {
        self.0.lock().tables.len() >= TABLES_AHEAD
    }
}

pub(crate) enum Next {
    Table(Table),
    End(Vec<Addressed>),
}

/// Dropping it stops the job.
#[derive(Default)]
pub struct Batches {
    channel: Arc<Channel>,
    control: Control,
}

impl Batches {
    pub(crate) fn start(session: &Arc<Session>, query: Query, rows: usize) -> Batches {
        let batches = Batches::default();
        let (channel, ending) = (batches.channel.clone(), batches.channel.clone());
        let work = |run: crate::run::Run| async move {
            run.stream(&|| query.plan(&run), rows, &*channel).await?;
            Ok(run.sources.take_notices())
        };
        session.start_job(&batches.control, work, move |end| ending.update(|state| state.end = Some(end)));
        batches
    }

    pub(crate) async fn next(&self) -> Result<Next> {
        let next = std::future::poll_fn(|context| {
            let mut state = self.channel.0.lock();
            match (state.tables.pop_front(), &state.end) {
                (Some(table), _) => Poll::Ready(Ok(Next::Table(table))),
                (None, Some(end)) => Poll::Ready(end.clone().map(Next::End)),
                (None, None) => {
                    state.taker = Some(context.waker().clone());
                    Poll::Pending
                }
            }
        });
        let next = next.await;
        self.control.job.get().iter().for_each(|job| job.wake());
        next
    }

    pub(crate) fn stop(&self) {
        self.control.cancel();
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        self.stop();
    }
}
