#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| laozhen_fuzz::filter(input));
