//! The rivals of one model and workload that are drawn, and how a load point becomes a mark.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::measure::Measure;
use crate::gold::loadtest::by_target::CapacityByTarget;
use crate::gold::loadtest::latency::SweepLatency;
use crate::plan::candidate::Candidate;
use crate::plan::load_point::{self, LoadPoint, Spread, Verdict};
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::run::{Latency, Run};
use crate::plan::{decision, words};
use crate::report::newest::leaders_and_newest;
use crate::report::sources::{Sources, latest};
use crate::report::values::Labels;
use crate::report::values::chart::{COLOURS, Chart, Mark, Plot, Rule, Series, Standing, Xy};
use crate::silver::loadtest::summaries::Summary;
use crate::table::{Text, Time, view};
use crate::text::{count, some_files};

/// The other colours go to the systems that were tested last.
const LEADERS: usize = COLOURS - 2;
const MAX_LOADS: usize = 20;

view! {
    struct Competitor of SweepLatency { load_point_id: Text, on_frontier: Option<bool>, frontier_metric: Option<Text> }
}

/// What the views of all rankings share.
pub struct Judged {
    pub options: Options,
    /// The load points with a run on the frontier of cost and latency, and the latency that it uses.
    pub frontier: HashMap<Text, Option<Latency>>,
    /// By `system_id` and workload.
    pub by_target: HashMap<(Text, Option<Text>), Vec<CapacityByTarget>>,
}

impl Judged {
    pub fn read(sources: &Sources) -> Result<Self> {
        let mut frontier = HashMap::new();
        sources.inputs.scan(|run: Competitor| {
            if run.on_frontier == Some(true) {
                frontier.insert(run.load_point_id, run.frontier_metric.as_deref().and_then(Latency::parse));
            }
        })?;
        let steps = sources.inputs.rows::<CapacityByTarget>()?.into_iter();
        let by_target = steps.into_group_map_by(|step| (step.system_id.clone(), step.workload.clone()));
        Ok(Self { options: Options::of(&sources.inputs.settings)?, frontier, by_target })
    }
}

/// So that a system has one colour in every view, where its rivals leave that free.
#[derive(Default)]
pub struct Palette(HashMap<Text, usize>);

impl Palette {
    fn colours(&mut self, systems: &[&Text]) -> Vec<usize> {
        let mut colours = Vec::new();
        for system in systems {
            let known = self.0.get(*system).copied();
            colours.push(known.filter(|_| !colours.contains(&known)));
        }
        let mut free = (0..COLOURS).filter(|colour| !colours.contains(&Some(*colour)));
        let all = colours.iter().map(|colour| colour.or_else(|| free.next()).unwrap_or(0)).collect_vec();
        for (system, colour) in systems.iter().zip(&all) {
            self.0.entry((*system).clone()).or_insert(*colour);
        }
        all
    }
}

pub struct Rivals<'a> {
    pub ranking: &'a Ranking<'a>,
    pub judged: &'a Judged,
    /// The one to deploy.
    pub chosen: Option<&'a Candidate<'a>>,
    pub drawn: Vec<Rival<'a>>,
}

pub struct Rival<'a> {
    pub candidate: &'a Candidate<'a>,
    pub colour: usize,
    pub labels: Labels,
    /// From the lowest load.
    pub points: Vec<&'a LoadPoint<'a>>,
}

impl<'a> Rivals<'a> {
    pub fn new(ranking: &'a Ranking<'a>, judged: &'a Judged, palette: &mut Palette, sources: &Sources) -> Self {
        let candidates = leaders_and_newest(&ranking.candidates, LEADERS, COLOURS, |rival| latest(&rival.sweep.runs));
        let colours = palette.colours(&candidates.iter().map(|rival| &rival.sweep.system().system_id).collect_vec());
        let rival = |(candidate, colour): (&'a Candidate<'a>, usize)| Rival {
            candidate,
            colour,
            labels: sources.labels_of_runs(&candidate.sweep.runs),
            points: drawn_points(candidate),
        };
        let drawn = candidates.into_iter().zip(colours).map(rival).collect();
        Self { ranking, judged, chosen: decision::choose(ranking, &judged.options), drawn }
    }

    /// What they all run on, if that is the same.
    pub fn shared_hardware(&self) -> Option<String> {
        self.drawn.iter().map(Rival::hardware).all_equal_value().ok()
    }

    /// The rate of requests, unless a system's files give only that of tokens.
    pub fn throughput(&self) -> Measure {
        let lacks = |figure: fn(&Run) -> Option<f64>| self.drawn.iter().any(|rival| rival.candidate.lacks(figure));
        let prefers_output = lacks(Run::requests_per_s) || self.ranking.is_offline();
        if prefers_output && !lacks(Run::output_tok_s) { Measure::Output } else { Measure::Requests }
    }

    /// The target for this latency, if one applies.
    pub fn target(&self, latency: Latency) -> Option<Rule> {
        let mut targets = self.judged.options.targets.latencies().filter(|_| !self.ranking.is_offline());
        let (_, limit) = targets.find(|(targeted, _)| *targeted == latency)?;
        Some(Rule { at: limit, text: format!("target {}", words::time(limit)) })
    }

    /// A system's series, with no line or mark yet.
    pub fn series(&self, rival: &Rival) -> Series {
        let name = if self.drawn.len() > 1 && self.shared_hardware().is_some() {
            rival.candidate.sweep.name()
        } else {
            rival.label()
        };
        Series { name, colour: Some(rival.colour), labels: Some(rival.labels.clone()), ..Series::default() }
    }

