//! The tokens by which the engines of one process hand each other tables.

use napi_derive::napi;

#[napi(catch_unwind)]
pub fn process_key() -> f64 {
    pilaster_engine::process_key() as f64
}

#[napi(catch_unwind)]
pub fn discard_parcels(tokens: Vec<i64>) {
    pilaster_engine::discard_parcels(&tokens.into_iter().map(|token| token as u64).collect::<Vec<_>>());
}
