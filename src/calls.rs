//! Sends a request to a context's thread, and waits for the reply or promises it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use napi::bindgen_prelude::{Function, Object, ToNapiValue, Uint8ArraySlice, Unknown};
use napi::{Env, sys};
use napi_derive::napi;
use parking_lot::{Condvar, Mutex};
use pilaster_data::Result;
use pilaster_engine::{Control, Reply, Request};

use crate::engine_thread::spin_until;
use crate::handles::Handles;
use crate::reply;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Takes hold of the inputs on the JavaScript thread, so that disposing of them or writing to them later is harmless.
fn request(
    handles: &mut Handles,
    context: i64,
    json: String,
    ids: &[i64],
    buffers: &[Uint8ArraySlice],
) -> Result<Request> {
    let session = handles.context(context)?.session();
    let buffers = buffers.iter().map(|bytes| session.copy_in(bytes)).collect::<Result<_>>()?;
    let inputs = ids.iter().map(|&id| handles.resource(id).cloned()).collect::<Result<_>>()?;
    Ok(Request { json, inputs, buffers, control: Arc::default() })
}

#[derive(Default)]
struct Answer {
    is_ready: AtomicBool,
    reply: Mutex<Option<Result<Reply>>>,
    arrived: Condvar,
}

impl Answer {
    fn give(&self, reply: Result<Reply>) {
        *self.reply.lock() = Some(reply);
        self.is_ready.store(true, Ordering::Release);
        self.arrived.notify_one();
    }

    fn take_within(&self, time: Duration) -> Option<Result<Reply>> {
        let mut reply = self.reply.lock();
        self.arrived.wait_while_for(&mut reply, |reply| reply.is_none(), time);
        reply.take()
    }
}

#[napi(catch_unwind)]
pub fn call_sync<'env>(
    env: &'env Env,
    context: i64,
    json: String,
    ids: Vec<i64>,
    buffers: Vec<Uint8ArraySlice>,
    on_progress: Option<Function<f64, Unknown>>,
) -> napi::Result<Object<'env>> {
    let answer = Arc::new(Answer::default());
    let sent = send(&mut Handles::of(env)?.borrow_mut(), context, json, &ids, &buffers, &answer);
    let control = match sent {
        Ok(control) => control,
        Err(error) => return reply::to_js(env, Err(error), None),
    };
    spin_until(1, || answer.is_ready.load(Ordering::Acquire));
    let (mut reported, mut outcome) = (0.0, Ok(()));
    loop {
        if let Some(reply) = answer.take_within(PROGRESS_INTERVAL) {
            return outcome.and_then(|()| reply::to_js(env, reply, Some(context)));
        }
        let fraction = control.progress();
        if let Some(on_progress) =
            on_progress.as_ref().filter(|_| outcome.is_ok() && reported < fraction && fraction < 1.0)
        {
            reported = fraction;
            outcome = on_progress.call(fraction).map(drop).inspect_err(|_| control.cancel());
        }
    }
}

fn send(
    handles: &mut Handles,
    context: i64,
    json: String,
    ids: &[i64],
    buffers: &[Uint8ArraySlice],
    answer: &Arc<Answer>,
) -> Result<Arc<Control>> {
    let request = request(handles, context, json, ids, buffers)?;
    let (control, answer) = (request.control.clone(), answer.clone());
    handles.context(context)?.thread.send(request, move |reply| answer.give(reply));
    Ok(control)
}

/// A reply on its way to a promise.
struct Settled {
    reply: Result<Reply>,
    context: i64,
    ticket: i64,
}

impl ToNapiValue for Settled {
    unsafe fn to_napi_value(raw: sys::napi_env, settled: Settled) -> napi::Result<sys::napi_value> {
        let env = Env::from_raw(raw);
        if let Ok(context) = Handles::of(&env)?.borrow_mut().context(settled.context) {
            context.pending.remove(&settled.ticket);
        }
        let object = reply::to_js(&env, settled.reply, Some(settled.context))?;
        // SAFETY: the object belongs to the caller's environment.
        unsafe { Object::to_napi_value(raw, object) }
    }
}

/// The promise always resolves, and holds the process open until it does. `ticket` names the call until then.
#[napi(catch_unwind)]
pub fn call<'env>(
    env: &'env Env,
    context: i64,
    json: String,
    ids: Vec<i64>,
    buffers: Vec<Uint8ArraySlice>,
    ticket: i64,
) -> napi::Result<Object<'env>> {
    let (deferred, promise) = env.create_deferred()?;
    let settle = move |reply| deferred.resolve(move |_| Ok(Settled { reply, context, ticket }));
    let handles = Handles::of(env)?;
    let mut handles = handles.borrow_mut();
    let request = request(&mut handles, context, json, &ids, &buffers);
    match request.and_then(|request| Ok((request, handles.context(context)?))) {
        Ok((request, context)) => {
            context.pending.insert(ticket, request.control.clone());
            context.thread.send(request, settle);
        }
        Err(error) => settle(Err(error)),
    }
    Ok(promise)
}

fn control_of(env: &Env, context: i64, ticket: i64) -> napi::Result<Option<Arc<Control>>> {
    let handles = Handles::of(env)?;
    let mut handles = handles.borrow_mut();
    Ok(handles.context(context).ok().and_then(|context| context.pending.get(&ticket).cloned()))
}

#[napi(catch_unwind)]
pub fn cancel(env: &Env, context: i64, ticket: i64) -> napi::Result<()> {
    control_of(env, context, ticket).map(|control| control.iter().for_each(|control| control.cancel()))
}

#[napi(catch_unwind)]
pub fn progress(env: &Env, context: i64, ticket: i64) -> napi::Result<f64> {
    Ok(control_of(env, context, ticket)?.map_or(0.0, |control| control.progress()))
}
