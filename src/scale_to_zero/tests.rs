use fastrand::Rng;
use itertools::Itertools;

use super::arrivals::{Hourly, Recorded};
use super::model::{FULL_EFFORT, Outcome, outcome};
use super::traffic::Traffic;

const TWELVE_AN_HOUR: Traffic = Traffic::Steady { per_s: 12.0 / 3600.0 };

#[track_caller]
fn assert_near(found: &Outcome, expected: [f64; 3], slack: f64) {
    let found = [found.cold_starts_per_day, found.cold_share, found.billed_share];
    for (one, wanted) in found.iter().zip(expected) {
        assert!((one - wanted).abs() <= slack * wanted, "{found:?} against {expected:?}");
    }
}

fn read(text: &str) -> anyhow::Result<Traffic> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Traffic::parse(file.path())
}

#[test]
fn all_three_kinds_of_traffic_give_what_theory_does() {
    let theory = [98.7, 0.411, 0.657];
    assert_near(&outcome(&TWELVE_AN_HOUR, &[60.0], 300.0, FULL_EFFORT), theory, 0.001);
    assert_near(&outcome(&Traffic::Hourly(Hourly::new(&[12.0; 24])), &[60.0], 300.0, FULL_EFFORT), theory, 0.015);
    let mut rng = Rng::with_seed(3);
    let gaps = (0..100_000).map(|_| -300.0 * (1.0 - rng.f64()).ln());
    let times = gaps.scan(0.0, |now, gap| {
        *now += gap;
        Some(*now)
    });
    let recorded = Traffic::Recorded(Recorded::new(times.collect()).unwrap());
    assert_near(&outcome(&recorded, &[60.0], 300.0, FULL_EFFORT), theory, 0.015);
}

/// Each boot has its own request, and a fifth of one more that waits half as long: (60 + 0.2 × 30) / 1.2.
#[test]
fn requests_that_come_during_a_boot_wait_for_the_rest_of_it() {
    let waits = outcome(&TWELVE_AN_HOUR, &[60.0], 300.0, FULL_EFFORT).waits;
    assert!((waits.mean_s().unwrap() - 55.0).abs() < 1e-9);
    assert!((waits.quantile_s(0.1).unwrap() - 36.0).abs() < 1e-6);
}

#[test]
fn cost_follows_the_mean_boot_and_not_the_median() {
    let billed = |boots_s: &[f64]| outcome(&TWELVE_AN_HOUR, boots_s, 300.0, FULL_EFFORT).billed_share;
    assert!(billed(&[10.0, 10.0, 280.0]) > billed(&[50.0]));
    assert_eq!(billed(&[10.0, 10.0, 280.0]), billed(&[100.0]));
}

/// On each of two days, requests at 0, 0, 30, 200 and 40,000 s. With a boot of 60 s and a timeout of 300 s, the first
/// three and the last wait, and the replica is billed for 500 s and for 360 s.
#[test]
fn a_recording_is_played_request_by_request_over_whole_days() {
    let day = [0.0, 0.0, 30.0, 200.0, 40_000.0];
    let times = day.iter().copied().chain(day.iter().map(|time| time + 86_400.0)).collect_vec();
    let found = outcome(&Traffic::Recorded(Recorded::new(times).unwrap()), &[60.0], 300.0, 100);
    assert_near(&found, [2.0, 0.8, 860.0 / 86_400.0], 1e-9);
    assert!((found.waits.mean_s().unwrap() - 52.5).abs() < 1e-9);
}

/// Eight busy hours: one boot a day, and billing for those hours and the timeout.
#[test]
fn office_hours_cost_a_third() {
    let office =
        read(&format!("Hour;Requests/s\n{}", (9..17).map(|hour| format!("{hour}:00;2,0\n")).join(""))).unwrap();
    let expected = [1.0, 121.0 / 57_600.0, (8.0 * 3600.0 + 300.0) / 86_400.0];
    assert_near(&outcome(&office, &[60.0], 300.0, 1000), expected, 0.001);
}

#[test]
fn traffic_that_never_pauses_never_starts_cold() {
    for traffic in [Traffic::Steady { per_s: 50.0 }, Traffic::Hourly(Hourly::new(&[1e5; 24]))] {
        assert_near(&outcome(&traffic, &[60.0], 300.0, 100), [0.0, 0.0, 1.0], 1e-9);
    }
}

#[test]
fn request_times_are_read_however_they_are_written() {
    for text in [
        "0\n600\n1200\n",
        "1772355600\r\n1772356200\r\n1772356800",
        "Requests of March\n\nTimestamp\n2026-03-01 09:00\n2026-03-01 09:20\n2026-03-01 09:10\n",
        "id,arrival (ms)\na,0\nb,600000\nc,1200000\n",
        "[\"2026-03-01T09:00:00Z\", \"2026-03-01T10:10:00+01:00\", \"2026-03-01T09:20:00Z\"]",
        "{\"ts\": 1772355600.0, \"n\": 1}\n{\"ts\": 1772356200}\n{\"ts\": 1772356800}\n",
    ] {
        assert_eq!(read(text).unwrap().requests_per_day(), 144.0, "{text}");
    }
}

#[test]
fn a_plain_rate_shows_how_to_read_an_ambiguous_one() {
    for text in ["hour;requests\n9;40,5\n10;1.255\n", "hour,requests\n9,40.5\n10,\"1,255\"\n"] {
        assert_eq!(read(text).unwrap().requests_per_day(), 1295.5, "{text}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line() {
    for (text, cause) in [
        ("timestamp,tokens\n0,5\n700,5\n", "line 2: the column timestamp counts from a start, in no unit"),
        ("12\n30\n4\n", "rates by hour need the header"),
        ("hour,requests\n9,1\n9,2\n", "line 3: `9` is in an hour that has a rate already"),
        ("hour,requests\n9,many\n", "line 2: `many` is not a number"),
        ("hour,requests\n9,0\n", "no hour has requests"),
        ("2026-03-01 09:00\nsoon\n", "line 2: `soon` is not a date"),
        ("", "it has no request"),
    ] {
        let error = format!("{:#}", read(text).err().unwrap());
        assert!(error.contains(cause), "{error}");
    }
}
