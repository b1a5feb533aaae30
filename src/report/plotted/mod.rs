//! What the charts show of the tables that grow with the input, cut down to a bounded size. The dashboard and the SVG
//! charts both draw it.

pub mod cold_starts;
pub mod labels;
pub mod phases;
mod servers;

use anyhow::Result;
use serde::Serialize;

use crate::step::Inputs;

#[derive(Serialize)]
pub struct Plotted {
    pub cold_starts: First<cold_starts::SystemBoots>,
    pub cold_start_phases: First<phases::Bar>,
    pub engine_phases: First<phases::Bar>,
    servers: First<servers::Series>,
    gateways: First<servers::Series>,
}

impl Plotted {
    pub fn of(inputs: &Inputs) -> Result<Self> {
        Ok(Self {
            cold_starts: cold_starts::of(inputs)?,
            cold_start_phases: phases::of_cold_starts(inputs)?,
            engine_phases: phases::of_engine_boots(inputs)?,
            servers: servers::of_servers(inputs)?,
            gateways: servers::of_gateways(inputs)?,
        })
    }
}

/// The start of a list, and the length of all of it.
#[derive(Serialize)]
pub struct First<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> First<T> {
    fn of(mut items: Vec<T>, most: usize) -> Self {
        let total = items.len();
        items.truncate(most);
        Self { items, total }
    }

    fn map<U>(self, change: impl FnMut(T) -> U) -> First<U> {
        First { items: self.items.into_iter().map(change).collect(), total: self.total }
    }
}
