//! Figures and lists in the units and precision in which people say them.

use itertools::Itertools;

use crate::stats::round;
use crate::text::{abridged, number};

/// A long list names this many, and counts the rest.
const NAMES_LISTED: usize = 6;

/// With thousands separators, and trailing zeros so that a column lines up.
fn fixed(value: f64, places: usize) -> String {
    let rounded = round(value, places as i32);
    if places == 0 { number(rounded) } else { format!("{rounded:.places$}") }
}

/// "3.51", "0.042", "1,250".
pub fn rate(per_s: f64) -> String {
    match per_s {
        100.0.. => fixed(per_s, 0),
        0.1.. | 0.0 => fixed(per_s, 2),
        0.01.. => fixed(per_s, 3),
        _ => number(per_s),
    }
}

/// "21.8", "2,753".
pub fn tokens(per_s: f64) -> String {
    fixed(per_s, if per_s < 100.0 { 1 } else { 0 })
}

/// "46.2 ms", "1,004 ms", "12.6 s", "21 min".
pub fn time(ms: f64) -> String {
    match ms {
        600_000.0.. => format!("{} min", fixed(ms / 60_000.0, 0)),
        120_000.0.. => format!("{} min", fixed(ms / 60_000.0, 1)),
        10_000.0.. => format!("{} s", fixed(ms / 1000.0, 1)),
        100.0.. => format!("{} ms", fixed(ms, 0)),
        _ => format!("{} ms", fixed(ms, 1)),
    }
}

/// "$3,504", "$2.40", "$0.166".
pub fn dollars(usd: f64) -> String {
    let figure = match usd {
        100.0.. | 0.0 => fixed(usd, 0),
        1.0.. => fixed(usd, 2),
        0.01.. => fixed(usd, 3),
        _ => number(usd),
    };
    format!("${figure}")
}

/// A share to the nearest percent: "51%".
pub fn whole_percent(share: f64) -> String {
    format!("{}%", fixed(share * 100.0, 0))
}

/// "+32%", "-4%", "0%".
pub fn change(share: f64) -> String {
    let sign = if round(share * 100.0, 0) > 0.0 { "+" } else { "" };
    format!("{sign}{}", whole_percent(share))
}

/// "a", "a and b", "a, b and c".
pub fn listed<T: AsRef<str>>(items: &[T]) -> String {
    let named = items.iter().map(AsRef::as_ref).collect_vec();
    if named.len() > NAMES_LISTED + 1 {
        let more = number((named.len() - NAMES_LISTED) as f64);
        return format!("{} and {more} more", named[..NAMES_LISTED].join(", "));
    }
    match named.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => named.concat(),
    }
}

/// A name that the user gave, cut if it would fill the page.
pub fn name(text: &str) -> String {
    abridged(text, 80)
}

/// "Qwen3-32B, 1024 in / 256 out".
pub fn title(model: Option<&str>, workload: Option<&str>) -> String {
    [model.unwrap_or("Unknown model")].into_iter().chain(workload).map(name).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_gets_the_unit_and_digits_that_suit_its_size() {
        assert_eq!([3.514, 0.0421, 1250.4, 12.0].map(rate), ["3.51", "0.042", "1,250", "12.00"]);
        assert_eq!([46.24, 1004.4, 12_590.0, 1_276_151.0].map(time), ["46.2 ms", "1,004 ms", "12.6 s", "21 min"]);
        assert_eq!([3504.0, 2.4, 0.1658].map(dollars), ["$3,504", "$2.40", "$0.166"]);
        assert_eq!([0.324, -0.04, -0.001].map(change), ["+32%", "-4%", "0%"]);
        assert_eq!(listed(&["a", "b", "c"]), "a, b and c");
    }
}
