//! Whatever script wrote a table of one's own. `formats/own_table` reads them.

use crate::formats::loadtest::harness::{Harness, HarnessFile, Mapping, Traits};
use crate::formats::own_table::{FORMAT, NOTES};

pub const HARNESS: Harness = Harness {
    name: "own_table",
    files: &[HarnessFile::Own(&FORMAT), HarnessFile::Own(&NOTES)],
    objects: None,
    mapping: Mapping::ByNames,
    traits: Traits { appends: true, ..Traits::NONE },
};
