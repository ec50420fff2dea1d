//! Replies as JavaScript objects. An engine error is a value too, so that it is thrown where the stack reaches the
//! caller.

use napi::Env;
use napi::bindgen_prelude::{ArrayBuffer, JsObjectValue, Object};
use pilaster_data::{Error, Result};
use pilaster_engine::Reply;

use crate::bytes;
use crate::handles::{Handles, Held};

/// `context` is the one that ran the request, if any did.
pub fn to_js(env: &Env, reply: Result<Reply>, context: Option<i64>) -> napi::Result<Object<'_>> {
    let Reply { text, bytes, resource, notices } = match reply {
        Ok(reply) => reply,
        Err(error) => return failure(env, &error),
    };
    let mut object = match bytes {
        Some(bytes) => with_bytes(env, bytes::copied(env, &bytes))?,
        None => Object::new(env)?,
    };
    if let Some(text) = text {
        object.set_c_named_property(c"text", text)?;
    }
    if let Some(notices) = notices {
        object.set_c_named_property(c"notices", notices)?;
    }
    if let Some(context) = context {
        let handles = Handles::of(env)?;
        let mut handles = handles.borrow_mut();
        if let Some(resource) = resource.filter(|_| handles.context(context).is_ok()) {
            object.set_c_named_property(c"handle", handles.add(env, Held::Resource { resource, context })?)?;
        }
        handles.account(env, context)?;
    }
    Ok(object)
}

pub fn with_bytes<'env>(env: &'env Env, bytes: Result<ArrayBuffer>) -> napi::Result<Object<'env>> {
    let mut object = Object::new(env)?;
    match bytes {
        Ok(bytes) => object.set_c_named_property(c"bytes", bytes)?,
        Err(error) => return failure(env, &error),
    }
    Ok(object)
}

fn failure<'env>(env: &'env Env, error: &Error) -> napi::Result<Object<'env>> {
    let mut object = Object::new(env)?;
    object.set_c_named_property(c"code", error.code().as_str())?;
    object.set_c_named_property(c"text", error.message())?;
    Ok(object)
}
