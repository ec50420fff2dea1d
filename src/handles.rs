//! What JavaScript holds in one environment: contexts, tables, readers and streams.
//!
//! Finalizers wait for the event loop, so a synchronous loop would free nothing. But a weak reference is cleared during
//! garbage collection itself, so each handle has one, and growth in memory triggers a sweep of those that are cleared.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use napi::bindgen_prelude::{JsObjectValue, Object};
use napi::{Env, JsValue, check_status, sys};
use pilaster_data::{Column, Heap, Result, error};
use pilaster_engine::{Control, Resource, Session};

use crate::engine_thread::EngineThread;

/// V8 is told of smaller changes only once they add up.
const REPORT_STEP_BYTES: i64 = 256 << 10;
const SWEEP_STEP_BYTES: i64 = 4 << 20;
/// What a context is reported to weigh, so that dropped ones prompt a collection before their threads pile up.
const CONTEXT_BYTES: i64 = 1 << 20;
/// More than V8 lets external memory grow without collecting at once.
const PRESSURE_BYTES: i64 = 64 << 30;

pub struct Context {
    pub thread: EngineThread,
    /// Async calls that have not settled, by ticket.
    pub pending: HashMap<i64, Arc<Control>>,
    /// The bytes that it was last found to hold. V8 has been told of all but `withheld`.
    counted: i64,
    withheld: i64,
    /// The size of the tables that JavaScript has been given since `counted` last changed, and of the last one.
    handed_out: i64,
    newest: i64,
}

impl Context {
    pub fn new(thread: EngineThread) -> Context {
        Context { thread, pending: HashMap::new(), counted: 0, withheld: 0, handed_out: 0, newest: 0 }
    }

    pub fn session(&self) -> &Session {
        self.thread.session()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.pending.values().for_each(|control| control.cancel());
    }
}

pub enum Held {
    Context(Context),
    Resource { resource: Resource, context: i64 },
}

impl Held {
    /// The most that freeing a table could give back.
    fn table_bytes(&self) -> usize {
        let Held::Resource { resource: Resource::Table(table), .. } = self else { return 0 };
        table.segments().iter().flat_map(|segment| &segment.columns).map(column_bytes).sum()
    }
}

fn column_bytes(column: &Column) -> usize {
    column.slots().allocated_bytes()
        + match column.heap() {
            Heap::None => 0,
            Heap::Text(text) => text.buffers.iter().map(|buffer| buffer.allocated_bytes()).sum(),
            Heap::Dictionary(dictionary) => column_bytes(&dictionary.labels),
            Heap::Items(items) => column_bytes(items),
            Heap::Fields(fields) => fields.iter().map(column_bytes).sum(),
        }
}

/// Lives on its environment's thread, no longer than the environment.
struct WeakReference {
    env: sys::napi_env,
    reference: sys::napi_ref,
}

impl WeakReference {
    fn new(env: &Env, object: &Object) -> napi::Result<WeakReference> {
        let mut reference = ptr::null_mut();
        // SAFETY: the object is a live value of this environment.
        check_status!(unsafe { sys::napi_create_reference(env.raw(), object.raw(), 0, &mut reference) })?;
        Ok(WeakReference { env: env.raw(), reference })
    }

    /// The caller has a handle scope open.
    fn is_cleared(&self) -> bool {
        let mut value = ptr::null_mut();
        // SAFETY: the reference is live until this is dropped.
        let status = unsafe { sys::napi_get_reference_value(self.env, self.reference, &mut value) };
        status == sys::Status::napi_ok && value.is_null()
    }
}

impl Drop for WeakReference {
    fn drop(&mut self) {
        // SAFETY: the cleanup hook drops every reference while the environment still exists.
        unsafe { sys::napi_delete_reference(self.env, self.reference) };
    }
}

#[derive(Default)]
pub struct Handles {
    held: HashMap<i64, (Held, WeakReference)>,
    last_id: i64,
    /// The bytes that V8 has been told of, and the least that has been since the last sweep.
    reported: i64,
    lowest_reported: i64,
    held_after_sweep: usize,
}

impl Handles {
    pub fn of(env: &Env) -> napi::Result<Rc<RefCell<Handles>>> {
        if let Some(handles) = env.get_instance_data::<Rc<RefCell<Handles>>>()? {
            return Ok(handles.clone());
        }
        let handles = Rc::new(RefCell::new(Handles::default()));
        env.set_instance_data(handles.clone(), (), |_| {})?;
        env.add_env_cleanup_hook(handles.clone(), |handles| handles.borrow_mut().held.clear())?;
        Ok(handles)
    }

