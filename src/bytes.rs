//! Engine memory as ArrayBuffers.

use napi::Env;
use napi::bindgen_prelude::ArrayBuffer;
use pilaster_data::{Buffer, Result, bail, error};

/// Node 20 makes no larger buffer, and later versions abort on some that are far larger.
fn check_size(env: &Env, bytes: usize) -> Result<()> {
    const GIB: u64 = 1 << 30;
    let limit = || if env.get_node_version().is_ok_and(|version| version.major >= 22) { 32 } else { 4 };
    if bytes as u64 >= 4 * GIB && bytes as u64 >= limit() * GIB {
        bail!(Limit, "{bytes} bytes do not fit in one array, which holds {} GiB here; take a slice first", limit());
    }
    Ok(())
}

fn refused(error: napi::Error) -> pilaster_data::Error {
    error!(OutOfMemory, "JavaScript could not take the bytes: {}", error.reason)
}

/// A copy that V8 owns, and so can free without a turn of the event loop.
pub fn copied<'env>(env: &'env Env, bytes: &[u8]) -> Result<ArrayBuffer<'env>> {
    check_size(env, bytes.len())?;
    ArrayBuffer::copy_from(env, bytes).map_err(refused)
}

/// The buffer's own memory, which lives until JavaScript lets go of it.
pub fn shared<'env>(env: &'env Env, buffer: &Buffer) -> Result<ArrayBuffer<'env>> {
    if buffer.is_empty() {
        return copied(env, &[]);
    }
    check_size(env, buffer.len())?;
    buffer.expose();
    // SAFETY: the finalizer's clone keeps the bytes alive. JavaScript may write to them; the caller shares only slots
    // for which every bit pattern is a value, and `expose` has made the engine distrust what it cached about them.
    unsafe { ArrayBuffer::from_external(env, buffer.as_ptr().cast_mut(), buffer.len(), buffer.clone(), |_, _| ()) }
        .map_err(refused)
}
