//! The table that llama-bench prints by default. Each row becomes an object with the names of its JSON.
//!
//! The GPUs are in the lines before the table, and the build is in a line after it.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value};

use super::NAME;
use crate::formats::loadtest::console::labels::printed_number;
use crate::formats::loadtest::console::{Console, Found, Line, MAX_GAP_LINES, Reader};

pub const CONSOLE: Console = Console {
    cues: &["t/s |", "t/s|", ", compute capability", ", VMM: ", "| uma: "],
    reader: || Box::new(TableReader::default()),
};

/// The headings that are not the JSON's names.
const HEADINGS: [(&str, &str); 16] = [
    ("model", "model_type"),
    ("backend", "backends"),
    ("ngl", "n_gpu_layers"),
    ("threads", "n_threads"),
    ("fa", "flash_attn"),
    ("sm", "split_mode"),
    ("ts", "tensor_split"),
    ("dev", "devices"),
    ("mmap", "use_mmap"),
    ("dio", "use_direct_io"),
    ("nkvo", "no_kv_offload"),
    ("nopo", "no_op_offload"),
    ("noh", "no_host"),
    ("embd", "embeddings"),
    ("ot", "tensor_buft_overrides"),
    ("ncmoe", "n_cpu_moe"),
];

/// `pp512`, `tg 128`, `pp512+tg128` or `tg128 @ d4096`.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:pp ?(?<n_prompt>[0-9]+))?\+?(?:tg ?(?<n_gen>[0-9]+))?(?: ?@ ?d(?<n_depth>[0-9]+))?$")
        .expect("a valid pattern")
});
static BUILD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bbuild: ([0-9a-f]{7,40}) \([0-9]+\)`*$").expect("a valid pattern"));
/// As the backends of CUDA, ROCm and Vulkan list them.
static DEVICE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:Device|ggml_vulkan:) ([0-9]+)(?::| =) (.+?)(?:, compute capability|, gfx|(?: \([^()]*\))? \| uma:)")
        .expect("a valid pattern")
});

#[derive(Default)]
struct TableReader {
    devices: Vec<String>,
    table: Option<OpenTable>,
    /// The different speeds that this file has given so far for each test of each configuration.
    speeds: HashMap<String, Vec<Value>>,
}

struct OpenTable {
    /// Those before `test` and `t/s`.
    headings: Vec<String>,
    /// The last line that was a part of it.
    last_line: i64,
    rows: Vec<(i64, Map<String, Value>)>,
}

impl Reader for TableReader {
    fn read(&mut self, line: &Line, found: &mut Found) {
        if let Some(headings) = headings_in(line.text) {
            self.end(None, found);
            self.table = Some(OpenTable { headings, last_line: line.number, rows: Vec::new() });
        } else if let Some(device) = DEVICE.captures(line.text) {
            // Some backends list them between the header and the first row.
            self.end(None, found);
            if &device[1] == "0" {
                self.devices.clear();
            }
            self.devices.push(device[2].into());
        } else if let Some(table) = &mut self.table {
            if let Some(build) = BUILD.captures(line.text) {
                self.end(Some(&build[1]), found);
            } else if line.number - table.last_line > MAX_GAP_LINES {
                self.end(None, found);
                self.table = None;
            } else {
                table.read(line, found);
            }
        }
    }

    fn is_awake(&self) -> bool {
        self.table.is_some()
    }

    fn finish(&mut self, found: &mut Found) {
        self.end(None, found);
    }
}

impl TableReader {
    /// Ends the table, if it has rows.
    fn end(&mut self, commit: Option<&str>, found: &mut Found) {
        let Some(table) = self.table.take_if(|table| !table.rows.is_empty()) else { return };
        let devices = std::mem::take(&mut self.devices).join(", ");
        for (line, mut fields) in table.rows {
            fields.insert("build_commit".into(), commit.into());
            fields.insert("gpu_info".into(), devices.as_str().into());
            self.keep_apart(&mut fields);
            found.result(line, NAME, fields.into());
        }
    }

    /// A page that has one row twice is most often of two machines, which only its prose names.
    fn keep_apart(&mut self, fields: &mut Map<String, Value>) {
        let all_but_speed =
            fields.iter().filter(|(key, _)| *key != "avg_ts").map(|(key, value)| format!("{key}={value}"));
        let speeds = self.speeds.entry(all_but_speed.into_iter().join(" ")).or_default();
        let place = speeds.iter().position(|speed| *speed == fields["avg_ts"]).unwrap_or_else(|| {
            speeds.push(fields["avg_ts"].clone());
            speeds.len() - 1
        });
        if place > 0 {
            fields.insert("listing".into(), (place + 1).into());
        }
    }
}

/// Without what stands before the first bar, and without emphasis.
fn cells(text: &str) -> Vec<&str> {
    let inner = text.split_once('|').map_or("", |(_, rest)| rest).trim_end_matches('|');
    inner.split('|').map(|cell| cell.trim_matches([' ', '*', '`'])).collect()
}

fn headings_in(text: &str) -> Option<Vec<String>> {
    let cells = cells(text).into_iter().map(str::to_lowercase).collect_vec();
    let [settings @ .., test, speed] = cells.as_slice() else { return None };
    if test != "test" || speed != "t/s" || !settings.iter().any(|heading| heading == "model") {
        return None;
    }
    let in_json = |heading: &String| {
        HEADINGS.iter().find(|(short, _)| short == heading).map_or(heading.clone(), |(_, name)| name.to_string())
    };
    Some(settings.iter().map(in_json).collect())
}

impl OpenTable {
    fn read(&mut self, line: &Line, found: &mut Found) {
        let cells = cells(line.text);
        let has_test = cells.iter().any(|cell| !cell.is_empty() && TEST.is_match(cell));
        let is_as_wide = cells.len() == self.headings.len() + 2;
        // After a gap, a row of another width is of another table.
        let is_next = line.number == self.last_line + 1;
        if !(is_as_wide && line.text.contains('±') || has_test && (is_as_wide || is_next)) {
            return;
        }
        self.last_line = line.number;
        match self.fields(&cells, line.text.ends_with('|')) {
            Ok(fields) => self.rows.push((line.number, fields)),
            Err(cause) => found.problem(line.number, format!("this row of llama-bench gives no run: {cause}")),
        }
    }

    fn fields(&self, cells: &[&str], is_closed: bool) -> Result<Map<String, Value>> {
        let (found, wanted) = (cells.len(), self.headings.len() + 2);
        ensure!(found == wanted, "it has {found} cells, and its header {wanted}");
        let (test, speed) = (cells[wanted - 2], cells[wanted - 1]);
        ensure!(is_closed || speed.contains('±'), "it is cut off");
        let counts = TEST.captures(test).with_context(|| format!("`{test}` is no test such as pp512 or tg128"))?;
        let mean = speed.split([' ', '±', '*']).next().and_then(printed_number);
        let mut fields: Map<_, _> = self.headings.iter().cloned().zip(cells.iter().map(|&cell| cell.into())).collect();
        fields.insert("avg_ts".into(), mean.with_context(|| format!("`{speed}` is no speed"))?);
        for name in ["n_prompt", "n_gen", "n_depth"] {
            fields.insert(name.into(), counts.name(name).map_or("0", |count| count.as_str()).into());
        }
        Ok(fields)
    }
}
