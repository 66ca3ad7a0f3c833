//! The cycle: state plus observation gives the next step.

mod changes;
mod gate;
mod ids;
mod report;
mod spend;

pub use changes::*;
pub use gate::*;
pub use ids::*;
pub use report::*;
pub use spend::*;
