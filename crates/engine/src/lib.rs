//! The catalog, and the journey of a query from request to result.
//!
//! 1. [`Session::start`] reads a [`Request`] and starts a job for it.
//! 2. The job's `Run` builds the plan: `pilaster_frontend` turns steps, expression text and SQL into calls on the plan
//!    builder, and files are opened as they are named.
//! 3. `pilaster_plan::optimizer` rewrites the plan, and `pilaster_exec` runs it. If a row disagrees with the types that
//!    were guessed for a file, the `Run` settles them and goes back to step 2.
//! 4. The result becomes a [`Reply`]: a table to hold, bytes, or packets of values from a [`Reader`].

mod actions;
mod batches;
mod catalog;
mod live;
mod query;
mod reference;
mod request;
mod run;
mod segments;
mod session;
mod sources;
mod split;
mod staging;
mod statement;
mod values;

pub use reference::function_reference;
pub use request::{Control, Reply, Request, Resource};
pub use session::Session;
pub use split::parcel::{discard_parcels, process_key};
pub use staging::Staging;
pub use values::Reader;
