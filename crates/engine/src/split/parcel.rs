//! Hands tables from one engine to another: by token within a process, and as Arrow IPC bytes between processes.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use pilaster_data::{Buffer, Result, Table, bail, error};
use pilaster_io::{Access, Destination, Format, Location};
use serde_json::Value;

use super::reading::DealtScan;
use super::scan_of;
use crate::run::Run;
use crate::{Reply, Session};

#[derive(Clone)]
pub(crate) enum Parcel {
    Table(Table),
    Scan(Arc<DealtScan>),
}

/// By token, each with the session that sent it.
static WAITING: Mutex<BTreeMap<u64, (Parcel, Weak<Session>)>> = Mutex::new(BTreeMap::new());

/// Engines that have the same key can redeem each other's tokens. It is exact as a JavaScript number, and never 0.
pub fn process_key() -> u64 {
    static KEY: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()) >> 12 | 1);
    *KEY
}

/// Ends these tokens, and those of engines that are gone, since nobody may have heard of them.
pub fn discard_parcels(tokens: &[u64]) {
    let is_over =
        |token: &u64, (_, sender): &mut (Parcel, Weak<Session>)| tokens.contains(token) || sender.strong_count() == 0;
    let ended: Vec<_> = WAITING.lock().extract_if(.., is_over).collect();
    drop(ended);
}

impl Parcel {
    /// The token can be redeemed any number of times, until it is discarded.
    pub fn post(self, run: &Run) -> Reply {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let token = NEXT.fetch_add(1, Relaxed);
        WAITING.lock().insert(token, (self, Arc::downgrade(&run.session)));
        Reply { text: Some(token.to_string()), ..Reply::default() }
    }

    pub fn redeem(token: u64) -> Result<Parcel> {
        let parcel = WAITING.lock().get(&token).map(|(parcel, _)| parcel.clone());
        parcel.ok_or_else(|| error!(WorkerFailed, "a worker stopped before its answer was read"))
    }

    pub async fn from_bytes(run: &Run, bytes: Buffer) -> Result<Parcel> {
        run.job.move_to_pool().await;
        let source = pilaster_io::open(Format::Arrow, Location::Bytes(bytes), &Value::Null, Access::Anywhere)?;
        pilaster_exec::collect(&run.job, &scan_of(source)).await.map(Parcel::Table)
    }

    pub fn into_table(self) -> Result<Table> {
        let Parcel::Table(table) = self else { bail!(Internal, "the parcel is not a table") };
        Ok(table)
    }
}

/// A reply with a token as its text, or with bytes if the receiver has another [`process_key`].
pub(crate) async fn pack(run: &Run, table: Table, receiver: u64) -> Result<Reply> {
    if receiver == process_key() {
        return Ok(Parcel::Table(table).post(run));
    }
    let plan = scan_of(Arc::new(pilaster_exec::TableSource::new(table)));
    let (_, bytes) = run.write(&|| Ok(plan.clone()), Format::Arrow, &Destination::Memory, &Value::Null, false).await?;
    Ok(Reply { bytes, ..Reply::default() })
}

/// The parcel with this token, or else the one in the request's next buffer.
pub(crate) async fn receive(run: &Run, token: Option<u64>, buffers: &mut std::vec::IntoIter<Buffer>) -> Result<Parcel> {
    match token {
        Some(token) => Parcel::redeem(token),
        None => Parcel::from_bytes(run, buffers.next().ok_or_else(|| error!(Internal, "a parcel is lost"))?).await,
    }
}
