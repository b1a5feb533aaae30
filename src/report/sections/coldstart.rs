use super::{Section, Shown};

pub const SECTIONS: &[&Section] = &[];

/// What the seeds changed, for the end of the report.
pub const CORRECTIONS: &[Shown] = &[];
