//! Walks JSON of any size one member at a time, and hands each small value to `serde_json`.
//!
//! `serde_json` alone would not do: Python writes bare `NaN` and `Infinity`, a cut file should give the records
//! before the cut, and every record needs its line.

use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The most that [`JsonReader::value`] holds in memory.
pub const MAX_VALUE_BYTES: usize = 64 << 20;
pub const MAX_DEPTH: usize = 100;
/// The most memory that one value, or the kept members of one object, may take once parsed. Many small objects take
/// 40 times their text, so the text's size is no bound.
const MAX_TREE_BYTES: usize = 128 << 20;
/// What `serde_json` takes for each, beside its text. The smallest object has room for 11 members.
const ITEM_BYTES: usize = 32;
const LIST_BYTES: usize = 4 * ITEM_BYTES;
const MEMBER_BYTES: usize = 64;
const OBJECT_BYTES: usize = 640;

/// One whole value, in which bare `NaN` has become `null`, and `Infinity` the string `"inf"` or `"-inf"`.
pub struct RawJson<'a> {
    pub text: &'a str,
    /// The line on which it starts.
    pub line: u64,
}

/// An object that is put together member by member: see [`JsonReader::keep_member`].
pub struct KeptObject {
    pub value: Value,
    bytes: usize,
}

impl Default for KeptObject {
    fn default() -> Self {
        Self { value: Value::Object(Default::default()), bytes: 0 }
    }
}

fn check_tree_size(bytes: usize, line: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_TREE_BYTES,
        "line {line}: one record has so many fields that it would take more than the limit of {} MiB in memory",
        MAX_TREE_BYTES >> 20
    );
    Ok(())
}

impl<'a> RawJson<'a> {
    /// The error has the cause and no place: give it [`Self::line`].
    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(self.text).map_err(|error| {
            let place = format!(" at line {} column {}", error.line(), error.column());
            anyhow!("{}", error.to_string().trim_end_matches(&place))
        })
    }
}

pub struct JsonReader<'a> {
    input: &'a mut dyn BufRead,
    line: u64,
    value: Vec<u8>,
}

impl<'a> JsonReader<'a> {
    pub fn new(input: &'a mut dyn BufRead) -> Self {
        Self::from_line(input, 1)
    }

    /// For input that starts further down a file.
    pub fn from_line(input: &'a mut dyn BufRead, line: u64) -> Self {
        Self { input, line, value: Vec::new() }
    }

