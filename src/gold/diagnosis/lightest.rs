//! The run of each sweep that shows its system nearest to rest.

use std::collections::HashMap;

use itertools::Itertools;

use super::latency::as_the_client_saw;
use crate::plan::run::Run;
use crate::silver::loadtest::summaries::Summary;
use crate::table::Text;

/// A load is heavier than another from this multiple of its requests in flight.
const HEAVIER: f64 = 1.25;

/// A system, a commit and a workload.
type Sweep<'a> = (&'a Text, &'a Option<Text>, &'a Option<Text>);

pub struct LightestRuns<'a>(HashMap<Sweep<'a>, (f64, &'a Summary)>);

impl<'a> LightestRuns<'a> {
    pub fn of(runs: &'a [Run]) -> Self {
        let sound = runs.iter().filter(|run| run.soundness.is_sound && run.summary.workload.is_some());
        let measured = sound.filter_map(|run| Some((sweep_of(&run.summary), (in_flight(&run.summary)?, &run.summary))));
        Self(measured.into_grouping_map().min_by(|_, a, b| a.0.total_cmp(&b.0)))
    }

    /// `None` for a run at that load, or one that is hardly heavier.
    pub fn below(&self, run: &'a Summary) -> Option<&'a Summary> {
        let &(fewest, lightest) = self.0.get(&sweep_of(run))?;
        if lightest.load() != run.load() && in_flight(run)? >= fewest * HEAVIER { Some(lightest) } else { None }
    }
}

fn sweep_of(run: &Summary) -> Sweep<'_> {
    (&run.system_id, &run.commit, &run.workload)
}

/// The mean number of requests under way, by Little's law.
fn in_flight(run: &Summary) -> Option<f64> {
    Some(run.requests_per_s? * as_the_client_saw(run).1?)
}