    /// Each load point as a mark, with the range of its repeats.
    pub fn plot(&self, x: Measure, y: Measure) -> Xy {
        let mut all = Vec::new();
        for rival in &self.drawn {
            let sweep = &rival.candidate.sweep;
            let placed =
                rival.points.iter().filter_map(|&point| Some((point, x.at(sweep, point)?, y.at(sweep, point)?)));
            let placed = placed.collect_vec();
            let joined = placed.iter().filter(|(point, ..)| rival.is_on_its_line(point)).collect_vec();
            let lines = joined.chunk_by(|a, b| are_one_sweep(&a.0.first().summary, &b.0.first().summary));
            let mark = |&(point, at_x, at_y): &(&LoadPoint, Spread, Spread)| Mark {
                at: (at_x.mean, at_y.mean),
                x_range: Some((at_x.low, at_x.high)),
                y_range: Some((at_y.low, at_y.high)),
                standing: rival.standing(point),
                tip: self.tip(rival, point, &[y, x]),
                link: Some(panel_of(point)),
            };
            if !placed.is_empty() {
                let lines = lines.map(|line| line.iter().map(|(_, x, y)| (x.mean, y.mean)).collect()).collect();
                all.push(Series { lines, marks: placed.iter().map(mark).collect(), ..self.series(rival) });
            }
        }
        Xy::new(x.axis(), y.axis(), all)
    }

    pub fn tip(&self, rival: &Rival, point: &LoadPoint, measures: &[Measure]) -> Vec<String> {
        let sweep = &rival.candidate.sweep;
        let mut tip = vec![format!("{} at {}", rival.label(), point.load_in_words())];
        tip.extend(measures.iter().filter_map(|measure| Some(measure.in_words(measure.at(sweep, point)?))));
        tip.extend(point.reason().map(|reason| format!("Does not count: {reason}")));
        if measures.contains(&Measure::Cost) && self.is_on_frontier(point) {
            tip.push("On the frontier: no run is both cheaper and quicker".into());
        }
        let files = some_files(point.repeats.iter().map(|run| &run.summary.source_file).unique().collect_vec());
        tip.push(if point.repeats.len() > 1 {
            format!("{} in {files}", count(point.repeats.len() as u64, "run"))
        } else {
            files
        });
        tip
    }

    pub fn is_on_frontier(&self, point: &LoadPoint) -> bool {
        self.judged.frontier.contains_key(&load_point::id_of(point.first()))
    }

    pub fn chart(&self, title: impl Into<String>, note: impl Into<String>, plot: Plot) -> Chart {
        let hardware = self.shared_hardware().filter(|hardware| !hardware.is_empty());
        Chart {
            subject: [self.ranking.title()].into_iter().chain(hardware).join(" · "),
            ..Chart::new(title, note, plot)
        }
    }
}

impl Rival<'_> {
    /// "2 × H100, vllm", less what its name says already.
    pub fn hardware(&self) -> String {
        let system = self.candidate.sweep.system();
        let name = system.system.to_lowercase();
        let unsaid =
            |word: &Option<Text>| word.as_deref().filter(|word| !name.contains(&word.to_lowercase())).map(words::name);
        let gpus = match (system.gpu_count, unsaid(&system.gpu_model)) {
            (Some(gpus), Some(model)) => Some(format!("{gpus} × {model}")),
            (Some(gpus), None) => Some(count(gpus as u64, "GPU")),
            (None, model) => model,
        };
        gpus.into_iter().chain(unsaid(&system.engine)).join(", ")
    }

    /// "tp2 (2 × H100, vllm)".
    pub fn label(&self) -> String {
        let (name, hardware) = (self.candidate.sweep.name(), self.hardware());
        if hardware.is_empty() { name } else { format!("{name} ({hardware})") }
    }

    fn standing(&self, point: &LoadPoint) -> Standing {
        match point.verdict {
            Verdict::Qualifies if is_best(self.candidate, point) => Standing::Best,
            Verdict::Qualifies => Standing::Counts,
            Verdict::Misses { .. } => Standing::Misses,
            Verdict::Unsound { .. } => Standing::Unsound,
            Verdict::TooShort | Verdict::Lacks(_) | Verdict::LacksRate => Standing::Unjudged,
        }
    }

    fn is_on_its_line(&self, point: &LoadPoint) -> bool {
        let is_comparable = !point.is_short || self.candidate.sweep.is_provisional();
        point.load.is_some() && is_comparable && !matches!(point.verdict, Verdict::Unsound { .. })
    }
}

/// Whether only the rate, or only the concurrency, differs between two loads.
fn are_one_sweep(a: &Summary, b: &Summary) -> bool {
    a.max_concurrency == b.max_concurrency || (a.request_rate == b.request_rate && a.max_concurrency.is_some())
}

/// The best, and as many of the newest as there is room for.
fn drawn_points<'a>(candidate: &'a Candidate<'a>) -> Vec<&'a LoadPoint<'a>> {
    let newness =
        |point: &&LoadPoint| if is_best(candidate, point) { Some(Time::MAX_UTC) } else { latest(&point.repeats) };
    leaders_and_newest(&candidate.sweep.points, 0, MAX_LOADS, newness)
}

pub fn is_best(candidate: &Candidate, point: &LoadPoint) -> bool {
    candidate.sweep.best().is_some_and(|best| std::ptr::eq(best.first(), point.first()))
}

/// The id of what a click on a load point opens.
pub fn panel_id(load_point_id: &str) -> String {
    format!("load-{load_point_id}")
}

pub fn panel_of(point: &LoadPoint) -> String {
    panel_id(&load_point::id_of(point.first()))
}
