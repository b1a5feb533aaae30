//! Functions of text, of JSON kept as text, and of lists.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use polars::prelude::{DataType, Expr, concat_list, concat_str, lit, when};
use serde_json::value::RawValue;

use super::typed::{Typed, int, per_row, unify};
use crate::table::Value;

const TEXT: DataType = DataType::String;

/// A function of arguments that are all text.
fn of_texts(arguments: &[Typed], kind: &DataType, function: fn(&[&str]) -> Result<Value>) -> Result<Typed> {
    let arguments: Vec<Typed> = arguments.iter().map(|argument| argument.to(&TEXT)).try_collect()?;
    let row = move |row: &[Value]| {
        function(&row.iter().map(|value| if let Value::Text(text) = value { text.as_str() } else { "" }).collect_vec())
    };
    per_row(&arguments, kind, Box::new(row))
}

fn text_value(text: &str) -> Result<Value> {
    Ok(Value::Text(text.into()))
}

pub fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    if let Some(list) = arguments.first().filter(|first| first.kind.is_list()) {
        return on_list(name, &list.beside(&arguments[1..]), &arguments[1..]);
    }
    let printed = |values: &[Typed]| values.iter().map(|value| value.cast(&TEXT, false)).collect::<Result<Vec<_>>>();
    let joined = |values: &[Typed], separator: &str, skips_nulls| -> Result<Typed> {
        let parts = printed(values)?.into_iter().map(|value| value.expr).collect_vec();
        Ok(Typed::new(concat_str(parts, separator, skips_nulls), TEXT))
    };
    Ok(Some(match (name, arguments) {
        ("||", [left, right]) if left.constant.is_some() && right.constant.is_some() => {
            of_texts(&printed(arguments)?, &TEXT, |parts| text_value(&parts.concat()))?
        }
        ("||", [_, _]) => joined(arguments, "", false)?,
        ("concat", [_, ..]) => joined(arguments, "", true)?,
        ("concat_ws", [separator, rest @ ..]) if !rest.is_empty() => {
            joined(rest, separator.text().context("write the separator of concat_ws in quotes")?, true)?
        }
        ("contains", [text, part]) if part.text().is_some() => {
            Typed::new(text.to(&TEXT)?.expr.str().contains_literal(part.expr()), DataType::Boolean)
        }
        ("contains", [_, _]) => {
            of_texts(arguments, &DataType::Boolean, |row| Ok(Value::Bool(row[0].contains(row[1]))))?
        }
        ("strpos", [_, _]) => of_texts(arguments, &DataType::Int64, |row| {
            Ok(Value::Int(row[0].find(row[1]).map_or(0, |at| row[0][..at].chars().count() as i64 + 1)))
        })?,
        ("replace", [_, _, _]) => of_texts(arguments, &TEXT, |row| {
            if row[1].is_empty() { text_value(row[0]) } else { text_value(&row[0].replace(row[1], row[2])) }
        })?,
        ("substr", [text, from, length]) => {
            let arguments = [text.to(&TEXT)?, from.to(&DataType::Int64)?, length.to(&DataType::Int64)?];
            per_row(&arguments, &TEXT, Box::new(substring))?
        }
        ("like pattern", [_, _]) => of_texts(arguments, &TEXT, |row| like_as_regex(row[0], row[1].chars().next()))?,
        ("json_extract", [_, _]) => {
            of_texts(&printed(arguments)?, &TEXT, |row| json_at(row[0], row[1])?.map_or(Ok(Value::Null), text_value))?
        }
        ("json_extract_string", [_, _]) => {
            of_texts(&printed(arguments)?, &TEXT, |row| match json_at(row[0], row[1])? {
                None | Some("null") => Ok(Value::Null),
                Some(json) => text_value(serde_json::from_str::<String>(json).as_deref().unwrap_or(json)),
            })?
        }
        ("list_value", [_, ..]) => {
            let items = unify(arguments)?;
            let list = concat_list(items.iter().map(Typed::expr).collect_vec())?;
            Typed::new(list, DataType::List(Box::new(items[0].kind.clone())))
        }
        ("regexp_matches" | "regexp_extract" | "regexp_replace", _) => return with_regex(name, arguments),
        _ => return as_polars_has_it(name, arguments),
    }))
}

