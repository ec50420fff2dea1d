//! The Node-API binding: it moves requests to an engine thread and replies back, and tracks what JavaScript holds.
//! `Addon` in `lib/platform.ts` declares its functions.

mod allocator;
mod bytes;
mod calls;
mod engine_thread;
mod handles;
mod parcels;
mod reply;
mod spin;

use std::ops::Range;
use std::sync::{Arc, Once};

use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use pilaster_data::memory::PROCESS_BUDGET;
use pilaster_data::{Buffer, DType, Error, Result, Table, error};
use pilaster_engine::{Reply, Resource, Session};

use crate::engine_thread::EngineThread;
use crate::handles::{Context, Handles, Held};

const MACHINE_SHARE: f64 = 0.75;

fn prepare_process(machine_bytes: f64) {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        // Threads outlive the worker that loaded the library.
        napi::bindgen_prelude::retain_current_module_for_unload_safety();
        PROCESS_BUDGET.set_limit((machine_bytes * MACHINE_SHARE) as usize);
        allocator::tune();
        // A panic reaches JavaScript as an error, so the report on stderr is only for those who ask.
        if std::env::var_os("RUST_BACKTRACE").is_none() {
            std::panic::set_hook(Box::new(|_| {}));
        }
    });
}

#[napi(catch_unwind)]
pub fn open(env: &Env, options: String, machine_bytes: f64) -> napi::Result<Object<'_>> {
    prepare_process(machine_bytes);
    let session = Session::new(&options).map_err(|error| napi::Error::from_reason(error.message()))?;
    let context = Context::new(EngineThread::new(Arc::new(session)));
    Handles::of(env)?.borrow_mut().add(env, Held::Context(context))
}

/// Frees what a handle holds. For a context, that is its work, its thread and all its other handles.
#[napi(catch_unwind)]
pub fn release(env: &Env, handle: i64) -> napi::Result<()> {
    Handles::of(env)?.borrow_mut().release(env, handle)
}

#[napi(catch_unwind)]
pub fn reclaim(env: &Env) -> napi::Result<bool> {
    Handles::of(env)?.borrow_mut().reclaim(env)
}

#[napi(catch_unwind)]
pub fn memory_usage(env: &Env, context: i64) -> napi::Result<f64> {
    let handles = Handles::of(env)?;
    let mut handles = handles.borrow_mut();
    handles.sweep(env)?;
    Ok(handles.context(context).map_or(0.0, |context| context.session().memory_usage() as f64))
}

#[napi(catch_unwind)]
pub fn stage<'env>(
    env: &'env Env,
    context: i64,
    staging: Option<i64>,
    buffer: u32,
    bytes: &[u8],
    expected: f64,
) -> napi::Result<Object<'env>> {
    let append = |handles: &mut Handles| {
        let held = staging.map(|id| handles.resource(id).cloned()).transpose()?;
        let target = if let Some(Resource::Staging(target)) = held { target } else { Arc::default() };
        handles.context(context)?.session().stage(&target, buffer as usize, bytes, expected as usize)?;
        Ok(Reply { resource: staging.is_none().then_some(Resource::Staging(target)), ..Reply::default() })
    };
    let reply = append(&mut Handles::of(env)?.borrow_mut());
    // V8 is not told of each piece, since a collection could not free them.
    reply::to_js(env, reply, staging.is_none().then_some(context))
}

#[napi(catch_unwind)]
pub fn read_packet(env: &Env, reader: i64, start: u32, end: u32) -> napi::Result<Object<'_>> {
    let handles = Handles::of(env)?;
    let packet = packet_of(&mut handles.borrow_mut(), reader, start as usize..end as usize);
    reply::to_js(env, packet.map(|bytes| Reply { bytes: Some(bytes), ..Reply::default() }), None)
}

fn packet_of(handles: &mut Handles, reader: i64, rows: Range<usize>) -> Result<Buffer> {
    match handles.resource(reader)? {
        Resource::Reader(reader) => Ok(reader.lock().packet(rows)?.0),
        _ => Err(error!(Internal, "the handle is not a reader")),
    }
}

fn column_of(env: &Env, table: i64, column: u32) -> napi::Result<Result<pilaster_data::Column>> {
    let first_segment = |table: &Table| table.segments()[0].columns[column as usize].clone();
    Ok(Handles::of(env)?.borrow().resource(table).and_then(Resource::table).map(first_segment))
}

#[napi(catch_unwind)]
pub fn null_count(env: &Env, table: i64, column: u32) -> napi::Result<u32> {
    let column = column_of(env, table, column)?.map_err(|error| napi::Error::from_reason(error.message()))?;
    Ok(column.null_count() as u32)
}

/// A column's own memory, where any bytes are valid values. Anything else that kernels rely on is copied.
#[napi(catch_unwind)]
pub fn column_bytes(env: &Env, table: i64, column: u32, part: String) -> napi::Result<Object<'_>> {
    let column = match column_of(env, table, column)? {
        Ok(column) => column,
        Err(error) => return reply::to_js(env, Err(error), None),
    };
    let is_free_form = matches!(column.heap(), pilaster_data::Heap::None) && *column.dtype() != DType::Bool;
    if part == "values" && is_free_form {
        return reply::with_bytes(env, bytes::shared(env, column.slots()));
    }
    let copied = if part == "values" { Some(column.slots()) } else { column.validity() };
    reply::with_bytes(env, bytes::copied(env, copied.map_or(&[], |buffer| buffer)))
}

#[napi(catch_unwind)]
pub fn unknown_name(what: String, name: String, known: Vec<String>) -> String {
    Error::unknown(&what, &name, known.iter().map(String::as_str)).message().into()
}

/// The function registry as JSON, from which the Expr methods and their reference are generated.
#[napi(catch_unwind)]
pub fn functions() -> String {
    pilaster_engine::function_reference()
}
