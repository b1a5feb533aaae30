//! What the lines before a serving result say of its run. They describe the next result only.

use serde_json::Value;

use super::Line;
use super::arguments::{self, Arguments};
use super::labels::Labels;
use crate::formats::loadtest::lookup::{Json, number};
use crate::formats::logs::stamp::Micros;

/// How the harnesses print their arguments.
const ARGUMENT_OPENERS: [&str; 2] = ["Namespace(", "TrafficArgs("];
const COMMANDS: [&str; 3] = ["bench serve", "bench_serving", "benchmark_serving"];
/// What vLLM announces just before it sends the requests.
const ANNOUNCED: [(&str, &str); 3] = [
    ("traffic request rate", "request_rate"),
    ("burstiness factor", "burstiness"),
    ("maximum request concurrency", "max_concurrency"),
];
/// The result rounds the rate to two decimals.
const RATE_ROUNDING: f64 = 0.005_001;

#[derive(Default)]
pub struct Preamble {
    printed: Option<Arguments>,
    announced: Arguments,
    /// The shell commands that would start the harness.
    commands: Vec<String>,
    /// The last of them goes on in the next line.
    is_command_open: bool,
    /// When the first line that the harness printed was received.
    pub began_at: Option<Micros>,
}

impl Preamble {
    pub fn is_awake(&self) -> bool {
        self.is_command_open
    }

    pub fn has_command(&self) -> bool {
        !self.commands.is_empty()
    }

    pub fn read(&mut self, line: &Line) {
        if let Some(printed) = printed_arguments(line.text) {
            *self = Self { printed: Some(printed), began_at: line.received_at, ..Self::default() };
        } else if let Some((_, model)) = line.text.split_once(", first model id: ") {
            self.announced.insert("model".into(), model.into());
        } else if let Some((key, value)) = Labels::default().read(line.text, &ANNOUNCED) {
            // The run that announced it before gave no result.
            if self.announced.contains_key(key) {
                *self = Self::default();
            }
            let value = value.split(' ').next().filter(|&value| value != "None");
            self.announced.insert(key.into(), value.into());
            self.began_at = self.began_at.or(line.received_at);
        } else {
            self.read_command(line.text);
        }
    }

    fn read_command(&mut self, text: &str) {
        let flags = COMMANDS.iter().find_map(|command| Some(text.split_once(command)?.1));
        let part = match flags {
            Some(flags) if flags.contains(" --") || flags.ends_with('\\') => {
                self.commands.push(String::new());
                flags
            }
            // What comes before the flags is a prompt or a comment's mark.
            _ if self.is_command_open => text.find("--").map_or(text, |at| &text[at..]),
            _ => return,
        };
        self.is_command_open = part.ends_with('\\');
        if let Some(command) = self.commands.last_mut() {
            command.push(' ');
            command.push_str(part.trim_end_matches('\\').trim());
        }
    }

    /// The arguments of the run whose result has these figures. A witness that the result contradicts is of another
    /// run, and says nothing.
    pub fn arguments_of(self, result: Json, may_use_command: bool) -> Arguments {
        let typed = match self.commands.as_slice() {
            [command] if may_use_command => Some(command_arguments(command)),
            _ => None,
        };
        let announced = if contradicts(&self.announced, result) { Arguments::new() } else { self.announced };
        let is_of_this_run = |arguments: &Arguments| {
            !contradicts(arguments, result) && !has_other_load(arguments, Json(&announced.clone().into()))
        };
        let mut arguments = self.printed.or(typed).filter(is_of_this_run).unwrap_or_default();
        arguments.extend(announced);
        arguments
    }
}

/// A server prints its arguments in the same way, but sends no prompts.
pub fn printed_arguments(text: &str) -> Option<Arguments> {
    let (_, list) = ARGUMENT_OPENERS.iter().find_map(|opener| text.split_once(opener))?;
    if list.contains("num_prompts=") && list.contains("request_rate=") { Some(arguments::printed(list)) } else { None }
}

/// A command that is written out in full leaves the load at its defaults, unless it sets it.
fn command_arguments(command: &str) -> Arguments {
    let mut arguments = arguments::typed(command);
    let is_in_full = !command.contains(['$', '{', '<', '…']) && !command.contains("...");
    if is_in_full {
        arguments.entry("request_rate").or_insert("inf".into());
        arguments.entry("max_concurrency").or_insert(Value::Null);
    } else if !arguments.contains_key("max_concurrency") {
        // Half of a load would pass for all of it.
        arguments.remove("request_rate");
    }
    arguments
}

fn contradicts(arguments: &Arguments, result: Json) -> bool {
    let ended = result.at("completed").number().unwrap_or(0.0) + result.at("failed").number().unwrap_or(0.0);
    // This dataset takes its size from other arguments.
    let is_sized_otherwise = arguments.get("dataset_name").is_some_and(|name| name == "generated-shared-prefix");
    let asked = arguments.get("num_prompts").and_then(number).filter(|_| !is_sized_otherwise);
    asked.is_some_and(|asked| ended > asked) || has_other_load(arguments, result)
}

fn has_other_load(arguments: &Arguments, other: Json) -> bool {
    let differs = |key: &str| {
        let Some(ours) = arguments.get(key).filter(|_| other.has(key)) else { return false };
        // No number stands for no limit.
        match (number(ours), other.at(key).number()) {
            (Some(ours), Some(theirs)) => (ours - theirs).abs() > RATE_ROUNDING,
            (ours, theirs) => ours.is_some() != theirs.is_some(),
        }
    };
    differs("request_rate") || differs("max_concurrency")
}
