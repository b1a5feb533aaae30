//! Servers' own figures: at each scrape, between scrapes, and over all the scrapes of one server.

mod numbers;
mod pairing;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        engine,
        gateway,
    ]
}
