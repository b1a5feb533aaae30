//! What a run's path says of its system, once all that the run itself explains is taken out.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::pieces;
use super::terms::{self, Meaning, Term};
use super::vocabulary::{self, Quantity};
use crate::table::Text;

/// A lone number up to this, behind another term's number, counts repeats: `c8_2`.
const MOST_REPEATS: f64 = 20.0;
/// How far a mean length may lie from the number in a name, and still explain it.
const LENGTH_SLACK: f64 = 0.15;

/// What the run's own file says, and so what a name need not be about the system.
#[derive(Default)]
pub struct Known<'a> {
    /// In lower case, with its publisher.
    pub model: &'a str,
    /// Infinite if it was unlimited.
    pub rate: Option<f64>,
    pub concurrency: Option<f64>,
    pub requests: Option<f64>,
    pub prompt_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub commit: Option<&'a str>,
    /// The values of its tags that are not about the system.
    pub other_values: Vec<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    /// Which of the names it is in, from the outermost folder.
    pub depth: usize,
    /// It is in the file's name, or in a name that the harness was given.
    pub is_of_file: bool,
    pub lower: Text,
    pub written: Text,
    /// It has a number that equals the run's load, as `bs32` at concurrency 32.
    pub echoes_load: bool,
    /// It is known to be about the system, so nothing explains it away.
    pub is_certain: bool,
}

impl Word {
    /// The same word in another folder may mean something else.
    pub fn in_its_place(&self) -> (usize, Text) {
        (self.depth, self.lower.clone())
    }
}

#[derive(Debug, Default)]
pub struct Reading {
    pub words: Vec<Word>,
    pub tags: BTreeMap<&'static str, String>,
    pub dataset: Option<Text>,
    pub prompt_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub spells_load: bool,
}

/// Reads the folders, the outermost first, and then the run's own names. The innermost has the last word.
pub fn read(folders: &[&str], own_names: &[&str], known: &Known) -> Reading {
    let model = pieces::atoms(known.model);
    let mut reader =
        Reader { known, n_folders: folders.len(), reading: Reading::default(), rate: None, concurrency: None };
    let mut words_by_name = Vec::new();
    for (depth, name) in [folders, own_names].concat().into_iter().enumerate().rev() {
        let name = with_decimal_point(without_commit(name, known.commit), known.rate);
        words_by_name.push(reader.words(&terms::of(&pieces::of(&name, &model)), depth));
    }
    let mut reading = reader.reading;
    words_by_name.retain(|words| !words.is_empty());
    // A file often repeats its folder's name. A part of it, as `gpu` under `tpu-and-gpu`, says something new.
    let is_repeat = |outer: &Vec<Word>, inner: &Vec<Word>| {
        outer.iter().map(|word| &word.lower).eq(inner.iter().map(|word| &word.lower))
    };
    reading.words = words_by_name.into_iter().rev().dedup_by(is_repeat).flatten().collect();
    reading
}

fn without_commit(name: &str, commit: Option<&str>) -> String {
    let Some((before, after)) = commit.and_then(|commit| name.split_once(commit)) else { return name.into() };
    let is_whole = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
    if is_whole { format!("{before} {after}") } else { name.into() }
}

/// People keep points out of names: `qps_0_5`, `rate2p5`.
fn with_decimal_point(name: String, rate: Option<f64>) -> String {
    let Some(rate) = rate.map(|rate| rate.to_string()) else { return name };
    let Some((whole, fraction)) = rate.split_once('.') else { return name };
    name.replace(&format!("{whole}_{fraction}"), &rate).replace(&format!("{whole}p{fraction}"), &rate)
}

struct Reader<'a> {
    known: &'a Known<'a>,
    n_folders: usize,
    reading: Reading,
    /// The term that spelt the rate, once one has. A different term with that number is about something else.
    rate: Option<String>,
    concurrency: Option<String>,
}

