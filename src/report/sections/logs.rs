use super::Section;

pub const SECTIONS: &[&Section] = &[];
