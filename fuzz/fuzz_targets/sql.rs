#![no_main]

use pilaster_fuzz::{check, plan_sql};

libfuzzer_sys::fuzz_target!(|text: &str| check(|| plan_sql(text)));
