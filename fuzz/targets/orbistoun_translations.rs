#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| wavelens::fuzz::import("orbistoun_translations", bytes));
