//! The integration tests, in one binary so that they link once.

mod access;
mod answers;
mod cli;
mod embedding;
mod faults;
mod files;
mod forgetting;
mod index;
mod layers;
mod lifecycle;
mod ranking;
mod reranker;
mod support;
mod sync;
mod time;
mod upgrade;
mod vectors;
mod writes;
