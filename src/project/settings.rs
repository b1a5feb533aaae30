//! `benchlake.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::mappings::{FormatSettings, Mappings};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `s3://bucket/prefix` or a folder, if the landing and the tables are not under `data/`.
    pub lake: Option<String>,
    pub sources: BTreeMap<String, SourceSettings>,
    pub redact: Redact,
    pub report: ReportSettings,
    formats: BTreeMap<String, FormatSettings>,
    coldstart: Coldstart,
    pulse: Pulse,
    model_aliases: BTreeMap<String, String>,
    time_zones: BTreeMap<String, Tz>,
    systems: SystemRules,
    slo: BTreeMap<String, f64>,
    plan: PlanSettings,
    findings: BTreeMap<String, BTreeMap<String, f64>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// Relative to the project folder. With one, `run` and `land` take this source when they are given none.
    pub path: Option<PathBuf>,
    pub keep_versions: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Redact {
    pub patterns: Vec<String>,
    pub blank_text: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportSettings {
    title: String,
}

impl ReportSettings {
    pub fn title(&self) -> &str {
        if self.title.trim().is_empty() { "Benchmark report" } else { self.title.trim() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Coldstart {
    /// A cold request that waited less than this found a worker that did not have to boot.
    pub hit_threshold_ms: u32,
}

impl Default for Coldstart {
    fn default() -> Self {
        Self { hit_threshold_ms: 5000 }
    }
}

/// What Pulse's CSV files do not say about the system that they measured.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pulse {
    pub engine: Option<String>,
    pub weights_mode: Option<String>,
    /// Text in a GPU label, and the weights mode that it stands for.
    pub weights_mode_by_label: BTreeMap<String, String>,
}

/// `[systems]`: what tells one system from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SystemRules {
    /// If set, only these tags do, beside the model and the tag `system`.
    pub keys: Option<Vec<String>>,
    pub from_paths: bool,
}

impl Default for SystemRules {
    fn default() -> Self {
        Self { keys: None, from_paths: true }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlanSettings {
    pub demand_requests_per_s: Option<f64>,
}

/// The settings that can change a figure. Steps see no others, and only these are digested.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    #[serde(skip_serializing_if = "Mappings::is_empty")]
    pub formats: Mappings,
    pub coldstart: Coldstart,
    pub pulse: Pulse,
    /// By name in lower case.
    model_aliases: BTreeMap<String, String>,
    /// By glob of landed paths.
    time_zones: BTreeMap<String, Tz>,
    #[serde(skip)]
    zone_globs: globset::GlobSet,
    pub systems: SystemRules,
    /// The highest acceptable value of each metric.
    pub slo: BTreeMap<String, f64>,
    pub plan: PlanSettings,
    /// Thresholds by rule.
    pub findings: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Settings {
    pub fn analysis(&self) -> Result<Analysis> {
        for (name, value) in self.slo.iter().chain(self.findings.values().flatten()) {
            ensure!(value.is_finite() && *value >= 0.0, "{name} is {value}, and must be a number from 0 up");
        }
        if let Some(demand) = self.plan.demand_requests_per_s {
            ensure!(demand.is_finite() && demand > 0.0, "demand_requests_per_s is {demand}, and must be above 0");
        }
        let mut zone_globs = globset::GlobSet::builder();
        for glob in self.time_zones.keys() {
            zone_globs.add(globset::Glob::new(glob).context("[time_zones]")?);
        }
        Ok(Analysis {
            formats: Mappings::new(&self.formats)?,
            coldstart: self.coldstart.clone(),
            pulse: self.pulse.clone(),
            model_aliases: self.model_aliases.iter().map(|(name, to)| (name.to_lowercase(), to.clone())).collect(),
            time_zones: self.time_zones.clone(),
            zone_globs: zone_globs.build()?,
            systems: self.systems.clone(),
            slo: self.slo.clone(),
            plan: self.plan.clone(),
            findings: self.findings.clone(),
        })
    }
}

impl Analysis {
    /// A model's name after `[model_aliases]`.
    pub fn model_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.model_alias(name).unwrap_or(name)
    }

    pub fn model_alias(&self, name: &str) -> Option<&str> {
        self.model_aliases.get(&name.to_lowercase()).map(String::as_str)
    }

    /// The zone of a file's zone-less times: that of the longest glob that matches its landed path.
    pub fn time_zone(&self, landed_path: &str) -> Option<Tz> {
        let matches = self.zone_globs.matches(landed_path);
        let zones = matches.into_iter().filter_map(|index| self.time_zones.iter().nth(index));
        let (_, zone) = zones.max_by_key(|(glob, _)| glob.len())?;
        Some(*zone)
    }
}
