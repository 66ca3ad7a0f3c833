//! Carries a run's work between clones, as a git bundle.
//!
//! The bundle's `HEAD` and branch are the run's last commit. One more ref is a commit that holds the manifest, and whose
//! parents keep all the work in the bundle. The decisions on imported work are in `cycle::lanes::imports`.

mod export;
mod import;
mod manifest;
mod offer;

pub use self::export::Exported;
pub use self::manifest::is_export;
pub use self::offer::Offers;
