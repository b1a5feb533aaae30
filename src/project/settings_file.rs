//! Reads `benchlake.toml`. Its text reaches tables, reports and messages, so it passes the redactor like any input.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use toml::{Table, Value};

use super::settings::{Redact, Settings};
use crate::redact::Redactor;
use crate::text::FIXED_SPACES;

/// The one section that is read before the others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RedactSection {
    redact: Redact,
}

pub fn parse(text: &str) -> Result<Settings> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let built_in = Redactor::new(&[], false)?;
    let RedactSection { redact } = toml::from_str(text).map_err(|error| describe(&error, text, &built_in))?;
    let redactor = Redactor::new(&redact.patterns, false)?;
    // Only an error from the text itself knows its line.
    let as_written: Settings = toml::from_str(text).map_err(|error| describe(&error, text, &redactor))?;

    let mut settings: Settings = redacted(toml::from_str(text)?, &redactor).try_into()?;
    // These must work as they are written. They are never stored, and the console redacts messages.
    settings.redact = redact;
    settings.lake = as_written.lake;
    settings.sources = as_written.sources.into_iter().map(|(name, source)| (redactor.text(&name), source)).collect();
    settings.analysis()?;
    Ok(settings)
}

fn redacted(table: Table, redactor: &Redactor) -> Table {
    let mut clean = Table::new();
    for (key, value) in table {
        let value = match value {
            Value::String(text) => Value::String(redactor.pair(&key, &text.replace(FIXED_SPACES, " ")).1),
            Value::Table(inner) => Value::Table(redacted(inner, redactor)),
            Value::Array(items) => Value::Array(items.into_iter().map(|item| redacted_item(item, redactor)).collect()),
            other => other,
        };
        clean.insert(redactor.text(&key), value);
    }
    clean
}

fn redacted_item(item: Value, redactor: &Redactor) -> Value {
    match item {
        Value::String(text) => Value::String(redactor.text(&text)),
        Value::Table(inner) => Value::Table(redacted(inner, redactor)),
        other => other,
    }
}

/// The library's own wording quotes the line, and a value of the wrong type: either may be a secret of no known shape.
fn describe(error: &toml::de::Error, text: &str, redactor: &Redactor) -> anyhow::Error {
    let mut cause = error.message().to_owned();
    if let Some((before, _)) = cause.split_once("string \"")
        && let Some((_, expected)) = cause.rsplit_once("\", expected")
    {
        cause = format!("{before}text, expected{expected}");
    }
    let mut cause = redactor.text(&cause);
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else { return anyhow!(cause) };
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    if text.lines().nth(line - 1).is_some_and(|line| line.contains(FIXED_SPACES)) {
        cause += "; the line has a non-breaking space, which TOML does not take for a space";
    }
    anyhow!("line {line}, column {column}: {cause}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &str) -> String {
        format!("{:#}", parse(text).unwrap_err())
    }

    #[test]
    fn an_error_gives_the_place_and_never_the_value() {
        for (text, place) in [
            ("[redact]\npatterns = ['swordfish", "line 2, column"),
            ("[redact]\npatterns = 'swordfish'", "line 2, column 12: invalid type: text, expected a sequence"),
            ("\n[slo]\napi_key = \"swordfish\"", "line 3, column 11: invalid type: text, expected f64"),
            ("login = 'swordfish'", "line 1, column 1: unknown field `login`"),
            ("swordfish = 1\n[redact]\npatterns = ['sword\\w+']", "unknown field `[REDACTED:custom]`"),
        ] {
            assert!(message(text).contains(place) && !message(text).contains("swordfish"), "{}", message(text));
        }
    }

    #[test]
    fn a_file_may_have_cr_line_ends_and_text_from_a_page() {
        let settings = parse("[pulse]\rengine = 'vllm\u{a0}0.11'\r").unwrap();
        assert_eq!(settings.analysis().unwrap().pulse.engine.as_deref(), Some("vllm 0.11"));
        assert!(message("[pulse]\nengine =\u{a0}'vllm'").contains("the line has a non-breaking space"));
    }

    #[test]
    fn text_is_redacted_and_places_and_patterns_are_kept() {
        let text = "lake = 'corp-1'\nsources.corp-2.path = 'corp-3'\npulse.engine = 'vllm --api-key abc'\n\
                    model_aliases.m = 'corp-4'\nredact.patterns = ['corp-[0-9]', 'corp-5']";
        let settings = parse(text).unwrap();
        assert_eq!(settings.analysis().unwrap().pulse.engine.as_deref(), Some("vllm --api-key [REDACTED:api_key]"));
        assert_eq!(settings.analysis().unwrap().model_name("m"), "[REDACTED:custom]");
        assert_eq!(settings.sources["[REDACTED:custom]"].path, Some("corp-3".into()));
        assert_eq!(settings.lake.as_deref(), Some("corp-1"));
        assert_eq!(settings.redact.patterns, ["corp-[0-9]", "corp-5"]);
    }
}
