//! What holds for every sample, in every wrapping and at every cut.

use std::io::{self, Read};
use std::path::Path;

use super::super::stream::WINDOW;
use super::super::{Redactions, Redactor, has_grown_into};
use super::samples::{self, CLEAN, SECRET_ALPHABET};
use super::{WRAPPINGS, assert_none, copy, copy_bytes, outline, plain};

const ROUNDS: usize = 3_000;

#[test]
fn only_the_secret_changes() {
    let mut failures = Vec::new();
    for sample in samples::with_secrets() {
        for wrap in WRAPPINGS {
            let output = outline(&plain(), &wrap(&sample.text));
            if output != wrap(&sample.expected) {
                failures.push(output);
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn clean_text_survives_with_or_without_a_final_newline() {
    let mut failures = Vec::new();
    for text in CLEAN {
        for text in WRAPPINGS.map(|wrap| wrap(text)).into_iter().chain([text.to_string(), format!("{text}\n")]) {
            let output = copy(&plain(), &text);
            if output != text {
                failures.push(output);
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn a_cut_leaks_at_most_four_characters_and_grows_into_the_whole_copy() {
    let redactor = plain();
    let secrets = samples::with_secrets().into_iter().map(|sample| sample.text).filter(|text| text.len() < 600);
    let mut failures = Vec::new();
    for (index, text) in secrets.chain(CLEAN.iter().map(|text| text.to_string())).enumerate() {
        for text in [WRAPPINGS[0](&text), WRAPPINGS[1 + index % (WRAPPINGS.len() - 1)](&text)] {
            let whole = copy_bytes(&redactor, text.as_bytes()).0;
            for cut in 0..text.len() {
                let output = copy_bytes(&redactor, &text.as_bytes()[..cut]).0;
                let leaked = output.iter().filter(|byte| SECRET_ALPHABET.as_bytes().contains(byte)).count();
                let is_sound = has_grown_into(&output, &whole)
                    && (whole == text.as_bytes() || leaked <= 4)
                    && copy_bytes(&redactor, &output).1.counts.is_empty();
                if !is_sound {
                    failures.push(format!("{cut} bytes of {text:?} gave {:?}", String::from_utf8_lossy(&output)));
                    break;
                }
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn another_last_word_is_not_growth() {
    assert!(!has_grown_into(b"a,1", b"a,2\n"));
    assert!(!has_grown_into(b"key=a\nb", b"key=[REDACTED:secret]\nb"));
}

struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = self.1.usize(1..5000).min(buffer.len());
        self.0.read(&mut buffer[..most])
    }
}

#[test]
fn windows_and_reads_change_nothing() {
    let redactor = Redactor::new(&["port=(\\d+)".to_owned()], true).unwrap();
    let mut block: String = samples::with_secrets().iter().map(|sample| sample.text.clone() + "\n\n\n\n").collect();
    block += &"{\"generated_texts\": [\"one\", \"\", \"t\\\"wo\"], \"prompt\": \"three\"}\n".repeat(100);
    let expected = copy(&redactor, &block);
    let repeats = 2 * WINDOW / block.len();
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..3 {
        let padding = "\n".repeat(rng.usize(..block.len()));
        let input = padding.clone() + &block.repeat(repeats);
        let mut output = Vec::new();
        let redactions = redactor.copy(&mut Trickle(input.as_bytes(), rng.fork()), &mut output).unwrap();
        assert!(output == (padding.clone() + &expected.repeat(repeats)).as_bytes(), "after {} lines", padding.len());
        assert_eq!(redactions.first_line, Some(padding.len() as u64 + 1));
    }
}

#[test]
fn a_value_may_be_longer_than_the_window() {
    let long = "Z\\\"\\\\".repeat(WINDOW / 2);
    let output = copy(&Redactor::new(&[], true).unwrap(), &format!(r#"{{"password": "{long}", "prompt": "{long}"}}"#));
    assert_eq!(output, r#"{"password": "[REDACTED:password]", "prompt": "[REDACTED:text]"}"#);
    assert_eq!(copy(&plain(), &format!("hf_{} x", "Z".repeat(2 * WINDOW))), "hf_[REDACTED:huggingface] x");
}

#[test]
fn lists_keys_and_tables_may_be_longer_than_the_window() {
    let (begin, end) = (["-----BEGIN PRIVATE", "KEY-----"].join(" "), "-----END PRIVATE KEY-----");
    for (opening, item, closing) in [
        ("{\"api_key\": [", "\"§\", ", "null], \"port\": \"80\"}"),
        ("serve --api-key", " §", " --port 80"),
        ("api_keys:", "\n  - §", "\nport: 80"),
        ("password: |", "\n  §", "\nport: 80"),
        ("ms,api_key,note", "\n1,§,\"a,\nb\"", "\n"),
        (&begin, "\nINFO [w1] §", &format!("\nINFO [w1] {end}\nready")),
    ] {
        let text = format!("{opening}{}{closing}", item.repeat(WINDOW / 60));
        let output = outline(&plain(), &text.replace('§', &"ZQ".repeat(32)));
        assert!(output == text.replace('§', "¤"), "{opening}");
    }
}

/// Pieces of samples, glued together at random.
fn jumble(rng: &mut fastrand::Rng, texts: &[String]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let text = texts[rng.usize(..texts.len())].as_bytes();
        let start = rng.usize(..text.len());
        bytes.extend(text[start..].iter().take(rng.usize(1..80)));
        if rng.bool() {
            bytes.extend(rng.choice(b"\"'\\ \n,:=[\xff"));
        }
    }
    bytes
}

#[test]
fn jumbled_input_keeps_json_valid_and_never_panics() {
    let mut texts: Vec<String> = samples::with_secrets().into_iter().map(|sample| sample.text).collect();
    texts.extend(CLEAN.iter().map(|text| text.to_string()));
    texts
        .push("Received request a: prompt: 'b', prompt_token_ids: [1], {\"prompt\": ['c', \"d\"], 'text': 'e'}".into());
    let mut rng = fastrand::Rng::with_seed(3);
    let mut failures = Vec::new();
    for round in 0..ROUNDS {
        let redactor = Redactor::new(&[], round % 2 == 0).unwrap();
        let bytes = jumble(&mut rng, &texts);
        let json = super::as_json(&String::from_utf8_lossy(&bytes));
        let output = copy_bytes(&redactor, json.as_bytes()).0;
        if serde_json::from_slice::<serde_json::Value>(&output).is_err() {
            failures.push(format!("invalid: {json}\n   {}", String::from_utf8_lossy(&output)));
        }
        for once in [output, copy_bytes(&redactor, &bytes).0] {
            let twice = copy_bytes(&redactor, &once).0;
            if once != twice {
                failures.push(format!(
                    "{:?}\n   {:?}",
                    String::from_utf8_lossy(&once),
                    String::from_utf8_lossy(&twice)
                ));
            }
        }
    }
    assert_none(&failures);
}

fn assert_untouched(path: &Path) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| assert_untouched(&entry.unwrap().path()));
    }
    let bytes = std::fs::read(path).unwrap();
    let (output, redactions) = copy_bytes(&plain(), &bytes);
    assert_eq!(redactions, Redactions::default(), "{}", path.display());
    assert!(output == bytes, "{}", path.display());
}

#[test]
#[ignore = "reads ../shared"]
fn the_corpus_passes_byte_for_byte() {
    assert_untouched(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus"));
}