    /// The fast way to an object of a known shape: straight from the input's buffer. If it has another shape, is not
    /// strict JSON or runs past the buffer, nothing is consumed and [`Self::value`] must take it.
    pub fn buffered_object<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        if self.peek()? != Some(b'{') {
            return Ok(None);
        }
        let buffer = self.input.fill_buf()?;
        let mut values = serde_json::Deserializer::from_slice(buffer).into_iter();
        let Some(Ok(object)) = values.next() else { return Ok(None) };
        let used = values.byte_offset();
        self.line += memchr::memchr_iter(b'\n', &buffer[..used]).count() as u64;
        self.input.consume(used);
        Ok(Some(object))
    }

    /// The first byte of the next value, or `None` at the end of the input. Between top-level values, this is how
    /// to ask for another.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.input.fill_buf()?;
            let blank = buffer.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            self.line += buffer[..blank].iter().filter(|&&byte| byte == b'\n').count() as u64;
            let next = buffer.get(blank).copied();
            self.input.consume(blank);
            if next.is_some() || blank == 0 {
                return Ok(next);
            }
        }
    }

    /// The line of the next value.
    pub fn line(&mut self) -> Result<u64> {
        self.peek()?;
        Ok(self.line)
    }

    /// Walks an object. `member` must consume the value of each key.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.sequence(b'{', b'}', |json| {
            let key = json.value()?;
            let key: String = key.parse().map_err(|_| anyhow!("line {}: expected a key in quotes", key.line))?;
            json.expect(b':')?;
            member(json, &key)
        })
    }

    /// Reads the next value into an object.
    pub fn keep_member(&mut self, key: &str, object: &mut KeptObject) -> Result<()> {
        let (raw, tree_bytes) = self.sized_value()?;
        object.bytes += ITEM_BYTES + MEMBER_BYTES + key.len() + tree_bytes + raw.text.len();
        check_tree_size(object.bytes, raw.line)?;
        object.value[key] = raw.parse().with_context(|| format!("line {}: `{key}`", raw.line))?;
        Ok(())
    }

    /// Passes over a value of any size.
    pub fn skip(&mut self) -> Result<()> {
        self.skip_at_depth(0)
    }

    fn skip_at_depth(&mut self, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH, "line {}: JSON is nested deeper than the limit of {MAX_DEPTH}", self.line);
        match self.peek()? {
            Some(b'{') => self.object(|json, _| json.skip_at_depth(depth + 1)),
            Some(b'[') => self.array(|json| json.skip_at_depth(depth + 1)),
            _ => self.value().map(drop),
        }
    }

    /// Walks each top-level value, or each item of a top-level list. `each` must consume it.
    pub fn top_level_values(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while let Some(first) = self.peek()? {
            match first {
                b'[' => self.array(&mut each)?,
                _ => each(self)?,
            }
        }
        Ok(())
    }

    /// Walks an array, or a `null` as an empty one. `item` must consume each value.
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.peek()? == Some(b'n') {
            let value = self.value()?;
            ensure!(value.text == "null", "line {}: expected a list", value.line);
            return Ok(());
        }
        self.sequence(b'[', b']', item)
    }

    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        if self.peek()? != Some(close) {
            item(self)?;
            while self.peek()? == Some(b',') {
                self.input.consume(1);
                item(self)?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, wanted: u8) -> Result<()> {
        match self.peek()? {
            Some(byte) if byte == wanted => self.input.consume(1),
            Some(byte) => bail!("line {}: expected `{}`, found `{}`", self.line, wanted as char, byte.escape_ascii()),
            None => bail!("line {}: the file is cut off before its JSON ends", self.line),
        }
        Ok(())
    }

    /// Takes the next value whole, without the blanks between its tokens. It is balanced, but not yet validated.
    pub fn value(&mut self) -> Result<RawJson<'_>> {
        Ok(self.sized_value()?.0)
    }

    /// With about how much memory its lists and objects take once parsed.
    fn sized_value(&mut self) -> Result<(RawJson<'_>, usize)> {
        let line = self.line()?;
        self.value.clear();
        let mut scan = ValueScan::default();
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                let is_scalar = scan.depth == 0 && !scan.in_string && !self.value.is_empty();
                ensure!(is_scalar, "line {}: the file is cut off before its JSON ends", self.line);
                break;
            }
            let (used, done) = scan.feed(buffer, &mut self.value, &mut self.line);
            self.input.consume(used);
            ensure!(scan.depth <= MAX_DEPTH, "line {line}: JSON is nested deeper than the limit of {MAX_DEPTH}");
            ensure!(
                self.value.len() <= MAX_VALUE_BYTES,
                "line {line}: one JSON value is larger than the limit of {} MiB",
                MAX_VALUE_BYTES >> 20
            );
            check_tree_size(scan.tree_bytes, line)?;
            if done {
                break;
            }
        }
        ensure!(!self.value.is_empty(), "line {line}: expected a JSON value");
        if scan.has_capital {
            self.value = without_python_constants(&self.value);
        }
        if simdutf8::basic::from_utf8(&self.value).is_err() {
            self.value = String::from_utf8_lossy(&self.value).into_owned().into_bytes();
        }
        Ok((RawJson { text: simdutf8::basic::from_utf8(&self.value)?, line }, scan.tree_bytes))
    }
}

/// Finds the end of one value, across any number of buffers.
#[derive(Default)]
struct ValueScan {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Outside strings, only `NaN` and `Infinity` have an N or an I.
    has_capital: bool,
    tree_bytes: usize,
}

