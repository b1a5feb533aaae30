//! One of something for BASE, and one for NEW.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SideName {
    Base,
    New,
}

impl SideName {
    pub const BOTH: [Self; 2] = [Self::Base, Self::New];

    pub fn other(self) -> Self {
        match self {
            Self::Base => Self::New,
            Self::New => Self::Base,
        }
    }

    pub fn in_capitals(self) -> &'static str {
        match self {
            Self::Base => "BASE",
            Self::New => "NEW",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sides<T> {
    pub base: T,
    pub new: T,
}

impl<T> Sides<T> {
    pub fn of(&self, side: SideName) -> &T {
        match side {
            SideName::Base => &self.base,
            SideName::New => &self.new,
        }
    }

    pub fn of_mut(&mut self, side: SideName) -> &mut T {
        match side {
            SideName::Base => &mut self.base,
            SideName::New => &mut self.new,
        }
    }

    pub fn map<'a, U>(&'a self, each: impl Fn(&'a T) -> U) -> Sides<U> {
        Sides { base: each(&self.base), new: each(&self.new) }
    }

    pub fn both(&self) -> [&T; 2] {
        [&self.base, &self.new]
    }
}

impl<T> Sides<Option<T>> {
    pub fn zip(self) -> Option<Sides<T>> {
        Some(Sides { base: self.base?, new: self.new? })
    }
}
