//! What sets two runs apart, and which part of the latency differs.

use itertools::Itertools;

use super::Explained;
use super::parts::{Part, time};
use crate::document::TableColumn;
use crate::plan::words::{self, whole_percent};
use crate::silver::identity::keys;
use crate::stats::{ratio, relative_gap};
use crate::table::Text;
use crate::text::number;

/// Two means that are nearer than this are alike, as far as two single runs can show.
const ALIKE: f64 = 0.05;

pub struct Contrast<'a> {
    pub run: &'a Explained<'a>,
    pub other: &'a Explained<'a>,
}

/// Something that the two runs were set up with.
#[derive(serde::Serialize)]
pub struct Difference {
    pub what: String,
    pub run: Option<String>,
    pub against: Option<String>,
}

impl Contrast<'_> {
    /// How much longer each part took in the run than in the other.
    pub fn growth_s(&self) -> Vec<(Part, f64)> {
        let (run, other) = (&self.run.diagnosis, &self.other.diagnosis);
        let growth = |part: Part| Some((part, part.seconds(run)? - part.seconds(other)?));
        Part::known_in(&[run, other]).into_iter().filter_map(growth).collect()
    }

    pub fn headline(&self) -> String {
        let Some((own_s, other_s)) = self.run.diagnosis.e2e_s_mean.zip(self.other.diagnosis.e2e_s_mean) else {
            return "The two runs' latencies cannot be compared: one of them gives no mean time for a request.".into();
        };
        let both = format!("A request took {} in this run, and {} in the other", time(own_s), time(other_s));
        let least_s = own_s.max(other_s) * ALIKE;
        let moved = |sign: f64, verb: &str| {
            let parts = self.growth_s().into_iter().map(|(part, growth_s)| (part, growth_s * sign));
            let parts = parts.filter(|&(_, moved_s)| moved_s >= least_s).sorted_by(|a, b| b.1.total_cmp(&a.1));
            let parts = parts.map(|(part, moved_s)| format!("{} by {}", part.name(), time(moved_s))).collect_vec();
            if parts.is_empty() { String::new() } else { format!(" What {verb}: {}.", words::listed(&parts)) }
        };
        let alike = if relative_gap(own_s, other_s) < ALIKE { ": about the same" } else { "" };
        format!("{both}{alike}.{}{}", moved(1.0, "grew"), moved(-1.0, "shrank"))
    }

    pub fn differences(&self) -> Vec<Difference> {
        let (own, other) = (setup(self.run), setup(self.other));
        let value = |setup: &[(String, String)], what: &str| {
            setup.iter().find(|(key, _)| key == what).map(|(_, value)| value.clone())
        };
        let all = own.iter().chain(&other).map(|(what, _)| what).unique();
        let all =
            all.map(|what| Difference { what: what.clone(), run: value(&own, what), against: value(&other, what) });
        all.filter(|difference| difference.run != difference.against).collect()
    }

    pub fn table(&self) -> Vec<TableColumn> {
        let mut rows = Vec::new();
        let mut add = |name: &str, figure: &dyn Fn(&Explained) -> Option<f64>, shown: fn(f64) -> String| {
            let (own, other) = (figure(self.run), figure(self.other));
            let change = own.zip(other).and_then(|(own, other)| ratio(own - other, other)).map(words::change);
            if own.or(other).is_some() {
                rows.push([Some(name.to_owned()), own.map(shown), other.map(shown), change]);
            }
        };
        add("a request, mean", &|run| run.diagnosis.e2e_s_mean, time);
        for part in Part::known_in(&[&self.run.diagnosis, &self.other.diagnosis]) {
            add(part.name(), &|run| part.seconds(&run.diagnosis), time);
        }
        add("first token, p99", &|run| run.run.ttft_ms_p99, |ms| time(ms / 1e3));
        add("each token, median", &|run| run.run.tpot_ms_p50, words::time);
        add("requests/s", &|run| run.run.requests_per_s, words::rate);
        add("output tokens/s", &|run| run.run.output_tok_s, words::tokens);
        add("most running", &|run| Some(run.diagnosis.running_max? as f64), number);
        add("most waiting", &|run| Some(run.diagnosis.waiting_max? as f64), number);
        add("fullest KV cache", &|run| run.diagnosis.kv_cache_usage_max, whole_percent);
        add("preemptions", &|run| Some(run.diagnosis.preemptions? as f64), number);
        add("prefix cache hits", &|run| run.diagnosis.prefix_cache_hit_rate.filter(|&rate| rate > 0.0), whole_percent);
        add("GPU power", &|run| run.diagnosis.gpu_power_w_mean, |watts| format!("{} W", number(watts.round())));
        add("energy of a token", &|run| run.diagnosis.joules_per_output_token, |joules| {
            format!("{} J", words::rate(joules))
        });
        let column = |at: usize| rows.iter().map(move |row| row[at].clone());
        vec![
            TableColumn::names("", column(0)),
            TableColumn::figures("this", column(1)),
            TableColumn::figures("other", column(2)),
            TableColumn::figures("change", column(3)),
        ]
    }
}

fn setup(explained: &Explained) -> Vec<(String, String)> {
    let run = explained.run;
    let text = |text: &Option<Text>| text.as_deref().map(String::from);
    let own = [
        ("load", run.load()),
        ("workload", text(&run.workload)),
        ("model", text(&run.model)),
        ("system", Some(run.system.to_string())),
        ("commit", text(&run.commit)),
        ("engine", text(&run.engine)),
        ("GPU", text(&run.gpu_model)),
        ("GPUs", run.gpu_count.map(|count| count.to_string())),
    ];
    let own = own.into_iter().filter_map(|(what, value)| Some((what.to_owned(), value?)));
    let settings = explained
        .settings
        .iter()
        .filter(|(key, _)| keys::is_of_the_system(key) && !keys::OF_A_NAME.contains(&key.as_str()));
    own.chain(settings.map(|(key, value)| (keys::canonical(key, value).to_owned(), value.clone()))).collect()
}
