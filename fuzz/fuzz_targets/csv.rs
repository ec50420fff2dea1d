#![no_main]

use pilaster_fuzz::{check, read};
use pilaster_io::Format;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let options = [json!({}), json!({ "onBadRow": "skip" }), json!({ "header": false }), json!({ "delimiter": ";" })];
    check(|| read(Format::Csv, input, &options));
});
