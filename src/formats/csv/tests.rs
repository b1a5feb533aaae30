use super::records::MAX_RECORD_BYTES;
use crate::formats::coldstart::pulse::{BATCHES, COLDSTART, PulseColdstartRow};
use crate::formats::coldstart::scoring::PulseBatchRow;
use crate::table::rfc3339;

const HEADER: &str = "ts_utc,endpoint_id,gpu,model,kind,cycle,req,delay_ms,exec_ms,status,text";

fn row(time: &str, delay: &str, text: &str) -> String {
    format!("\"{time}\",e,g,m,cold,0,0,\"{delay}\",5,COMPLETED,{text}")
}

fn read(text: &str) -> (Vec<PulseColdstartRow>, Vec<String>) {
    let (batches, problems) = COLDSTART.parse_bytes(text.as_bytes());
    (batches.rows().unwrap(), problems)
}

fn with_times(times: &[&str]) -> (Vec<String>, Vec<String>) {
    let rows: String = times.iter().map(|time| row(time, "1", "\n")).collect();
    let (rows, problems) = read(&format!("{HEADER}\n{rows}"));
    (rows.iter().map(|row| rfc3339(row.ts_utc.unwrap())).collect(), problems)
}

/// The text cut at every byte, and with a few bytes changed at random.
pub fn damaged(text: &str) -> impl Iterator<Item = Vec<u8>> {
    const ODD_BYTES: &[u8] = b"\"\r\n,;.-+e9 :/{}[]\xff\xc3\0";
    let mut rng = fastrand::Rng::with_seed(7);
    let mutated = (0..400).map(move |_| {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            let odd = std::iter::repeat_n(ODD_BYTES[rng.usize(..ODD_BYTES.len())], [1, 1, 25][rng.usize(..3)]);
            bytes.splice(at..at + rng.usize(..2), odd);
        }
        bytes
    });
    (1..text.len()).map(|end| text.as_bytes()[..end].to_vec()).chain(mutated)
}

#[test]
fn lines_are_counted_through_titles_empty_rows_and_quoted_breaks() {
    let (plain, broken) = (row("", "1", "x"), row("", "1", "\"a\nb\""));
    for line_end in ["\n", "\r\n", "\r"] {
        let text =
            format!("Results\n\n{HEADER}\n{broken}\n\n,,,\n{plain}\n{HEADER}\n\n{broken}").replace('\n', line_end);
        let (rows, problems) = read(&text);
        assert_eq!(rows.iter().map(|row| row.source_line).collect::<Vec<_>>(), [4, 8, 11], "{line_end:?}");
        assert!(problems.is_empty(), "{problems:?}");
    }
}

#[test]
fn every_spelling_of_an_instant_is_the_same_instant() {
    let spellings = [
        "2026-09-23T19:53:07Z",
        "2026-09-23 19:53:07",
        "2026-09-23 19:53:07 UTC",
        "2026-09-24T01:23:07+0530",
        "2026-09-23 15:53:07.000-04",
        "2026/09/23 19:53:07",
        "23.09.2026 19:53:07",
        "23/09/2026T19:53:07+00:00",
        "9/23/26 7:53:07 PM",
        "23 Sep 2026 19:53:07",
        "September 23, 2026 19:53:07 GMT",
        "9/23/2026 7:53:07\u{202f}PM",
        "1790193187",
        "1790193187000",
    ];
    assert_eq!(with_times(&spellings), (vec!["2026-09-23T19:53:07Z".to_owned(); spellings.len()], vec![]));
}

#[test]
fn an_ambiguous_date_is_settled_by_the_file_or_refused() {
    assert_eq!(with_times(&["03/04/2026 10:00", "13/04/2026 10:00"]).0[0], "2026-04-03T10:00:00Z");
    assert_eq!(with_times(&["03/04/2026 10:00", "04/13/2026 10:00"]).0[0], "2026-03-04T10:00:00Z");
    let (times, problems) = with_times(&["2026-04-13 10:00", "03/04/2026 10:00"]);
    assert_eq!(times.len(), 1);
    assert!(problems[0].starts_with("line 3: column ts_utc: `03/04/2026 10:00` is ambiguous"), "{problems:?}");
    assert!(with_times(&["03/04/2026"]).1[0].contains("is ambiguous"));
}