    pub fn add<'env>(&mut self, env: &'env Env, held: Held) -> napi::Result<Object<'env>> {
        self.last_id += 1;
        let mut handle = Object::new(env)?;
        handle.set_c_named_property(c"id", self.last_id)?;
        if let Held::Resource { context, .. } = &held
            && let Ok(context) = self.context(*context)
        {
            context.newest = held.table_bytes() as i64;
            context.handed_out += context.newest;
        }
        self.held.insert(self.last_id, (held, WeakReference::new(env, &handle)?));
        self.account(env, self.last_id)?;
        Ok(handle)
    }

    pub fn context(&mut self, id: i64) -> Result<&mut Context> {
        match self.held.get_mut(&id) {
            Some((Held::Context(context), _)) => Ok(context),
            _ => Err(error!(Disposed, "this Context has been destroyed")),
        }
    }

    pub fn resource(&self, id: i64) -> Result<&Resource> {
        match self.held.get(&id) {
            Some((Held::Resource { resource, .. }, _)) => Ok(resource),
            _ => Err(error!(Disposed, "this table has been disposed of, or its Context destroyed")),
        }
    }

    pub fn release(&mut self, env: &Env, id: i64) -> napi::Result<()> {
        match self.held.remove(&id) {
            Some((Held::Context(context), _)) => {
                self.held.retain(|_, (held, _)| !matches!(held, Held::Resource { context, .. } if *context == id));
                self.report(env, context.withheld - context.counted)
            }
            Some((Held::Resource { resource, context }, _)) => {
                resource.close();
                self.update_report(env, context)
            }
            None => Ok(()),
        }
    }

    /// Tells V8 how much a context holds, and sweeps if enough has been added since the last time.
    pub fn account(&mut self, env: &Env, context: i64) -> napi::Result<()> {
        self.update_report(env, context)?;
        // Both steps grow with the number of handles, so that sweeping stays a constant share of the work.
        let step = SWEEP_STEP_BYTES + 1024 * self.held.len() as i64;
        if self.reported - self.lowest_reported > step || self.held.len() > 2 * self.held_after_sweep + 1024 {
            self.sweep(env)?;
        }
        Ok(())
    }

    fn update_report(&mut self, env: &Env, context: i64) -> napi::Result<()> {
        let Ok(context) = self.context(context) else { return Ok(()) };
        let mut change = CONTEXT_BYTES + context.session().memory_usage() as i64 - context.counted;
        // No collection frees the working memory of running queries, and V8 would start one for every 64 MB of it.
        context.handed_out = context.handed_out.min(change.max(0));
        if !context.pending.is_empty() {
            change = change.min(context.handed_out);
        }
        if change.abs() < REPORT_STEP_BYTES && context.withheld <= context.newest {
            return Ok(());
        }
        (context.counted, context.handed_out) = (context.counted + change, 0);
        if change < 0 {
            context.thread.restart_idle_timer();
        }
        // Nor could one free the newest table, so V8 hears of it only if it is still held when the next one comes.
        let untold = context.withheld + change;
        context.withheld = untold.clamp(0, context.newest);
        let told = untold - context.withheld;
        self.report(env, told)
    }

    fn report(&mut self, env: &Env, change: i64) -> napi::Result<()> {
        self.reported += change;
        self.lowest_reported = self.lowest_reported.min(self.reported);
        env.adjust_external_memory(change).map(drop)
    }

    /// Releases the handles that have been collected, and tells whether there were any.
    pub fn sweep(&mut self, env: &Env) -> napi::Result<bool> {
        let cleared = self.held.iter().filter(|(_, (_, weak))| weak.is_cleared()).map(|(&id, _)| id);
        let cleared: Vec<i64> = env.run_in_scope(|| Ok(cleared.collect()))?;
        cleared.iter().try_for_each(|&id| self.release(env, id))?;
        self.lowest_reported = self.reported;
        self.held_after_sweep = self.held.len();
        Ok(!cleared.is_empty())
    }

    /// Makes V8 collect garbage, which Node-API can only do by claiming memory pressure, and then sweeps.
    pub fn reclaim(&mut self, env: &Env) -> napi::Result<bool> {
        // The first collection may only finish a cycle that began while the handles were still reachable.
        for _ in 0..2 {
            env.adjust_external_memory(PRESSURE_BYTES)?;
            env.adjust_external_memory(-PRESSURE_BYTES)?;
        }
        self.sweep(env)
    }
}