/// The functions that Polars has, with DuckDB's meaning.
fn as_polars_has_it(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let Some((first, rest)) = arguments.split_first() else { return Ok(None) };
    let text = || -> Result<_> { Ok(first.to(&TEXT)?.beside(rest).expr.str()) };
    let (expr, kind) = match (name, rest) {
        ("length", []) => (text()?.len_chars(), DataType::Int64),
        ("strlen", []) => (text()?.len_bytes(), DataType::Int64),
        ("lower", []) => (text()?.to_lowercase(), TEXT),
        ("upper", []) => (text()?.to_uppercase(), TEXT),
        ("reverse", []) => (text()?.reverse(), TEXT),
        ("ltrim", [characters]) => (text()?.strip_chars_start(characters.to(&TEXT)?.expr), TEXT),
        ("rtrim", [characters]) => (text()?.strip_chars_end(characters.to(&TEXT)?.expr), TEXT),
        ("starts_with", [start]) => (text()?.starts_with(start.to(&TEXT)?.expr), DataType::Boolean),
        ("ends_with", [end]) => (text()?.ends_with(end.to(&TEXT)?.expr), DataType::Boolean),
        ("lpad" | "rpad", [length, fill]) => {
            let fill = fill.text().and_then(|fill| fill.chars().exactly_one().ok());
            let fill = fill.with_context(|| format!("{name} fills with one character, in quotes"))?;
            let length = length.to(&DataType::Int64)?.expr;
            let padded = if name == "lpad" {
                text()?.pad_start(length.clone(), fill)
            } else {
                text()?.pad_end(length.clone(), fill)
            };
            (padded.str().slice(int(0), length), TEXT)
        }
        ("string_to_array", [by]) => (text()?.split(by.to(&TEXT)?.expr), DataType::List(Box::new(TEXT))),
        ("split_part", [by, place]) => {
            let parts = text()?.split(by.to(&TEXT)?.expr);
            let part = item_at(parts.clone(), place, TEXT)?.expr.fill_null(lit(""));
            return Ok(Some(Typed::new(part, TEXT).only_if(parts.is_not_null())));
        }
        _ => return Ok(None),
    };
    Ok(Some(Typed::new(expr.cast(kind.clone()), kind)))
}

/// Counting from 1, or from -1 at the end.
fn item_at(list: Expr, place: &Typed, kind: DataType) -> Result<Typed> {
    let place = place.to(&DataType::Int64)?.expr;
    let index = when(place.clone().gt(0)).then(place.clone() - int(1)).otherwise(place.clone());
    Ok(Typed::new(list.list().get(index, true), kind).only_if(place.neq(0)))
}

fn with_regex(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let written = |pattern: &Typed| -> Result<regex::Regex> {
        Ok(regex::Regex::new(pattern.text().context("write the pattern in quotes")?)?)
    };
    Ok(Some(match (name, arguments) {
        ("regexp_matches", [text, pattern]) => {
            let (text, pattern) = (text.to(&TEXT)?.beside(&arguments[1..]), pattern.to(&TEXT)?);
            Typed::new(text.expr.str().contains(pattern.expr, true), DataType::Boolean)
        }
        ("regexp_extract", [text, pattern, group]) => {
            let group = usize::try_from(group.int().context("write the group's number")?)?;
            let pattern = written(pattern)?;
            let extract = move |row: &[Value]| {
                let text = row[0].to_string();
                text_value(
                    pattern.captures(&text).and_then(|groups| groups.get(group)).map_or("", |found| found.as_str()),
                )
            };
            per_row(&[text.to(&TEXT)?], &TEXT, Box::new(extract))?
        }
        ("regexp_replace", [text, pattern, with, flags]) => {
            ensure!(matches!(flags.text(), Some("" | "g")), "the only flag of regexp_replace is 'g'");
            let (pattern, limit) = (written(pattern)?, usize::from(flags.text() == Some("")));
            let with = with.text().context("write the replacement in quotes")?.replace('$', "$$");
            let with = regex::Regex::new(r"\\(\d)")?.replace_all(&with, "$${$1}").into_owned();
            let replace = move |row: &[Value]| text_value(&pattern.replacen(&row[0].to_string(), limit, &with));
            per_row(&[text.to(&TEXT)?], &TEXT, Box::new(replace))?
        }
        _ => return Ok(None),
    }))
}

