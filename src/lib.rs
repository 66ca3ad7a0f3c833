//! auto-loop keeps a coding agent in test-driven cycles until every criterion is proved.
//!
//! The modules form layers, and imports point down only: see `docs/architecture.md`.

// The front ends take arguments or host JSON, and give text, JSON and exit codes.
pub mod cli;
pub mod dialect;
pub mod hook;

// The wording layer says what people read, and where it goes.
pub mod output;
pub mod view;

// The engine gathers facts, asks `cycle`, carries out its answer, and saves.
pub mod engine;

// The world layer has one module for each thing outside the program.
pub mod agents;
pub mod gates;
pub mod github;
pub mod repo;
pub mod store;
pub mod test_side;

// The base is the one place that starts a child.
pub mod process;

// The pure layer does no I/O and reads no clock.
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
