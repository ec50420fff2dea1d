//! Columns to and from the buffers that `lib/values` turns into JavaScript values.

mod form;
mod inbound;
mod outbound;
mod strings;

pub(crate) use form::Forms;
pub(crate) use inbound::Import;
pub use outbound::Reader;

/// The largest integer that JavaScript numbers hold exactly, along with all below it.
const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
