//! A line that a logger wrote as a JSON object.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::host;

const MESSAGE_KEYS: [&str; 4] = ["message", "msg", "MESSAGE", "textPayload"];
const TIME_KEYS: [&str; 4] = ["asctime", "timestamp", "time", "@timestamp"];
const LEVEL_KEYS: [&str; 3] = ["levelname", "level", "severity"];

/// The same as a line of text, if it is such an object. A process tag may stand before it.
pub fn as_text<'a>(payload: &str, text: &'a mut String) -> Option<&'a str> {
    let (tags, object) = payload.split_at(payload.find("{\"")?);
    let is_tagged = tags.starts_with('(') && tags.ends_with(") ");
    if !(tags.is_empty() || is_tagged) || host::is_sdk_entry(object) {
        return None;
    }
    let fields: Map<String, Value> = serde_json::from_str(object).ok()?;
    let field = |keys: &[&str]| keys.iter().find_map(|key| fields.get(*key)?.as_str());
    // Rust's `tracing` nests the message, and names the logger as its `target`.
    let traced = fields.get("fields").and_then(|nested| nested.get("message")?.as_str());
    let message = field(&MESSAGE_KEYS).or(traced)?;

    text.clear();
    text.push_str(tags);
    if let Some(Value::Number(pid)) = fields.get("process") {
        write!(text, "(pid={pid}) ").ok()?;
    }
    let mut header = String::new();
    for part in [field(&TIME_KEYS), field(&LEVEL_KEYS)].into_iter().flatten() {
        write!(header, "{} ", part.to_uppercase()).ok()?;
    }
    if let (Some(_), Some(logger)) = (traced, field(&["target"])) {
        write!(header, "{logger}: ").ok()?;
    }
    for line in message.lines().chain(field(&["exc_info"]).unwrap_or_default().lines()) {
        write!(text, "{header}{line}\r").ok()?;
    }
    Some(text)
}
