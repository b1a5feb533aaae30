//! Every function that a query may call.

#[rustfmt::skip]
pub const AGGREGATES: &[&str] = &[
    "count", "count_if", "sum", "avg", "min", "max", "bool_and", "bool_or", "median", "quantile_cont", "quantile_disc",
    "stddev", "stddev_pop", "variance", "var_pop", "corr", "first", "last", "any_value", "arg_min", "arg_max",
    "array_agg", "string_agg",
];

pub const WINDOW_FUNCTIONS: &[&str] = &[
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "first_value",
    "last_value",
];

const OF_ANY_TYPE: &[&str] = &["coalesce", "greatest", "least"];

#[rustfmt::skip]
const OF_NUMBERS: &[&str] = &[
    "abs", "round", "trunc", "pow", "pi", "ceil", "floor", "sqrt", "cbrt", "exp", "ln", "log2", "log10", "sin", "cos",
    "tan", "asin", "acos", "atan", "degrees", "radians",
];

#[rustfmt::skip]
const OF_TEXT_AND_LISTS: &[&str] = &[
    "concat", "concat_ws", "length", "strlen", "contains", "strpos", "substr", "replace", "regexp_matches", "lower",
    "upper", "reverse", "ltrim", "rtrim", "starts_with", "ends_with", "lpad", "rpad", "split_part", "string_to_array",
    "json_extract", "json_extract_string", "list_contains", "list_extract", "list_value", "array_to_string", "unnest",
];

const OF_TIMES: &[&str] =
    &["date_part", "date_trunc", "date_diff", "time_bucket", "epoch_ms", "epoch_us", "to_timestamp", "strftime", "now"];

/// A function's name here, then its other names.
pub const SYNONYMS: &[(&str, &[&str])] = &[
    ("%", &["mod"]),
    ("arg_max", &["max_by", "argmax"]),
    ("arg_min", &["min_by", "argmin"]),
    ("array_agg", &["list"]),
    ("array_to_string", &["list_to_string"]),
    ("avg", &["mean"]),
    ("case", &["if"]),
    ("ceil", &["ceiling"]),
    ("coalesce", &["ifnull"]),
    ("count_if", &["countif"]),
    ("date_diff", &["datediff"]),
    ("date_part", &["datepart"]),
    ("date_trunc", &["datetrunc"]),
    ("ends_with", &["suffix"]),
    ("length", &["len", "char_length", "character_length", "array_length"]),
    ("list_contains", &["array_contains", "list_has", "array_has"]),
    ("list_extract", &["array_extract", "array_get"]),
    ("lower", &["lcase"]),
    ("now", &["current_timestamp"]),
    ("pow", &["power"]),
    ("quantile_cont", &["percentile_cont"]),
    ("quantile_disc", &["percentile_disc", "quantile"]),
    ("regexp_matches", &["regexp_like"]),
    ("starts_with", &["prefix"]),
    ("stddev", &["stddev_samp", "stdev"]),
    ("string_agg", &["group_concat", "listagg"]),
    ("string_to_array", &["string_split", "str_split", "split"]),
    ("strlen", &["octet_length"]),
    ("strpos", &["instr"]),
    ("substr", &["substring"]),
    ("upper", &["ucase"]),
    ("variance", &["var_samp", "var"]),
];

/// Name, number of arguments and definition.
pub const DEFINED: &[(&str, usize, &str)] = &[
    ("between", 3, "$1 >= $2 AND $1 <= $3"),
    ("nullif", 2, "CASE WHEN $1 = $2 THEN NULL ELSE $1 END"),
    ("round", 1, "round($1, 0)"),
    ("isnan", 1, "$1 = CAST('nan' AS DOUBLE)"),
    ("isinf", 1, "abs($1) = CAST('inf' AS DOUBLE)"),
    ("isfinite", 1, "abs($1) < CAST('inf' AS DOUBLE)"),
    ("log", 1, "log10($1)"),
    ("log", 2, "log10($2) / log10($1)"),
    ("sign", 1, "CASE WHEN $1 > 0 THEN 1 WHEN $1 < 0 THEN -1 WHEN $1 = 0 THEN 0 END"),
    ("left", 2, "substr($1, 1, CASE WHEN $2 < 0 THEN greatest(length($1) + $2, 0) ELSE $2 END)"),
    ("right", 2, "substr($1, CASE WHEN $2 < 0 THEN 1 - $2 WHEN $2 >= 0 THEN greatest(length($1) - $2, 0) + 1 END)"),
    ("substr", 2, "substr($1, $2, 4294967295)"),
    ("trim", 1, "trim($1, ' ')"),
    ("trim", 2, "ltrim(rtrim($1, $2), $2)"),
    ("ltrim", 1, "ltrim($1, ' ')"),
    ("rtrim", 1, "rtrim($1, ' ')"),
    ("regexp_matches", 3, "regexp_matches($1, '(?' || $3 || ')' || $2)"),
    ("regexp_full_match", 2, "regexp_matches($1, '^(?:' || $2 || ')$')"),
    ("regexp_extract", 2, "regexp_extract($1, $2, 0)"),
    ("regexp_replace", 3, "regexp_replace($1, $2, $3, '')"),
    ("date", 1, "CAST($1 AS DATE)"),
    ("current_date", 0, "CAST(now() AS DATE)"),
    ("today", 0, "CAST(now() AS DATE)"),
    ("epoch", 1, "date_part('epoch', $1)"),
    ("year", 1, "date_part('year', $1)"),
    ("month", 1, "date_part('month', $1)"),
    ("week", 1, "date_part('week', $1)"),
    ("day", 1, "date_part('day', $1)"),
    ("dayofweek", 1, "date_part('dow', $1)"),
    ("hour", 1, "date_part('hour', $1)"),
    ("minute", 1, "date_part('minute', $1)"),
    ("second", 1, "date_part('second', $1)"),
];

pub fn all() -> impl Iterator<Item = &'static str> {
    let lists = [OF_ANY_TYPE, OF_NUMBERS, OF_TEXT_AND_LISTS, OF_TIMES, AGGREGATES, WINDOW_FUNCTIONS];
    let synonyms = SYNONYMS.iter().map(|(_, others)| *others);
    lists.into_iter().chain(synonyms).flatten().copied().chain(DEFINED.iter().map(|(name, ..)| *name))
}
