use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::plan::load_point::LoadPoint;
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::repeats::{Disagreement, MAX_RATIO, SteadyFigure};
use crate::plan::run::Run;
use crate::plan::words;
use crate::step::Inputs;
use crate::text::{count, number};

const THRESHOLD: Threshold = Threshold {
    name: MAX_RATIO.name,
    default: MAX_RATIO.default,
    doc: "The most that one repeat's figure may be of another's. Runs with the same prompts get 60% of the excess over 1.",
};

pub const RULE: Rule = Rule {
    name: MAX_RATIO.rule,
    version: 1,
    doc: "Sound runs of one system, commit, workload and load that differ far beyond noise in median TPOT, or in both \
          requests and tokens a second. They are probably of several configurations, and their mean is of none. Tails, \
          TTFT and short bursts vary too much to tell.",
    thresholds: &[&THRESHOLD],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let options = Options::of(&inputs.settings)?;
    let runs = Run::all(inputs)?;
    for ranking in Ranking::all(&runs, &options) {
        for sweep in ranking.candidates.iter().flat_map(|candidate| candidate.sweeps()) {
            let found = sweep.disagreements(&options).collect_vec();
            if let Some((point, widest)) = found.iter().max_by(|a, b| a.1.ratio.total_cmp(&b.1.ratio)) {
                findings.add(finding(point, widest, found.len()));
            }
        }
    }
    Ok(())
}

fn finding(point: &LoadPoint, widest: &Disagreement, n_loads: usize) -> Finding {
    let (lowest, highest) = (&widest.lowest.summary, &widest.highest.summary);
    let (name, amount): (&str, fn(f64) -> String) = match widest.figure {
        SteadyFigure::MedianTpot => ("median TPOT", words::time),
        SteadyFigure::Throughput => ("throughput", |rate| format!("{} requests/s", words::rate(rate))),
    };
    let cite = |run: &Run| {
        let value = widest.figure.of(run).unwrap_or_default();
        let line = match run.summary.source_line {
            Some(line) if lowest.source_file == highest.source_file => format!(", line {line}"),
            _ => String::new(),
        };
        format!("{} in {}{line}", amount(value), run.summary.source_file)
    };
    let elsewhere = match n_loads - 1 {
        0 => String::new(),
        others => format!("; the repeats also disagree at {}", count(others as u64, "other load")),
    };
    let suggestion = if lowest.source_file == highest.source_file {
        "If the configuration changed between them, save each one's runs to a file of its own, and name it with \
         `benchlake tag FILE system=NAME`."
    } else {
        "If they are different configurations, name each with `benchlake tag GLOB system=NAME`, or tag them from a \
         table of runs with `benchlake tag --from runs.csv --match COLUMN`. If one is a bad run, `benchlake forget` it."
    };
    Finding {
        severity: Severity::Warning,
        source_file: Some(highest.source_file.clone()),
        source_line: highest.source_line,
        message: format!(
            "{} at {}: its {} repeats differ by a factor of {:.1} in {name}, so they may not be of one system.",
            highest.system,
            point.load_in_words(),
            number(point.repeats.len() as f64),
            widest.ratio
        ),
        evidence: format!("{}, against {}{elsewhere}", cite(widest.highest), cite(widest.lowest)),
        suggestion: suggestion.into(),
    }
}