impl ValueScan {
    /// Copies the value's bytes to `value`, and returns how many were used and whether it ended.
    fn feed(&mut self, buffer: &[u8], value: &mut Vec<u8>, line: &mut u64) -> (usize, bool) {
        let (mut at, mut uncopied) = (0, 0);
        let mut done = false;
        while at < buffer.len() && !done {
            if self.escaped {
                self.escaped = false;
                at += 1;
            } else if self.in_string {
                let Some(found) = memchr::memchr2(b'"', b'\\', &buffer[at..]) else {
                    at = buffer.len();
                    break;
                };
                at += found + 1;
                self.escaped = buffer[at - 1] == b'\\';
                self.in_string = self.escaped;
                done = !self.in_string && self.depth == 0;
            } else {
                match buffer[at] {
                    b',' | b':' | b'}' | b']' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => {
                        done = true;
                        break;
                    }
                    b'"' => self.in_string = true,
                    b',' => self.tree_bytes += ITEM_BYTES,
                    b':' => self.tree_bytes += MEMBER_BYTES,
                    open @ (b'{' | b'[') => {
                        self.tree_bytes += if open == b'{' { OBJECT_BYTES } else { LIST_BYTES };
                        self.depth += 1;
                        done = self.depth > MAX_DEPTH;
                    }
                    b'}' | b']' => {
                        self.depth -= 1;
                        done = self.depth == 0;
                    }
                    b'N' | b'I' => self.has_capital = true,
                    blank @ (b' ' | b'\t' | b'\r' | b'\n') => {
                        *line += u64::from(blank == b'\n');
                        value.extend_from_slice(&buffer[uncopied..at]);
                        let indent = buffer[at + 1..].iter().take_while(|&&byte| byte == b' ').count();
                        at += indent;
                        // A blank between two bare words stays, or `1 2` would read as 12.
                        let splits_word = value.last().is_some_and(|last| !b"{}[],:\" ".contains(last))
                            && buffer.get(at + 1).is_none_or(|next| !b"{}[],:\"".contains(next));
                        if splits_word {
                            value.push(b' ');
                        }
                        uncopied = at + 1;
                    }
                    _ => {}
                }
                at += 1;
            }
        }
        value.extend_from_slice(&buffer[uncopied..at]);
        (at, done)
    }
}

fn without_python_constants(json: &[u8]) -> Vec<u8> {
    use regex::bytes::{Captures, Regex};
    static STRING_OR_CONSTANT: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|NaN|-?Infinity"#).expect("a valid pattern"));
    let replace = |found: &Captures| match &found[0] {
        b"NaN" => b"null".to_vec(),
        b"Infinity" => br#""inf""#.to_vec(),
        b"-Infinity" => br#""-inf""#.to_vec(),
        string => string.to_vec(),
    };
    STRING_OR_CONSTANT.replace_all(json, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use serde_json::json;

    use super::*;

    fn items(text: &[u8], buffer_bytes: usize) -> (Vec<(u64, Value)>, Result<()>) {
        let mut input = BufReader::with_capacity(buffer_bytes, text);
        let mut found = Vec::new();
        let ended = JsonReader::new(&mut input).object(|json, _| {
            json.array(|json| {
                let raw = json.value()?;
                found.push((raw.line, raw.parse()?));
                Ok(())
            })
        });
        (found, ended)
    }

    const SAMPLE: &[u8] = b"{\"runs\": [\n {\"a\": NaN, \"b\": \"NaN \\\" ]\"\n },\n [Infinity, -Infinity], 1.5 ]}";

    #[test]
    fn python_constants_are_read_outside_strings_only() {
        for buffer_bytes in 1..SAMPLE.len() {
            let (found, ended) = items(SAMPLE, buffer_bytes);
            ended.unwrap();
            let expected = [(2, json!({"a": null, "b": "NaN \" ]"})), (4, json!(["inf", "-inf"])), (4, json!(1.5))];
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_cut_file_gives_the_items_before_the_cut() {
        let (found, ended) = items(&SAMPLE[..SAMPLE.len() - 12], 64);
        assert_eq!(found.len(), 1);
        assert_eq!(ended.unwrap_err().to_string(), "line 4: the file is cut off before its JSON ends");
    }

    #[test]
    fn a_missing_comma_does_not_join_numbers() {
        for buffer_bytes in 1..20 {
            assert!(items(b"{\"a\": [[1 \n 2]]}", buffer_bytes).1.is_err());
        }
    }

    #[test]
    fn many_small_objects_are_refused_in_one_member_or_in_many() {
        let keep_all = |text: String| {
            let mut kept = KeptObject::default();
            JsonReader::new(&mut text.as_bytes()).object(|json, key| json.keep_member(key, &mut kept))
        };
        let list = |objects: usize| format!("[{}0]", r#"{"a":1},"#.repeat(objects));
        keep_all(format!(r#"{{"x": {}}}"#, list(1000))).unwrap();
        for text in [format!(r#"{{"x": {}}}"#, list(200_000)), format!(r#"{{"x": {0}, "y": {0}}}"#, list(100_000))] {
            assert!(keep_all(text).unwrap_err().to_string().contains("limit of 128 MiB in memory"));
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let text = format!("{{\"a\": [{}", "[".repeat(100_000));
        assert!(items(text.as_bytes(), 4096).1.unwrap_err().to_string().contains("nested deeper"));
    }
}
