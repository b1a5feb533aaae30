//! What a report says, as values that are built once. The Markdown and the page both show them, and add nothing.
//! All their text is plain: each renderer escapes it.

mod answer;
pub mod chart;
mod content;
pub mod grid;
mod labels;
mod line;

pub use answer::{Answer, Weight};
pub use content::{Block, Content, Finding, Fold, Item, Section, slug};
pub use labels::{Described, Labels, tags_in};
pub use line::{Line, Span, capitalised};
