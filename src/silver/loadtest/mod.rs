use crate::step::Step;

pub const STEPS: &[&Step] = &[];