fn on_list(name: &str, list: &Typed, rest: &[Typed]) -> Result<Option<Typed>> {
    let item = list.kind.inner_dtype().cloned().unwrap_or(DataType::Null);
    Ok(Some(match (name, rest) {
        ("length", []) => Typed::new(list.expr().list().len().cast(DataType::Int64), DataType::Int64),
        ("contains" | "list_contains", [wanted]) => {
            Typed::new(list.expr().list().contains(wanted.to(&item)?.expr, false), DataType::Boolean)
        }
        ("list_extract", [place]) => item_at(list.expr(), place, item)?,
        ("array_to_string", [separator]) => {
            let texts = list.expr().cast(DataType::List(Box::new(TEXT)));
            let separator = lit(separator.text().context("write the separator in quotes")?);
            Typed::new(texts.list().join(separator, true), TEXT)
        }
        _ => return Ok(None),
    }))
}

/// A negative start counts from the end, and a negative length goes backwards.
fn substring(row: &[Value]) -> Result<Value> {
    let [Value::Text(text), Value::Int(from), Value::Int(length)] = row else { return Ok(Value::Null) };
    let start = if *from < 0 { text.chars().count() as i64 + from } else { from - 1 };
    let end = start.saturating_add(*length);
    let (first, last) = (start.min(end).max(0) as usize, start.max(end).max(0) as usize);
    Ok(Value::Text(text.chars().take(last).skip(first).collect()))
}

fn like_as_regex(pattern: &str, escape: Option<char>) -> Result<Value> {
    let mut regex = String::from("^");
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            _ if Some(character) == escape => {
                let next = characters.next().context("a LIKE pattern ends with its escape character")?;
                regex += &regex::escape(&next.to_string());
            }
            '%' => regex += ".*",
            '_' => regex += ".",
            _ => regex += &regex::escape(&character.to_string()),
        }
    }
    text_value(&(regex + "$"))
}

/// The JSON text at a key, an index, or a path such as `$.a."b.c"[0]`.
fn json_at<'a>(json: &'a str, path: &str) -> Result<Option<&'a str>> {
    let mut json = serde_json::from_str::<&RawValue>(json).context("the text is not JSON")?.get();
    for step in json_steps(path)? {
        let member = || serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok()?.remove(step);
        let item = || serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(step.parse::<usize>().ok()?).copied();
        let Some(found) = member().or_else(item) else { return Ok(None) };
        json = found.get();
    }
    Ok(Some(json))
}

fn json_steps(path: &str) -> Result<Vec<&str>> {
    let Some(mut rest) = path.strip_prefix('$') else {
        return Ok(path.strip_prefix('/').map_or(vec![path], |pointer| pointer.split('/').collect()));
    };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let quoted = || rest.strip_prefix(".\"")?.split_once('"');
        let index = || rest.strip_prefix('[')?.split_once(']').filter(|(index, _)| index.parse::<usize>().is_ok());
        let key = || rest.strip_prefix('.').map(|key| key.split_at(key.find(['.', '[']).unwrap_or(key.len())));
        match quoted().or_else(index).or_else(key) {
            Some((step, after)) if !step.is_empty() && step != "*" => {
                steps.push(step);
                rest = after;
            }
            _ => bail!("'{path}' is not a JSON path such as '$.a.b[0]'"),
        }
    }
    Ok(steps)
}
