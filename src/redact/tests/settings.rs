//! Counts, names with their values, and the blanking of prompts and replies.

use super::super::Redactor;
use super::{WRAPPINGS, as_json, copy, copy_bytes, plain, with_patterns};

fn blanked(text: &str) -> String {
    copy(&Redactor::new(&[], true).unwrap(), text).replace("[REDACTED:text]", "¤")
}

#[test]
fn redactions_are_counted_by_kind() {
    let input = format!("ok\n\nHF_TOKEN=hf_{0} hf_{0} --api-key one two\n", "Z".repeat(34));
    let redactions = copy_bytes(&plain(), input.as_bytes()).1;
    assert_eq!(redactions.counts, [("api_key".to_owned(), 2), ("huggingface".to_owned(), 2)].into());
    assert_eq!(redactions.first_line, Some(3));
}

#[test]
fn a_complete_text_is_never_taken_for_a_cut_one() {
    for text in ["runs/hf_llama", "sk-a", "https://gateway", "eyJa"] {
        assert_eq!(plain().text(text), text);
    }
    assert_eq!(plain().text(&format!("run-hf_{}.log", "Z".repeat(34))), "run-hf_[REDACTED:huggingface].log");
}

#[test]
fn a_name_gives_away_the_whole_of_its_value() {
    let redactor = with_patterns(&[r"tenant=(\w+)"]).unwrap();
    for (name, value, expected) in [
        ("api_key", "two words, one; key", "[REDACTED:api_key]"),
        ("API Key (prod)", "swordfish", "[REDACTED:api_key]"),
        ("env.HF_TOKEN", "swordfish", "[REDACTED:token]"),
        ("token", "hunter2", "[REDACTED:token]"),
        ("Authorization", "Bearer abc", "Bearer [REDACTED:authorization]"),
        ("tenant", "acme", "[REDACTED:custom]"),
        ("note", "ran with password=abc twice", "ran with password=[REDACTED:password] twice"),
        ("MODEL_KEY", "llama-fp8", "llama-fp8"),
        ("api_key", "None", "None"),
        ("a=b", "c", "c"),
        ("empty", "", ""),
    ] {
        assert_eq!(redactor.pair(name, value), (name.to_owned(), expected.to_owned()));
        assert_eq!(redactor.pair(name, expected).1, expected);
    }
}

#[test]
fn the_fingerprint_follows_the_settings() {
    let redactors = [Ok(plain()), Redactor::new(&[], true), with_patterns(&["ab"]), with_patterns(&["a", "b"])];
    let fingerprints: std::collections::BTreeSet<_> = redactors.map(|redactor| redactor.unwrap().fingerprint()).into();
    assert_eq!(fingerprints.len(), 4);
    assert!(fingerprints.contains(&plain().fingerprint()));
}

#[test]
fn texts_in_json_are_blanked_and_figures_kept() {
    for template in [
        r#"{"generated_texts": ["§", "", null, "§"], "errors": ["timeout"], "output_lens": [3], "prompt": "§"}"#,
        "{\n \"generated_texts\": [\n  \"§\",\n  \"§\"\n ],\n \"output\": {\"mean\": 2, \"unit\": \"tokens\"}\n}",
        r#"{"messages": [{"role": "user", "content": "§"}], "request_id": "r1", "request_args": "§"}"#,
    ] {
        for wrap in WRAPPINGS {
            assert_eq!(blanked(&wrap(&template.replace('§', r#"it's \"a\", b\\"#))), wrap(&template.replace('§', "¤")));
        }
    }
}

#[test]
fn logged_requests_are_blanked() {
    for template in [
        "Received request c-1: prompt: '§', params: SamplingParams(n=1), prompt_token_ids: None, lora_request: None.",
        "Generated response c-1: output: '§', finish_reason: stop",
        "body={'messages': [{'role': 'user', 'content': '§'}]}",
    ] {
        let text = template.replace('§', r#"say "a", b\n"#);
        assert_eq!(blanked(&text), template.replace('§', "¤"));
        assert_eq!(blanked(&as_json(&text)), as_json(&template.replace('§', "¤")));
    }
    assert_eq!(blanked("prompt_token_ids: [1, 2], n: 2\n"), "prompt_token_ids: [¤], n: 2\n");
    assert_eq!(blanked("Avg prompt throughput: 1.0, output: 'file'\n"), "Avg prompt throughput: 1.0, output: 'file'\n");
}

#[test]
fn reply_columns_are_blanked_whatever_the_separator() {
    let table =
        "title\r\nts_utc|finish_reason|Reason|text|error\r\n1|stop|a b|\"c|\"\"d\"\"\ne\"|\"x|y\"\r\n2|stop||\"\"|\r\n";
    let expected = "title\r\nts_utc|finish_reason|Reason|text|error\r\n1|stop|¤|\"¤\n\"|\"x|y\"\r\n2|stop||\"\"|\r\n";
    for separator in [",", ";", "\t"] {
        assert_eq!(blanked(&table.replace('|', separator)), expected.replace('|', separator));
    }
}
