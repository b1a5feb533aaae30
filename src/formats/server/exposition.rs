//! One sample line of the Prometheus text format or of OpenMetrics.

use std::borrow::Cow;

use thiserror::Error;

const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Debug, PartialEq)]
pub struct SampleLine<'a> {
    pub name: Cow<'a, str>,
    /// Sorted by name, without the empty ones, which mean the same as absent.
    pub labels: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    pub value: f64,
    pub timestamp: Option<f64>,
    pub exemplar: Option<&'a str>,
}

#[derive(Debug, Error, PartialEq)]
pub enum SyntaxError {
    #[error("expected a sample such as `name{{label=\"value\"}} 1`")]
    NotASample,
    #[error("expected labels such as `{{name=\"value\"}}`; the line may be cut off")]
    Labels,
    #[error("a label is given twice")]
    RepeatedLabel,
    #[error("expected a number as the sample's value")]
    Value,
    #[error("expected at most a timestamp after the sample's value")]
    Timestamp,
}

/// Reads `name{label="value",…} value [timestamp] [# exemplar]`, or the same with a quoted name inside the braces.
pub fn parse_sample(line: &str) -> Result<SampleLine<'_>, SyntaxError> {
    let mut rest = line;
    let mut name = bare_name(&mut rest).map(Cow::Borrowed);
    let mut labels = Vec::new();
    if skip(&mut rest, '{') {
        read_labels(&mut rest, &mut name, &mut labels).ok_or(SyntaxError::Labels)?;
    } else if !rest.starts_with(BLANKS) {
        return Err(SyntaxError::NotASample);
    }
    let name = name.ok_or(SyntaxError::NotASample)?;
    labels.sort_unstable();
    if labels.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(SyntaxError::RepeatedLabel);
    }
    labels.retain(|(_, value)| !value.is_empty());

    let (numbers, exemplar) = match rest.split_once('#') {
        Some((numbers, exemplar)) => (numbers, Some(exemplar.trim())),
        None => (rest, None),
    };
    let mut numbers = numbers.split_ascii_whitespace();
    let value = numbers.next().and_then(number).ok_or(SyntaxError::Value)?;
    let timestamp = match numbers.next() {
        Some(text) => Some(number(text).ok_or(SyntaxError::Timestamp)?),
        None => None,
    };
    if numbers.next().is_some() {
        return Err(SyntaxError::Timestamp);
    }
    Ok(SampleLine { name, labels, value, timestamp, exemplar })
}

/// Also `NaN`, `+Inf` and `-Inf`.
pub fn number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// The family and type of a `# TYPE` line, given what follows the `#`.
pub fn parse_type(comment: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut rest = comment.trim_start().strip_prefix("TYPE")?.strip_prefix(BLANKS)?.trim_start();
    let family = any_name(&mut rest)?;
    let kind = rest.trim();
    let is_a_word = !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_a_word { Some((family, kind)) } else { None }
}

fn read_labels<'a>(
    rest: &mut &'a str,
    name: &mut Option<Cow<'a, str>>,
    labels: &mut Vec<(Cow<'a, str>, Cow<'a, str>)>,
) -> Option<()> {
    while !skip(rest, '}') {
        *rest = rest.trim_ascii_start();
        let is_quoted = rest.starts_with('"');
        let key = any_name(rest)?;
        if skip(rest, '=') {
            labels.push((key, quoted(rest)?));
        } else if !is_quoted || name.replace(key).is_some() {
            return None;
        }
        if !skip(rest, ',') {
            return if skip(rest, '}') { Some(()) } else { None };
        }
    }
    Some(())
}

/// Takes a character, and the blanks before it, if it comes next.
fn skip(rest: &mut &str, wanted: char) -> bool {
    let Some(after) = rest.trim_ascii_start().strip_prefix(wanted) else { return false };
    *rest = after;
    true
}

fn any_name<'a>(rest: &mut &'a str) -> Option<Cow<'a, str>> {
    bare_name(rest).map(Cow::Borrowed).or_else(|| quoted(rest))
}

fn bare_name<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let length = rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':')).count();
    let (name, after) = rest.split_at(length);
    if name.bytes().next()?.is_ascii_digit() {
        return None;
    }
    *rest = after;
    Some(name)
}

fn quoted<'a>(rest: &mut &'a str) -> Option<Cow<'a, str>> {
    let mut unread = rest.trim_ascii_start().strip_prefix('"')?;
    let mut text = Cow::Borrowed("");
    loop {
        let (plain, special) = unread.split_at(memchr::memchr2(b'"', b'\\', unread.as_bytes())?);
        text += plain;
        if let Some(after) = special.strip_prefix('"') {
            *rest = after;
            return Some(text);
        }
        let (meaning, length) = match special.as_bytes().get(1)? {
            b'n' => ("\n", 2),
            b'"' => ("\"", 2),
            b'\\' => ("\\", 2),
            _ => ("\\", 1),
        };
        text += meaning;
        unread = &special[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_values_may_hold_any_punctuation() {
        let sample = parse_sample(r#"a:b { z="x,y} #=\"\\\n", empty="", a="C:\dir", }	8.5e+06 17"#).unwrap();
        assert_eq!(sample.labels, [("a".into(), r"C:\dir".into()), ("z".into(), "x,y} #=\"\\\n".into())]);
        assert_eq!((&*sample.name, sample.value, sample.timestamp), ("a:b", 8.5e6, Some(17.0)));
    }

    #[test]
    fn quoted_names_and_exemplars_are_read() {
        let sample = parse_sample(r#"{"a.b","x.y"="é"} +Inf # {trace_id="x"} 0.5"#).unwrap();
        assert_eq!((&*sample.name, sample.value, sample.timestamp), ("a.b", f64::INFINITY, None));
        assert_eq!(sample.exemplar, Some(r#"{trace_id="x"} 0.5"#));
        assert_eq!(parse_sample("a{} 1").unwrap().labels, []);
    }

    #[test]
    fn each_fault_is_named() {
        let faults = [
            ("<html>", SyntaxError::NotASample),
            ("a{b=\"c", SyntaxError::Labels),
            ("a{b=\"c\",b=\"d\"} 1", SyntaxError::RepeatedLabel),
            ("a 1,5", SyntaxError::Value),
            ("a 1 2 3", SyntaxError::Timestamp),
        ];
        for (line, fault) in faults {
            assert_eq!(parse_sample(line), Err(fault), "{line}");
        }
    }
}
