//! The integration tests, in one binary so that they link once.

mod access;
mod cli;
mod embedding;
mod faults;
mod files;
mod forgetting;
mod index;
mod lifecycle;
mod ranking;
mod support;
mod sync;
mod time;
mod vectors;
mod writes;
