//! A numeric column's name carries its unit.

/// Words of a name and the unit that they mean. The first match wins, so compound units come first.
const UNITS: &[(&str, &str)] = &[
    ("usd_per_1k", "USD per 1,000"),
    ("usd_per_m", "USD per million tokens"),
    ("per_hr_usd", "USD/h"),
    ("per_gpu_hr_usd", "USD/h"),
    ("usd_per_hr", "USD/h"),
    ("usd_hr", "USD/h"),
    ("usd", "USD"),
    ("tok_s", "tokens/s"),
    ("request_rate", "requests/s"),
    ("requests_per_s", "requests/s"),
    ("per_s", "1/s"),
    ("ms", "ms"),
    ("s", "s"),
    ("gib", "GiB"),
    ("mib", "MiB"),
    ("gb", "GB"),
    ("w", "W"),
    ("joules_per_output_token", "J per token"),
    ("utilization", "0 to 1"),
    ("bytes", "bytes"),
    ("tokens", "tokens"),
    ("share", "0 to 1"),
    ("hit_rate", "0 to 1"),
    ("ok_rate", "0 to 1"),
    ("usage", "0 to 1"),
];

pub fn of(column: &str) -> Option<&'static str> {
    let words = format!("_{column}_");
    UNITS.iter().find(|(word, _)| words.contains(&format!("_{word}_"))).map(|&(_, unit)| unit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn units_come_from_whole_words() {
        assert_eq!(super::of("cold_delay_ms_p50"), Some("ms"));
        assert_eq!(super::of("output_tok_s"), Some("tokens/s"));
        assert_eq!(super::of("price_per_hr_usd"), Some("USD/h"));
        assert_eq!(super::of("n_full_boots"), None);
    }
}
