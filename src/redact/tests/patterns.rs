//! The user's own patterns.

use super::super::stream::WINDOW;
use super::{as_json, copy, outline, with_patterns};

#[test]
fn a_pattern_replaces_its_first_group_or_its_whole_match() {
    let redactor = with_patterns(&[r"tenant=(\w+)", "[A-Z]{6,}", r"^pin \d+$", r"CORPID-\d+"]).unwrap();
    assert_eq!(
        copy(&redactor, "tenant=acme CORPID-12 password=x\r\npin 12\r\n"),
        "tenant=[REDACTED:custom] [REDACTED:custom] password=[REDACTED:password]\r\n[REDACTED:custom]\r\n"
    );
}

#[test]
fn a_bad_pattern_is_named_by_position_and_never_quoted() {
    let message = |patterns| format!("{:#}", with_patterns(patterns).err().unwrap());
    assert_eq!(message(&["ok", "private("]), "redact pattern 2 is not usable: unclosed group");
    assert_eq!(message(&["a*"]), "redact pattern 1 is not usable: it matches empty text");
}

#[test]
fn a_greedy_pattern_ends_with_its_string_or_cell() {
    let redactor = with_patterns(&[r"corp-\S+", r#""pin":\s*(\S+)"#, "owner .*", r"77\d{3}"]).unwrap();
    for (input, expected) in [
        (r#"{"a":"corp-1","b":2,"c":["corp-3"]}"#, r#"{"a":"¤","b":2,"c":["¤"]}"#),
        (r#"{"pin":"12","b":{"pin":34},"c":5}"#, r#"{"pin":"¤","b":{"pin":"¤"},"c":5}"#),
        (r#"{"a":"corp-1\"x\\","b":"owner me\nnext"}"#, r#"{"a":"¤","b":"¤\nnext"}"#),
        (r#"{"id": -1770012.5, "n": 1}"#, r#"{"id": "¤", "n": 1}"#),
        (r#"INFO sent {"a":"corp-1","b":2} for corp-a"b,c"#, r#"INFO sent {"a":"¤","b":2} for ¤"#),
        ("id,note,ms\n1,corp-1,5\n2,\"corp-2,\"\"x\",6\n", "id,note,ms\n1,¤,5\n2,\"¤\",6\n"),
        ("title\nid;note;ms\r\n1;owner me;5\r\n", "title\nid;note;ms\r\n1;¤;5\r\n"),
    ] {
        assert_eq!(outline(&redactor, input), expected);
    }
}

#[test]
fn no_pattern_breaks_json_or_csv() {
    let patterns = [r"\S+", ".+", "(?s)b.*", r#"[^"]+"#, r"\d", r#"":"#, r"\\", "n.", "u..", r",.", "e", r"\w+\W+\w+"];
    let text = "ab \"c\",\n\\ é 😀 12,5; {\"n\":1}";
    let nested = serde_json::json!({"b": [1, -2.5e3, null, true, {"u": text}], "c": as_json(text), "d": {}});
    let escaped = nested.to_string().replace('é', r"\u00e9").replace('😀', r"\ud83d\ude00");
    for pattern in patterns {
        let redactor = with_patterns(&[pattern]).unwrap();
        for json in [&escaped, &format!("{nested:#}"), &format!("[{nested}]")] {
            let (output, _) = super::copy_bytes(&redactor, json.as_bytes());
            let parsed = serde_json::from_slice::<serde_json::Value>(&output);
            assert!(parsed.is_ok(), "{pattern}: {}", String::from_utf8_lossy(&output));
        }
        let table = format!("one,two,three\n{0}{0}", super::as_csv(text));
        let (output, _) = super::copy_bytes(&redactor, table.as_bytes());
        let widths: Vec<_> =
            csv::Reader::from_reader(&output[..]).byte_records().map(|row| row.unwrap().len()).collect();
        assert_eq!(widths, [3, 3], "{pattern}");
    }
}

#[test]
fn a_document_is_followed_across_windows() {
    let item = r#"{"a":"corp-1","id":1234567700012}"#;
    let items = vec![item; 2 * WINDOW / item.len()].join(", ");
    let output = outline(&with_patterns(&[r"corp-\S+", r"77\d{3}"]).unwrap(), &format!("[{items}]"));
    assert!(output == format!("[{}]", items.replace(item, r#"{"a":"¤","id":"¤"}"#)));
}
