//! auto-loop keeps a coding agent in test-driven cycles until every criterion is proved.
//!
//! The modules form layers, and imports point down only: see `docs/architecture.md`.

// Doors: arguments or host JSON in; text, JSON and exit codes out.
pub mod cli;
pub mod hook;

// Wording: what people read, and where it goes.
pub mod output;
pub mod view;

// Engine: gathers facts, asks `cycle`, carries out its answer, saves.
pub mod engine;

// World: one module for each thing outside the program.
pub mod agents;
pub mod gates;
pub mod repo;
pub mod store;
pub mod test_side;

// Base: the one place that starts a child.
pub mod process;

// Pure: no I/O, no clock.
pub mod cycle;
pub mod ecosystems;
pub mod model;
pub mod prompt;
pub mod refusal;
pub mod request;
pub mod shell;
pub mod strength;
pub mod syntax;
pub mod text;