#[test]
fn whole_numbers_are_read_as_people_group_them() {
    let delay = |cell: &str| read(&format!("{HEADER}\n{}\n", row("", cell, "")));
    for cell in ["311157", "311,157", "311 157", "311'157", "311157.0", "311.157,0", "3.11157E+05", "311157 ms"] {
        assert_eq!(delay(cell).0[0].delay_ms, Some(311_157), "{cell}");
    }
    let refused =
        [("311.157", "is ambiguous"), ("-5", "is negative"), ("1e99", "too large"), ("31 11", "not a number")];
    for (cell, cause) in refused.into_iter().chain([("#N/A", "not a number"), ("311 s", "not a number")]) {
        let (rows, problems) = delay(cell);
        assert!(rows.is_empty() && problems[0].contains(cause), "{cell}: {problems:?}");
    }
}

#[test]
fn a_price_is_never_taken_for_thousands() {
    let read = |rows: &str| {
        let text = format!("batch_id;backend;model;n;ok;wall_ms;rate_hr\n{rows}");
        let (batches, problems) = BATCHES.parse_bytes(text.as_bytes());
        let rows = batches.rows::<PulseBatchRow>().unwrap();
        (rows.iter().map(|row| (row.wall_ms.unwrap(), row.rate_hr.unwrap())).collect::<Vec<_>>(), problems.len())
    };
    assert_eq!(read("a;b;m;1;1;184.888;1,125\n"), (vec![(184_888, 1.125)], 0));
    assert_eq!(read("a;b;m;1;1;184,888;1.125\nb;b;m;1;1;5;0.69\n"), (vec![(184_888, 1.125), (5, 0.69)], 0));
    assert_eq!(read("a;b;m;1;1;7;1.125\nb;b;m;1;1;5;0,69\n"), (vec![(5, 0.69)], 1));
}

#[test]
fn a_cut_or_overlong_row_is_reported_and_earlier_rows_are_kept() {
    let good = row("", "1", "x");
    let endless = row("", "1", &format!("\"{}", "x".repeat(MAX_RECORD_BYTES + (1 << 20))));
    let open_quote = row("", "1", "\"a\nb");
    for (last, cause) in [(&good[..good.len() - 5], "cut off"), (&open_quote, "never closed"), (&endless, "limit")] {
        let (rows, problems) = read(&format!("{HEADER}\n{good}\n{last}"));
        assert_eq!(rows.len(), 1);
        assert!(problems[0].starts_with("line 3: ") && problems[0].contains(cause), "{problems:?}");
    }
}

#[test]
fn any_line_may_end_in_a_lone_return() {
    let good = row("", "1", "x");
    let (rows, problems) = read(&format!("{HEADER}\r{good}\n{good}\r\n{good}\r{good}\n"));
    assert_eq!((rows.iter().map(|row| row.source_line).collect::<Vec<_>>(), problems), (vec![2, 3, 4, 5], vec![]));
}

#[test]
fn a_non_breaking_space_is_a_space() {
    let (rows, _) = read(&format!("{HEADER}\n{}\n", row("", "1", "\u{a0}RTX\u{a0}4090\u{202f}24GB")));
    assert_eq!(rows[0].text.as_deref(), Some("RTX 4090 24GB"));
}

#[test]
fn another_encoding_is_named_once() {
    let line = [row("", "1", "caf").as_bytes(), b"\xe9\n"].concat();
    let (_, problems) = COLDSTART.parse_bytes(&[HEADER.as_bytes(), b"\n", &line, &line].concat());
    assert!(matches!(&problems[..], [only] if only.starts_with("line 2: the text is not UTF-8")), "{problems:?}");
}

#[test]
fn unknown_columns_are_kept() {
    let (rows, _) = read(&format!("{HEADER},Region\n{},eu\n", row("", "1", "x")));
    assert_eq!(rows[0].extra_json.as_deref(), Some(r#"{"Region":"eu"}"#));
}

#[test]
fn no_damage_panics() {
    let rows = [row("9/23/26 7:53:07.5 PM +01:00", "1.234,5", "\"é\n\"\"\""), row("1790193187", "1,234", "x")];
    for bytes in damaged(&format!("sep=,\n{HEADER}\n{}\n", rows.join("\r\n"))) {
        (COLDSTART.recognise)(&bytes);
        let rows = COLDSTART.parse_bytes(&bytes).0.rows::<PulseColdstartRow>().unwrap();
        assert!(rows.is_sorted_by(|a, b| a.source_line < b.source_line), "{}", bytes.escape_ascii());
    }
}
