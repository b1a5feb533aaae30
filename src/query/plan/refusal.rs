//! Why a query is not run.

use std::fmt::Display;

use anyhow::{Result, anyhow, bail};

use super::names::{self, WINDOW_FUNCTIONS};
use crate::text::did_you_mean;

pub fn unsupported(what: impl Display) -> anyhow::Error {
    anyhow!("{what} is not supported here")
}

pub fn refuse_unknown_function(name: &str) -> Result<()> {
    if names::all().any(|known| known == name) {
        return Ok(());
    }
    // Only a slip is corrected: `mean` is not what someone wants who writes `geomean`.
    let slips = names::all().filter(|known| strsim::damerau_levenshtein(known, name) == 1);
    bail!("unknown function {name}{}", did_you_mean(name, slips).unwrap_or_default())
}

/// For a function that is known.
pub fn wrong_arguments(name: &str) -> anyhow::Error {
    if WINDOW_FUNCTIONS.contains(&name) {
        anyhow!("{name} needs OVER (ORDER BY …), and the right number of arguments")
    } else {
        anyhow!("{name} cannot take these arguments")
    }
}
