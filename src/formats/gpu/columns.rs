//! What the names in a telemetry file's header mean.

use itertools::Itertools;

use super::sample::MIB_PER_GB;

/// The best first, for a file that has several.
const TIME_NAMES: &[&str] = &[
    "timestamp utc",
    "time utc",
    "ts utc",
    "utc",
    "unix time",
    "unix ts",
    "unix",
    "epoch s",
    "epoch ms",
    "timestamp ms",
    "timestamp ns",
    "timestamp s",
    "ts ms",
    "timestamp",
    "ts",
    "datetime",
    "date time",
    "wall time",
    "time",
];
/// The best first.
const GPU_NAMES: &[&str] =
    &["index", "gpu index", "gpu idx", "gpu id", "gpu", "device", "uuid", "gpu uuid", "pci bus id", "gpu bus id"];
const MEMORY_UNITS: &[Unit] = &[
    Unit { symbol: "MiB", scale: 1.0 },
    // What people call MB is nvidia-smi's figure, which is in MiB.
    Unit { symbol: "MB", scale: 1.0 },
    Unit { symbol: "GiB", scale: 1024.0 },
    Unit { symbol: "GB", scale: MIB_PER_GB },
    Unit { symbol: "bytes", scale: 1.0 / (1 << 20) as f64 },
];
const PERCENT: Unit = Unit { symbol: "%", scale: 0.01 };
const WATTS: Unit = Unit { symbol: "W", scale: 1.0 };
const MILLIWATTS: Unit = Unit { symbol: "mW", scale: 1e-3 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Utilization,
    MemoryUsed,
    MemoryTotal,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// It may follow the number in a cell.
    pub symbol: &'static str,
    /// From it to the table's unit.
    pub scale: f64,
}

#[derive(Debug, PartialEq)]
pub struct Measure {
    pub at: usize,
    /// The index in the column's name, as in `gpu2_power_w`. Without one, a row is of one GPU.
    pub gpu: Option<u32>,
    pub quantity: Quantity,
    pub unit: Unit,
}

pub struct Columns {
    pub time: usize,
    /// The time's name says so.
    pub is_utc: bool,
    pub gpu: Option<usize>,
    pub uuid: Option<usize>,
    pub name: Option<usize>,
    pub host: Option<usize>,
    pub measures: Vec<Measure>,
}

impl Columns {
    /// `None` unless the header has a time, says that it is of GPUs, and measures what they did or drew.
    pub fn of(header: &[&str]) -> Option<Self> {
        if !header.iter().any(|name| speaks_of_gpus(name)) {
            return None;
        }
        let names = header.iter().map(|name| words(name).join(" ")).collect_vec();
        let first_of = |wanted: &[&str]| wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted));
        let time = first_of(TIME_NAMES)?;
        let measures = names.iter().enumerate().filter_map(|(at, name)| Measure::named(name, at));
        let mut measures = measures.unique_by(|measure| (measure.gpu, measure.quantity as u8)).collect_vec();
        // Beside columns of single GPUs, one with no index is their sum or the machine's.
        if measures.iter().any(|measure| measure.gpu.is_some()) {
            measures.retain(|measure| measure.gpu.is_some());
        }
        let shows_work = |measure: &Measure| matches!(measure.quantity, Quantity::Utilization | Quantity::Power);
        measures.iter().any(shows_work).then(|| Self {
            time,
            is_utc: names[time].ends_with("utc"),
            gpu: first_of(GPU_NAMES),
            uuid: first_of(&["uuid", "gpu uuid"]),
            name: first_of(&["gpu name", "name", "gpu model"]),
            host: first_of(&["hostname", "host", "node"]),
            measures,
        })
    }
}

fn speaks_of_gpus(name: &str) -> bool {
    let has = |text: &str| name.as_bytes().windows(text.len()).any(|part| part.eq_ignore_ascii_case(text.as_bytes()));
    has("gpu") || has("power.draw")
}

/// In lower case, with a number as a word of its own: `GPU0 Power (W)` is `gpu 0 power w`.
fn words(name: &str) -> Vec<String> {
    let runs = name.chars().chunk_by(|letter| (letter.is_alphabetic(), letter.is_ascii_digit()));
    let words = runs.into_iter().filter(|((is_letter, is_digit), _)| *is_letter || *is_digit);
    words.map(|(_, letters)| letters.collect::<String>().to_lowercase()).collect()
}

impl Measure {
    /// Every word must be known: `gpu0_memutil`, `power.limit` and `cpu_util` are something else.
    fn named(name: &str, at: usize) -> Option<Self> {
        let gpu = name.split(' ').find_map(|word| word.parse().ok());
        let says_gpu = name.split(' ').any(|word| word == "gpu");
        if gpu.is_some() && !says_gpu {
            return None;
        }
        let rest = name.split(' ').filter(|word| *word != "gpu" && word.parse::<u32>().is_err()).collect_vec();
        let (quantity, unit) = match rest[..] {
            ["util" | "utilization" | "utilisation"] | ["util" | "utilization" | "utilisation", "pct" | "percent"] => {
                (Quantity::Utilization, PERCENT)
            }
            ["watts" | "w"] | ["power" | "pwr"] | ["power" | "pwr", "w" | "watts"] => (Quantity::Power, WATTS),
            ["power", "draw" | "usage"] | ["power", "draw" | "usage", "w" | "watts"] => (Quantity::Power, WATTS),
            ["power", "draw", "average" | "instant"] | ["power", "draw", "average" | "instant", "w"] => {
                (Quantity::Power, WATTS)
            }
            ["power", "mw"] | ["power", "draw" | "usage", "mw"] => (Quantity::Power, MILLIWATTS),
            // nvidia-smi's own names are always in MiB.
            ["memory", "used"] if !says_gpu => (Quantity::MemoryUsed, MEMORY_UNITS[0]),
            ["memory", "total"] if !says_gpu => (Quantity::MemoryTotal, MEMORY_UNITS[0]),
            ["mem" | "memory" | "vram", unit] | ["mem" | "memory" | "vram", "used", unit] => {
                (Quantity::MemoryUsed, memory_unit(unit)?)
            }
            ["mem" | "memory" | "vram", "total", unit] => (Quantity::MemoryTotal, memory_unit(unit)?),
            _ => return None,
        };
        Some(Self { at, gpu, quantity, unit })
    }
}

fn memory_unit(word: &str) -> Option<Unit> {
    MEMORY_UNITS.iter().copied().find(|unit| unit.symbol.eq_ignore_ascii_case(word))
}
