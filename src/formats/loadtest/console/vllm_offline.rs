//! The lines that `vllm bench throughput` and `vllm bench latency` print. Each result becomes an object with the keys
//! of the harness's JSON, and with the arguments of the command or `Namespace(...)` before it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::arguments::{self, Arguments};
use super::labels::{Labels, printed_number};
use super::{Console, Found, Line, Reader};
use crate::formats::loadtest::harnesses::{vllm_latency, vllm_throughput};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::ReportedRun;

pub const CONSOLE: Console = Console {
    cues: &["Throughput: ", "Avg latency: ", "Namespace(", COMMANDS[0], COMMANDS[1], COMMANDS[2], COMMANDS[3]],
    reader: || Box::new(OfflineReader::default()),
};

const COMMANDS: [&str; 4] = ["bench throughput", "bench latency", "benchmark_throughput", "benchmark_latency"];
/// The member that only a printed result has.
pub const ARGUMENTS: &str = "arguments";
const KEPT_ARGUMENTS: &str = "model num_prompts batch_size input_len output_len random_input_len random_output_len \
    dataset_name seed tensor_parallel_size pipeline_parallel_size quantization";
const TOTALS: [(&str, &str); 2] =
    [("total num prompt tokens", "prompt_tokens"), ("total num output tokens", "output_tokens")];

/// Old releases print `tokens/s` alone, and mean the total.
static THROUGHPUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\bThroughput: (?<requests_per_second>[0-9.]+) requests/s, (?<tokens_per_second>[0-9.]+) (?:total )?tokens/s(?:, (?<output_tokens_per_second>[0-9.]+) output tokens/s)?",
    )
    .expect("a valid pattern")
});
static LATENCY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:Avg|(?<percent>[0-9]+)% percentile) latency: (?<seconds>[0-9.]+) seconds")
        .expect("a valid pattern")
});

#[derive(Default)]
struct OfflineReader {
    printed: Option<Arguments>,
    /// The flags of each command since the last result.
    commands: Vec<String>,
    /// A result has had no command before it, so a command in this file may be that of the result above it.
    may_commands_follow: bool,
    result: Option<OpenResult>,
}

struct OpenResult {
    line: i64,
    harness: &'static str,
    fields: Value,
}

impl Reader for OfflineReader {
    fn read(&mut self, line: &Line, found: &mut Found) {
        if self.result.as_mut().is_some_and(|result| result.read(line.text).is_some()) {
            return;
        }
        self.finish(found);
        if let Some((harness, mut fields)) = first_figures(line.text) {
            fields[ARGUMENTS] = self.take_arguments().into();
            self.result = Some(OpenResult { line: line.number, harness, fields });
        } else if let Some((_, list)) =
            line.text.split_once("Namespace(").filter(|(_, list)| list.contains("input_len="))
        {
            self.printed = Some(arguments::printed(list));
        } else if let Some((_, flags)) = COMMANDS.iter().find_map(|command| line.text.split_once(command)) {
            if flags.contains(" -") || flags.ends_with('\\') {
                self.commands.push(flags.into());
            }
        } else if let Some(command) = self.commands.last_mut().filter(|command| command.ends_with('\\')) {
            *command = format!("{} {}", command.trim_end_matches([' ', '\\']), line.text);
        }
    }

    fn is_awake(&self) -> bool {
        self.result.is_some() || self.commands.last().is_some_and(|command| command.ends_with('\\'))
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some(result) = self.result.take() {
            found.result(result.line, result.harness, result.fields);
        }
    }
}

impl OfflineReader {
    /// They describe the next result only.
    fn take_arguments(&mut self) -> Arguments {
        self.may_commands_follow |= self.commands.is_empty();
        let typed = match std::mem::take(&mut self.commands).as_slice() {
            [command] if !self.may_commands_follow => {
                Some(arguments::typed(&command.replace(" -tp ", " --tensor-parallel-size ")))
            }
            _ => None,
        };
        let mut arguments = self.printed.take().or(typed).unwrap_or_default();
        arguments.retain(|name, value| KEPT_ARGUMENTS.split(' ').any(|kept| kept == name) && !value.is_null());
        arguments
    }
}

/// The harness whose result begins with this line, and the line's figures.
fn first_figures(text: &str) -> Option<(&'static str, Value)> {
    if let Some(rates) = THROUGHPUT.captures(text) {
        let rate = |name: &str| Some((name.into(), printed_number(rates.name(name)?.as_str())?));
        let fields: Map<_, _> = THROUGHPUT.capture_names().flatten().filter_map(rate).collect();
        return Some((vllm_throughput::HARNESS.name, fields.into()));
    }
    let mean = LATENCY.captures(text).filter(|latency| latency.name("percent").is_none())?;
    Some((vllm_latency::HARNESS.name, serde_json::json!({ "avg_latency": printed_number(&mean["seconds"])? })))
}

impl OpenResult {
    /// `None` if the line is no part of it.
    fn read(&mut self, text: &str) -> Option<()> {
        if let Some((key, tokens)) = Labels::default().read(text, &TOTALS) {
            self.fields[key] = printed_number(tokens)?;
        } else if !text.is_empty() {
            let latency = LATENCY.captures(text)?;
            let (percent, seconds) = (latency.name("percent")?.as_str(), printed_number(&latency["seconds"])?);
            self.fields["percentiles"][percent] = seconds;
        }
        Some(())
    }
}

/// Adds the engine, and what the arguments of a printed result say.
pub fn complete(run: &mut ReportedRun, result: Json) {
    run.looked_up.insert("engine".into(), "vllm".into());
    if !result.has(ARGUMENTS) {
        return;
    }
    let arguments = result.at(ARGUMENTS);
    run.report = Report { decimals: result.has("tokens_per_second").then_some(2), ..Report::of(ReportKind::Console) };
    run.may_lack_count = true;
    run.served_model = arguments.at("model").text();
    run.seed = arguments.at("seed").count();
    run.dataset = arguments.at("dataset_name").text().filter(|_| !arguments.has("input_len"));
    for name in ["tensor_parallel_size", "pipeline_parallel_size", "quantization"] {
        run.looked_up.extend(arguments.at(name).text().map(|value| (name.into(), value.into())));
    }
    let is_random = run.dataset.as_deref().is_none_or(|dataset| dataset == "random");
    for (tag, of_random) in [("input_len", "random_input_len"), ("output_len", "random_output_len")] {
        let length = arguments.at(tag).text().or(arguments.at(of_random).text().filter(|_| is_random));
        run.looked_up.extend(length.map(|length| (tag.into(), length.into())));
    }
}
