//! How a message starts, and what it then tells.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::event::Event;

pub type Wording = (&'static str, &'static [(Event, Take)]);

/// What to take from the rest of a message. Both ends are asked for, so that a line that is cut gives nothing.
#[derive(Clone, Copy)]
pub enum Take {
    Nothing,
    /// Nothing, but the event counts only if the message holds this.
    When(&'static str),
    /// The number after the first text, if the second follows it.
    Number(&'static str, &'static str),
    /// As `Number`, but the event counts without it.
    AnyNumber(&'static str, &'static str),
    /// The text between these two. The end of the message counts as a space.
    Between(&'static str, char),
    /// As `Between`, but the event counts without it.
    Named(&'static str, char),
    /// This number, and the text as for `Named`.
    Constant(f64, &'static str, char),
    With(fn(&str) -> Option<f64>),
    /// As `With`, and the text as for `Named`.
    NamedWith(fn(&str) -> Option<f64>, &'static str, char),
    /// The text that a function makes of it.
    Made(fn(&str) -> Option<String>),
}

#[derive(Default)]
pub struct Taken<'a> {
    pub value: Option<f64>,
    pub detail: Option<Cow<'a, str>>,
}

impl Take {
    /// `None` if the message does not tell the event after all.
    pub fn read(self, rest: &str) -> Option<Taken<'_>> {
        let mut taken = Taken::default();
        match self {
            Self::Nothing => {}
            Self::When(text) if rest.contains(text) => {}
            Self::When(_) => return None,
            Self::Number(before, unit) => taken.value = Some(number_after(rest, before, unit)?),
            Self::AnyNumber(before, unit) => taken.value = number_after(rest, before, unit),
            Self::Between(before, end) => taken.detail = Some(between(rest, before, end)?.into()),
            Self::Named(before, end) => taken.detail = between(rest, before, end).map(Cow::from),
            Self::Constant(value, before, end) => {
                taken.value = Some(value);
                taken.detail = between(rest, before, end).map(Cow::from);
            }
            Self::With(read) => taken.value = Some(read(rest)?),
            Self::NamedWith(read, before, end) => {
                taken.value = Some(read(rest)?);
                taken.detail = between(rest, before, end).map(Cow::from);
            }
            Self::Made(make) => taken.detail = Some(make(rest)?.into()),
        }
        Some(taken)
    }
}

pub fn between<'a>(text: &'a str, before: &str, end: char) -> Option<&'a str> {
    let rest = text.split_once(before)?.1.trim_start();
    let found = match rest.split_once(end) {
        Some((found, _)) => found,
        None if end == ' ' => rest,
        None => return None,
    };
    match found.trim_end().trim_end_matches("...") {
        "" => None,
        found => Some(found),
    }
}

/// A number such as `41,552` or `-0.41`.
pub fn number_after(text: &str, before: &str, unit: &str) -> Option<f64> {
    let rest = text.split_once(before)?.1;
    let written = Cursor(rest).take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'-'));
    let written = written.trim_end_matches([',', '.']);
    if !rest[written.len()..].trim_start().starts_with(unit) {
        return None;
    }
    written.replace(',', "").parse().ok()
}
