#![no_main]

use pilaster_fuzz::{check, plan_expression};

libfuzzer_sys::fuzz_target!(|text: &str| check(|| plan_expression(text)));
