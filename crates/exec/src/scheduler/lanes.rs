//! A job's parallel phase: states that threads step until each is done.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;

use parking_lot::Mutex;
use pilaster_data::{Error, Result};

use super::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    More,
    /// Nothing can be done until [`Job::wake`].
    Blocked,
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ready,
    Running,
    Blocked,
    Done,
}

pub(super) type Step = &'static (dyn Fn(usize) -> Result<Progress> + Sync);

pub(super) struct Lanes {
    step: Step,
    statuses: Vec<Status>,
    error: Option<Error>,
}

impl Lanes {
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.statuses.iter().all(|&status| status == Status::Done || (self.has_failed() && status != Status::Running))
    }

    pub fn claim(&mut self, preferred: usize) -> Option<(usize, Step)> {
        let count = self.statuses.len();
        let mut lanes = (0..count).map(|offset| (preferred + offset) % count);
        let lane = lanes.find(|&lane| self.statuses[lane] == Status::Ready && !self.has_failed())?;
        self.statuses[lane] = Status::Running;
        Some((lane, self.step))
    }

    pub fn release(&mut self, lane: usize, progress: Result<Progress>, woken_meanwhile: bool) {
        self.statuses[lane] = match progress {
            Ok(Progress::Blocked) if !woken_meanwhile => Status::Blocked,
            Ok(Progress::More | Progress::Blocked) => Status::Ready,
            Ok(Progress::Done) => Status::Done,
            Err(error) => {
                self.error.get_or_insert(error);
                Status::Done
            }
        };
    }

    pub fn unblock(&mut self) {
        self.statuses
            .iter_mut()
            .filter(|status| **status == Status::Blocked)
            .for_each(|status| *status = Status::Ready);
    }
}

impl Job {
    pub(super) fn ready_lanes(&self) -> usize {
        let ready = |lanes: &Lanes| lanes.statuses.iter().filter(|&&status| status == Status::Ready).count();
        self.0.state.lock().lanes.as_ref().map_or(0, ready)
    }

    /// Steps every lane until it is done or one fails. There are at most [`Job::threads`] lanes.
    pub(crate) async fn run_lanes<L: Send>(
        &self,
        lanes: &mut [L],
        step: impl Fn(&mut L) -> Result<Progress> + Send + Sync,
    ) -> Result<()> {
        struct Uninstall<'a>(&'a Job);
        impl Drop for Uninstall<'_> {
            fn drop(&mut self) {
                self.0.0.state.lock().lanes = None;
            }
        }

        let lanes: Vec<Mutex<&mut L>> = lanes.iter_mut().map(Mutex::new).collect();
        let step = |lane: usize| step(&mut lanes[lane].lock());
        let step: &(dyn Fn(usize) -> Result<Progress> + Sync) = &step;
        // SAFETY: the scheduler calls `step` only while the job's future is at rest, and neither polls nor drops that
        // future while a lane runs. `Uninstall` withdraws the reference before what it borrows is dropped.
        let step: Step = unsafe { std::mem::transmute(step) };
        let _uninstall = Uninstall(self);
        self.0.state.lock().lanes = Some(Lanes { step, statuses: vec![Status::Ready; lanes.len()], error: None });
        if lanes.len() > 1 {
            self.0.wants_pool.store(true, Relaxed);
        }
        std::future::poll_fn(|_| match &mut self.0.state.lock().lanes {
            Some(lanes) if lanes.is_over() => Poll::Ready(lanes.error.take().map_or(Ok(()), Err)),
            _ => Poll::Pending,
        })
        .await
    }

    /// Runs `task(0)` to `task(count - 1)` in parallel, each about a millisecond's work, and gives their results.
    pub(crate) async fn map<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let mut lanes: Vec<Vec<(usize, T)>> = (0..self.threads().min(count)).map(|_| Vec::new()).collect();
        self.run_lanes(&mut lanes, |results| {
            let index = next.fetch_add(1, Relaxed);
            if index < count {
                results.push((index, task(index)?));
            }
            Ok(if index + 1 < count { Progress::More } else { Progress::Done })
        })
        .await?;
        let mut results: Vec<(usize, T)> = lanes.into_iter().flatten().collect();
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
