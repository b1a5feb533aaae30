//! A harness's arguments, as Python printed them or as someone typed them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// By their names in Python, such as `num_prompts`. Values are text, a list of texts, or null for `None`.
pub type Arguments = Map<String, Value>;

/// From what follows `Namespace(`.
pub fn printed(text: &str) -> Arguments {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\w+)=('[^']*'|"[^"]*"|\[[^\]]*\]|\{[^}]*\}|<[^>]*>|[^,)]*)[,)]"#).expect("a valid pattern")
    });
    let mut arguments = Arguments::new();
    for found in ARGUMENT.captures_iter(text) {
        let value = match (&found[2], found[2].strip_prefix('[')) {
            ("None", _) => Value::Null,
            (_, Some(list)) => list.trim_end_matches(']').split(", ").map(unquoted).collect(),
            (text, None) => unquoted(text).into(),
        };
        arguments.entry(&found[1]).or_insert(value);
    }
    arguments
}

/// From the flags of a shell command. A value that the shell would work out is left out.
pub fn typed(command: &str) -> Arguments {
    let is_end = |word: &&str| word.starts_with(['|', '>', ';', '&']) || word.starts_with("2>");
    let words: Vec<&str> = command.split(' ').take_while(|word| !is_end(word)).collect();
    let mut arguments = Arguments::new();
    for (at, word) in words.iter().enumerate() {
        let Some(flag) = word.strip_prefix("--") else { continue };
        let (name, values): (_, Vec<&str>) = match flag.split_once('=') {
            Some((name, value)) => (name, vec![value]),
            None => (flag, words[at + 1..].iter().copied().take_while(|word| !word.starts_with("--")).collect()),
        };
        let value = match values.first() {
            None => "True".into(),
            Some(value) if value.contains(['$', '{', '<']) => continue,
            Some(_) if name == "metadata" => {
                values.into_iter().filter(|pair| !pair.contains('$')).map(unquoted).collect()
            }
            Some(value) => unquoted(value).into(),
        };
        arguments.insert(name.trim_end_matches('`').replace('-', "_"), value);
    }
    arguments
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['\'', '"', '`', ';'])
}
