//! Scratch checkouts and lanes are private checkouts that borrow from a live work tree: its objects,
//! and the files that git does not hold. This module has what the two share.

mod files;
mod homes;
mod loans;
mod neighbours;
mod objects;
mod relocate;

pub use self::files::{
    MAX_SCRIPT_BYTES, copy_relocated, is_launcher, remove, symlink, unless_out_of_reach,
};
pub use self::homes::{all_cached_homes, homes, is_our_folder, make_private_folder};
pub use self::loans::Loan;
pub use self::neighbours::{LEVELS, link_beside, neighbours, root_in};
pub use self::relocate::{Relocation, users_root_behind};
