//! Which scrapes are consecutive scrapes of one server. No others are ever differenced.

mod linking;
mod placed;
mod scrapes;
mod test_scope;
mod traced;

pub use placed::{Pair, PlacedScrape};
pub use scrapes::{ScrapeVisitor, Scrapes};
pub use traced::{Reach, ScrapeId, TracedRow, traced_rows};
