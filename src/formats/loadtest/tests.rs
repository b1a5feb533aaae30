use std::io::BufReader;

use super::bronze::{HarnessItem, HarnessResult};
use super::harnesses::runpod::{SweepRecord, SweepRun};
use crate::formats::format::Format;
use crate::formats::recognise;
use crate::table::{Batches, Output};

const SWEEP: &str = r#"{"kind": "sweep", "runs": [{"request_rate": null,
"summary": {"completed": 2, "ttft_ms": {"p50": NaN}}, "records": [
{"request_id": "a", "arrival_s": 1, "first_token_s": 1.5,
 "finish_s": 2.0, "output_tokens": 3, "success": true},
{"request_id": 7, "arrival_s": NaN, "output_tokens": "4.0", "region": "eu"},
{"arrival_s": "soon"},
{"request_id": "d", "success": false, "error": "Infinity"}]}], "system": "late"}"#;
const VLLM: &str = r#"{"model_id": "m", "completed": 1, "duration": 2, "ttfts": [0.1], "itls": [[0.1, 0.2]]}"#;
const GUIDELLM: &str = r#"{"metadata": {"version": 2}, "benchmarks": [{"type_": "generative_benchmark",
"requests": {"successful": [{"output_tokens": 2}], "errored": [], "total": [{"output_tokens": 2}]}}]}"#;
const SAMPLES: [(&str, &str); 7] = [
    ("sweep", SWEEP),
    ("vllm_serve", VLLM),
    ("guidellm", GUIDELLM),
    (
        "harness_yaml",
        "benchmarks:\n- requests:\n    successful:\n    - output_tokens: .nan\n  type_: generative_benchmark\n",
    ),
    ("aiperf", r#"{"schema_version": "1.4", "aiperf_version": "0.12.0", "input_config": {}}"#),
    (
        "aiperf_requests",
        "{\"metadata\": {\"worker_id\": \"w\"}, \"metrics\": {}}\n{\"metadata\": {}, \"metrics\": {}}\n",
    ),
    ("llmperf_requests", r#"[{"ttft_s": 0.1, "end_to_end_latency_s": 1, "GEN_TEXT": "\ud83d"}]"#),
];

fn format_of(text: &str) -> &'static Format {
    recognise(text.as_bytes()).unwrap()
}

#[test]
fn samples_are_recognised_and_clean() {
    for (dataset, text) in SAMPLES {
        assert_eq!(format_of(text).dataset, dataset);
        let (batches, problems) = format_of(text).parse_bytes(text.as_bytes());
        assert!(!batches.0.is_empty() && problems.len() == usize::from(text == SWEEP), "{dataset}: {problems:?}");
    }
}

#[test]
fn a_sweep_keeps_good_records_with_their_lines_and_extra_fields() {
    let (batches, problems) = format_of(SWEEP).parse_bytes(SWEEP.as_bytes());
    assert_eq!(problems, ["line 6: `arrival_s` is \"soon\", and must be a number"]);
    let records = batches.rows::<SweepRecord>().unwrap();
    let places: Vec<_> = records.iter().map(|record| (record.record_index, record.source_line)).collect();
    assert_eq!(places, [(0, 3), (1, 5), (3, 7)]);
    assert_eq!((records[1].output_tokens, records[1].extra_json.as_deref()), (Some(4), Some(r#"{"region":"eu"}"#)));
    assert_eq!(batches.rows::<SweepRun>().unwrap()[0].system.as_deref(), Some("late"));
}

#[test]
fn the_size_of_the_buffer_changes_nothing() {
    for (_, text) in SAMPLES {
        let (whole, _) = format_of(text).parse_bytes(text.as_bytes());
        for buffer_bytes in [1, 7, 64] {
            let mut batches = Batches::default();
            let mut output = Output::new(&mut batches);
            (format_of(text).parse)(&mut BufReader::with_capacity(buffer_bytes, text.as_bytes()), &mut output).unwrap();
            output.finish().unwrap();
            assert_eq!(batches.0, whole.0);
        }
    }
}

#[test]
fn a_cut_sweep_keeps_the_run_that_was_being_read() {
    let (batches, problems) = format_of(SWEEP).parse_bytes(&SWEEP.as_bytes()[..SWEEP.find("\"region").unwrap()]);
    assert_eq!(batches.rows::<SweepRun>().unwrap()[0].n_records, 1);
    assert!(problems[0].contains("cut off"), "{problems:?}");
}

#[test]
fn a_cut_line_does_not_take_later_runs_with_it() {
    let text = format!("{VLLM}\n{}\r\n\n{VLLM}", &VLLM[..20]);
    let (batches, problems) = format_of(VLLM).parse_bytes(text.as_bytes());
    let lines: Vec<_> = batches.rows::<HarnessResult>().unwrap().iter().map(|run| run.source_line).collect();
    assert_eq!(lines, [Some(1), Some(4)]);
    assert_eq!(problems, ["line 2: the line is cut off before its JSON ends"]);
}

#[test]
fn guidellm_lists_each_request_once() {
    assert_eq!(format_of(GUIDELLM).parse_bytes(GUIDELLM.as_bytes()).0.rows::<HarnessItem>().unwrap().len(), 1);
}

#[test]
fn a_near_miss_says_what_is_missing() {
    let text = r#"{"model_id": "m", "num_prompts": 8, "completed": 8}"#;
    let (_, problems) = format_of(text).parse_bytes(text.as_bytes());
    assert_eq!(problems, ["line 1: this looks like a vLLM result, but has no `duration`"]);
}

#[test]
fn no_cut_or_mutation_panics() {
    let mut rng = fastrand::Rng::with_seed(4);
    for (_, text) in SAMPLES {
        for _ in 0..200 {
            let mut bytes = text.as_bytes()[..rng.usize(1..=text.len())].to_vec();
            for _ in 0..rng.usize(..4) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.choice(*b"{}[]\",:\\\n-9eN\xff").unwrap();
            }
            recognise(&bytes);
            format_of(text).parse_bytes(&bytes);
        }
    }
}

const CONFIG_YAML: &str = "load:\n  stages: []\nserver:\n  model_name: m\n";

fn yaml_problems(rest: &str) -> Vec<String> {
    format_of(CONFIG_YAML).parse_bytes(format!("{CONFIG_YAML}{rest}").as_bytes()).1
}

#[test]
fn yaml_aliases_are_written_out() {
    let text = format!("{CONFIG_YAML}a: &shared [1, no]\nb: *shared\n");
    let rows = format_of(&text).parse_bytes(text.as_bytes()).0.rows::<HarnessResult>().unwrap();
    assert!(rows[0].result_json.contains(r#""b":[1,"no"]"#), "{}", rows[0].result_json);
}

#[test]
fn a_non_breaking_space_in_yaml_is_a_space() {
    let spaced = CONFIG_YAML.replace(": ", ":\u{a0}");
    let rows = |text: &str| format_of(text).parse_bytes(text.as_bytes()).0.rows::<HarnessResult>().unwrap();
    assert_eq!(rows(&spaced), rows(CONFIG_YAML));
    assert_eq!(rows(&spaced).len(), 1);
}

#[test]
fn yaml_aliases_cannot_fill_the_memory() {
    let tenfold = |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(10));
    let nested = format!("a0: &a0 [x]\n{}", (1..12).map(tenfold).collect::<String>());
    let long_text = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(500));
    for rest in [nested, long_text] {
        assert!(yaml_problems(&rest)[0].starts_with("the YAML cannot be read"));
    }
}
