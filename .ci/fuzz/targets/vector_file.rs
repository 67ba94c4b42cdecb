#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| laozhen_fuzz::vector_file(input));
