//! A column's name as words, each in one spelling: `TTFT p95 (ms)` and `p95_time_to_first_token_msec` are alike.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// The first word of each line stands for the others.
const SYNONYMS: &str = "
    ms msec msecs millis millisec millisecond milliseconds
    s sec secs second seconds
    us usec µs μs micros microsecond microseconds
    ns nsec nanos nanosecond nanoseconds
    minute minutes mins
    hour hours hr
    per /
    pct % percent percentage
    mean avg average
    p50 median med
    percentile percentiles quantile quantiles pctl
    std stdev stddev sd
    max maximum
    min minimum
    e2e e2el e2elatency
    itl tbt
    latency latencies lat
    throughput tput thpt thrpt thru thr
    token tokens tok toks tkn
    request requests req reqs query queries prompts
    output out generated generation gen completion
    input in prompt
    length len lengths
    total tot
    count num n number cnt nb
    completed complete successful success successes succeed succeeded ok finished
    failed fail fails failure failures error errors err errs errored
    concurrency conc concurrent
    user users clients vus
    achieved actual measured observed effective
    target offered requested asked configured arrival
    overall aggregate aggregated agg
    start started begin
    end ended finish
    util utilization utilisation
    memory mem vram
";

/// Runs of words, after [`SYNONYMS`], and what each is short for. A longer one comes before its own start.
const PHRASES: &[(&str, &str)] = &[
    ("time to first token", "ttft"),
    ("first token", "ttft"),
    ("time per output token", "tpot"),
    ("time per token", "tpot"),
    ("time between token", "itl"),
    ("inter token", "itl"),
    ("intertoken", "itl"),
    ("end to end", "e2e"),
    ("response time", "latency"),
    ("per s", "persecond"),
    ("per min", "perminute"),
    ("per minute", "perminute"),
    ("per output token", "pertoken"),
    ("per token", "pertoken"),
    ("per request", "perrequest"),
    ("token s", "token persecond"),
    ("request s", "request persecond"),
    ("tps", "token persecond"),
    ("tokps", "token persecond"),
    ("rpm", "request perminute"),
    ("qps", "rps"),
    ("input ms", "ms"),
    ("input s", "s"),
    ("of", ""),
    ("the", ""),
];

const LONGEST_NAME: usize = 200;

/// The words of a name as it spells them, in lower case.
pub fn split(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let glued = "ttfts?|tpots?|e2elatency|e2el?|p99[._p]9+|p[0-9]+";
        Regex::new(&format!(r"{glued}|[0-9]+(?:\.[0-9]+)?(?:th)?|[a-z[^\x00-\x7f]]+|[/%#]")).expect("a valid pattern")
    });
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut last = ' ';
    for character in name.chars().take(LONGEST_NAME) {
        if last.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        last = character;
    }
    WORD.find_iter(&spaced).map(|word| word.as_str().to_owned()).collect()
}

/// Equal for names that differ only in case and punctuation.
pub fn folded(name: &str) -> String {
    name.chars().filter(|&letter| letter.is_alphanumeric() || letter == '%').flat_map(char::to_lowercase).collect()
}

/// A name's words in their usual spelling, sorted, each once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        static USUAL: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
            let mut usual = HashMap::new();
            for line in SYNONYMS.lines() {
                let words = line.split_whitespace().collect_vec();
                usual.extend(words.iter().map(|&word| (word, words[0])));
            }
            usual
        });
        let written = split(name);
        let usual = written.iter().map(|word| USUAL.get(word.as_str()).copied().unwrap_or(word)).collect_vec();
        let mut words = Vec::new();
        let mut rest = usual.as_slice();
        while let Some(&first) = rest.first() {
            let begins = |phrase: &str| {
                phrase.starts_with(first) && phrase.split(' ').enumerate().all(|(at, word)| rest.get(at) == Some(&word))
            };
            let (phrase, short) = PHRASES.iter().copied().find(|(phrase, _)| begins(phrase)).unwrap_or((first, first));
            words.extend(short.split_whitespace().map(str::to_owned));
            rest = &rest[phrase.split(' ').count()..];
        }
        words.sort();
        words.dedup();
        Self(words)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has one of these words, which spaces part.
    pub fn has(&self, wanted: &str) -> bool {
        self.iter().any(|word| is_in(wanted, word))
    }

    pub fn without(&self, unwanted: &str) -> Self {
        Self(self.0.iter().filter(|word| !is_in(unwanted, word)).cloned().collect())
    }
}

pub fn is_in(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The length of a unit of time, by its usual word.
pub fn ms_per(unit: &str) -> Option<f64> {
    match unit {
        "ns" => Some(1e-6),
        "us" => Some(1e-3),
        "ms" => Some(1.0),
        "s" => Some(1e3),
        "minute" => Some(60e3),
        _ => None,
    }
}
