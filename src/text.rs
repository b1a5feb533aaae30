//! Numbers and users' text, as people read them.

use itertools::Itertools;

use crate::stats::round;

/// Users' text as Markdown that shows just that text, on one line, also in a table cell.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let characters = text.chars().collect_vec();
    for (at, &character) in characters.iter().enumerate() {
        let is_inside_word = at > 0
            && characters[at - 1].is_alphanumeric()
            && characters.get(at + 1).is_some_and(|next| next.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_word => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', character]),
            '#' if at == 0 => escaped.push_str("\\#"),
            _ if character.is_control() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// With thousands separators, and four significant digits or all the whole ones: 210,437, 170.1, 0.005885.
pub fn number(value: f64) -> String {
    let magnitude = if value == 0.0 { 0 } else { value.abs().log10().floor() as i32 };
    let rounded = round(value, (3 - magnitude).max(0)).abs().to_string();
    let (whole, fraction) = rounded.split_at(rounded.find('.').unwrap_or(rounded.len()));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    format!("{}{groups}{fraction}", if value < 0.0 { "-" } else { "" })
}

/// A share from 0 to 1, to a tenth of a percent: "64.7%".
pub fn percent(share: f64) -> String {
    format!("{}%", round(share * 100.0, 1))
}

/// "1 boot", "1,200 boots".
pub fn count(how_many: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many as f64), if how_many == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let printed = [210_437.0, 170.14, 0.005_885_3, -1234.5, 0.0].map(number);
        assert_eq!(printed, ["210,437", "170.1", "0.005885", "-1,235", "0"]);
    }

    #[test]
    fn markup_stays_text() {
        assert_eq!(escape("a_b | _c_\n<img>[x](y)"), r"a_b \| \_c\_ &lt;img&gt;\[x\](y)");
    }
}