impl Reader<'_> {
    fn words(&mut self, terms: &[Term], depth: usize) -> Vec<Word> {
        let mut is_explained = vec![false; terms.len()];
        for (at, term) in terms.iter().enumerate() {
            is_explained[at] = match term.meaning {
                Meaning::Amount(quantity, number) => self.explains_amount(term, quantity, number),
                Meaning::Word => self.explains_word(&term.written.to_lowercase()),
                Meaning::Tags(_) | Meaning::Number(_) => false,
            };
        }
        self.take_tags(terms, &mut is_explained);
        self.explain_lone_lengths(terms, &mut is_explained);
        for at in (0..terms.len()).rev() {
            if let (Meaning::Number(number), false) = (&terms[at].meaning, is_explained[at]) {
                is_explained[at] = self.explains_number(terms, at, *number);
            }
        }
        let left = terms.iter().zip(is_explained).filter(|(_, is_explained)| !is_explained);
        left.map(|(term, _)| self.word(term, depth)).collect()
    }

    fn word(&self, term: &Term, depth: usize) -> Word {
        let lower = term.written.to_lowercase();
        let number = lower.trim_matches(|character: char| !character.is_ascii_digit()).parse::<f64>().ok();
        let is_certain = match term.meaning {
            Meaning::Tags(_) | Meaning::Amount(Quantity::Tag(_), _) => true,
            Meaning::Amount(..) | Meaning::Number(_) => false,
            Meaning::Word => vocabulary::is_about_hardware(&lower),
        };
        let echoes_load = number.is_some() && [self.known.rate, self.known.concurrency].contains(&number);
        Word {
            depth,
            is_of_file: depth >= self.n_folders,
            lower: lower.into(),
            written: term.written.as_str().into(),
            echoes_load,
            is_certain,
        }
    }

    fn explains_amount(&mut self, term: &Term, quantity: Quantity, number: f64) -> bool {
        match quantity {
            // People say `rate` or `qps` for a concurrency too, and `r2` for a second repeat.
            Quantity::Rate => {
                let is_short = term.written.to_lowercase().strip_prefix('r').is_some_and(is_count_of_repeats);
                self.spells_rate(term, number) || self.spells_concurrency(term, number) || is_short
            }
            Quantity::Concurrency => self.spells_concurrency(term, number) || self.spells_rate(term, number),
            Quantity::Requests => {
                // A file may count only the requests that completed.
                let may_be_sent =
                    self.known.requests.is_some_and(|counted| (counted..=2.0 * counted).contains(&number));
                may_be_sent || self.spells_concurrency(term, number)
            }
            Quantity::PromptLength => {
                self.reading.prompt_tokens.get_or_insert(number);
                true
            }
            Quantity::OutputLength => {
                self.reading.output_tokens.get_or_insert(number);
                true
            }
            Quantity::RunMark => true,
            Quantity::Tag(_) | Quantity::Setting => false,
        }
    }

    fn spells_rate(&mut self, term: &Term, number: f64) -> bool {
        let spells = self.known.rate == Some(number) && is_first_or_same(&mut self.rate, term);
        self.reading.spells_load |= spells;
        spells
    }

    fn spells_concurrency(&mut self, term: &Term, number: f64) -> bool {
        let spells = self.known.concurrency == Some(number) && is_first_or_same(&mut self.concurrency, term);
        self.reading.spells_load |= spells;
        spells
    }

    fn explains_word(&mut self, word: &str) -> bool {
        if vocabulary::is_dataset(word) {
            self.reading.dataset.get_or_insert(word.into());
            return true;
        }
        let stem = word.trim_end_matches(|character: char| character.is_ascii_digit());
        let is_lone_key = matches!(vocabulary::quantity(word), Some(Quantity::Rate | Quantity::Concurrency));
        vocabulary::is_filler(word)
            || (is_lone_key && word.len() > 2)
            || (self.known.commit.is_some() && vocabulary::is_version_name(stem))
            || self.known.other_values.iter().any(|value| value.eq_ignore_ascii_case(word))
    }

    /// A name with two values for a tag, such as `h100_vs_a100`, gives none: its terms stay words.
    fn take_tags(&mut self, terms: &[Term], is_explained: &mut [bool]) {
        let tags_by_term = terms.iter().map(tags_of).collect_vec();
        for (at, tags) in tags_by_term.iter().enumerate() {
            let is_disputed = |(key, value): &(&str, String)| {
                let differs_here = tags_by_term.iter().flatten().any(|(other, its)| other == key && its != value);
                differs_here || self.reading.tags.get(key).is_some_and(|inner| inner != value)
            };
            if !tags.is_empty() && !tags.iter().any(is_disputed) {
                self.reading.tags.extend(tags.iter().cloned());
                is_explained[at] = true;
            }
        }
    }

    /// As in `1024_128` or `1k8k`. The second number may be only a cap on the replies.
    fn explain_lone_lengths(&mut self, terms: &[Term], is_explained: &mut [bool]) {
        let (Some(prompt_mean), Some(output_mean)) = (self.known.prompt_tokens, self.known.output_tokens) else {
            return;
        };
        for (at, pair) in terms.windows(2).enumerate().rev() {
            let (Meaning::Number(prompt), Meaning::Number(output)) = (&pair[0].meaning, &pair[1].meaning) else {
                continue;
            };
            // Lengths that are drawn from 0 up to the number have half of it as their mean.
            let fits_prompt = is_near(prompt_mean, *prompt) || is_near(prompt_mean, prompt / 2.0);
            let fits_output = output_mean <= output * (1.0 + LENGTH_SLACK) && output.is_finite();
            if fits_prompt && fits_output && !is_explained[at + 1] {
                self.reading.prompt_tokens.get_or_insert(*prompt);
                self.reading.output_tokens.get_or_insert(*output);
                is_explained[at..at + 2].fill(true);
            }
        }
    }

    fn explains_number(&mut self, terms: &[Term], at: usize, number: f64) -> bool {
        let (term, before) = (&terms[at], at.checked_sub(1).map(|at| &terms[at].meaning));
        let is_length = [self.known.prompt_tokens, self.known.output_tokens].into_iter().flatten().any(|mean| {
            // With no key and no partner, only a length that was really sent will do.
            (mean - number).abs() <= 0.03 * number
        });
        // SGLang names a file by its backend, month and day: `sglang_1104_…`.
        let is_day = matches!(before, Some(Meaning::Tags(_))) && is_late_month_and_day(&term.written);
        let follows_a_number = matches!(before, Some(Meaning::Amount(..) | Meaning::Number(_)));
        let is_of_a_setting = matches!(before, Some(Meaning::Amount(Quantity::Setting, _)));
        let counts_repeats =
            at + 1 == terms.len() && follows_a_number && !is_of_a_setting && is_count_of_repeats(&term.written);
        counts_repeats
            || self.spells_concurrency(term, number)
            || self.spells_rate(term, number)
            || self.known.requests == Some(number)
            || (is_length && number.is_finite())
            || (is_day && terms.len() > at + 1)
    }
}

fn tags_of(term: &Term) -> Vec<(&'static str, String)> {
    match &term.meaning {
        Meaning::Tags(tags) => tags.clone(),
        // `gpu0` is a device, not a count.
        Meaning::Amount(Quantity::Tag(key), number) if *number >= 1.0 && number.fract() == 0.0 => {
            let is_device = *key == "gpu_count" && term.written.to_lowercase() == format!("gpu{number}");
            if is_device { Vec::new() } else { vec![(key, number.to_string())] }
        }
        _ => Vec::new(),
    }
}

fn is_first_or_same(first: &mut Option<String>, term: &Term) -> bool {
    first.get_or_insert_with(|| term.written.clone()).eq_ignore_ascii_case(&term.written)
}

fn is_near(mean: f64, named: f64) -> bool {
    named.is_finite() && (mean - named).abs() <= LENGTH_SLACK * named
}

fn is_count_of_repeats(text: &str) -> bool {
    text.parse::<u8>().is_ok_and(|count| f64::from(count) <= MOST_REPEATS)
}

/// October to December. The other months begin with 0, and so are no number that anyone would set.
fn is_late_month_and_day(text: &str) -> bool {
    text.parse::<u32>().is_ok_and(|number| (10..=12).contains(&(number / 100)) && (1..=31).contains(&(number % 100)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a run of Qwen2.5-7B at rate 4 and concurrency 32, with 200 requests of 1,022 tokens in and 128 out.
    fn said(path: &str) -> String {
        let known = Known {
            model: "qwen/qwen2.5-7b-instruct",
            rate: Some(4.0),
            concurrency: Some(32.0),
            requests: Some(200.0),
            prompt_tokens: Some(1022.0),
            output_tokens: Some(128.0),
            ..Known::default()
        };
        let names = path.split('/').collect_vec();
        let (folders, file) = names.split_at(names.len() - 1);
        let reading = read(folders, file, &known);
        let tags = reading.tags.iter().map(|(key, value)| format!("{key}={value}"));
        tags.chain(reading.words.iter().map(|word| word.written.to_string())).join(" ")
    }

    #[test]
    fn what_the_run_explains_is_dropped() {
        for path in [
            "results/openai-4.0qps-concurrency32-Qwen2.5-7B-Instruct-20260301-120000",
            "bench/2026-03-01T12-00-00/c32_r4_rep2",
            "runs/qwen7b/isl1024_osl128/max_concurrency_32/run_1",
            "qwen2_5_7b/1k1k/32/seed3",
            "1024x128_n200_4qps_3f9a2c1e",
            "1024in_128out_32users_1772366400",
            "random-input-len-1024/conc32-2",
            "sharegpt/mar15/rate_4_c32_r2",
        ] {
            assert_eq!(said(path), "", "{path}");
        }
    }

    #[test]
    fn a_rate_is_known_without_its_point() {
        let known = Known { rate: Some(2.5), ..Known::default() };
        for name in ["qps_2_5", "rate2p5", "2.5rps"] {
            assert!(read(&[], &[name], &known).words.is_empty(), "{name}");
        }
    }

    #[test]
    fn well_known_words_become_tags() {
        assert_eq!(
            said("8xH100/SGLang_TP4DP2_fp8"),
            "dp=2 engine=sglang gpu_count=8 gpu_model=H100 quantization=fp8 tp=4"
        );
        assert_eq!(said("3p1d_conc32"), "decode_workers=1 prefill_workers=3");
        assert_eq!(said("rtx_4090/tensor-parallel-size=2"), "gpu_model=RTX4090 tp=2");
        assert_eq!(said("vllm_vs_sglang/sglang_1104_200_1024_128"), "engine=sglang vllm vs sglang");
    }

    #[test]
    fn all_else_stays() {
        assert_eq!(said("mns32-util0.90/c32"), "mns32 util0.90");
        assert_eq!(said("slots_32/c32"), "slots 32");
        assert_eq!(said("prefix_on_chunked_off"), "prefix-on chunked-off");
        assert_eq!(said("baseline/baseline_c32"), "baseline");
        assert_eq!(said("kv_fp8/ctx_131072"), "kv-fp8 ctx 131072");
        assert_eq!(said("prefill_tp2_decode_tp4"), "prefill tp2 decode tp4");
        assert_eq!(said("eager_vs_graphs/eager"), "eager vs graphs eager");
        assert_eq!(said("c64"), "c64");
    }
}
