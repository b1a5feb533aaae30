//! A user's SQL for DuckDB. It is only cut into statements here: DuckDB alone judges it.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

/// The first words of the statements that give rows, and that DuckDB takes after `FROM`.
const QUERY_STARTS: [&str; 12] =
    ["(", "select", "with", "from", "values", "table", "pivot", "unpivot", "describe", "desc", "summarize", "show"];

pub struct Script {
    /// The statements before the last, such as `CREATE MACRO`.
    pub(super) preparation: String,
    /// Without its semicolon.
    pub(super) last: String,
    ends_in_query: bool,
}

impl Script {
    pub fn parse(sql: &str) -> Result<Self> {
        let sql = sql.replace("\r\n", "\n").replace('\r', "\n");
        // DuckDB has PostgreSQL's strings and comments.
        let mut tokens =
            Tokenizer::new(&PostgreSqlDialect {}, &sql).tokenize_with_location().context("cannot read the query")?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let statements = tokens.split(|token| token.token == Token::SemiColon);
        let mut statements = statements.filter(|statement| !statement.is_empty()).collect_vec();
        let last = statements.pop().context("the query is empty")?;
        ensure!(
            !statements.into_iter().any(is_query),
            "give one query at a time: only statements such as SET and CREATE MACRO may come before it"
        );
        let (start, end) = (offset(&sql, last[0].span.start), offset(&sql, last[last.len() - 1].span.end));
        Ok(Self {
            preparation: sql[..start].to_owned(),
            last: sql[start..end].to_owned(),
            ends_in_query: is_query(last),
        })
    }

    /// False for such as `EXPLAIN` and `COPY`.
    pub fn ends_in_query(&self) -> bool {
        self.ends_in_query
    }

    /// Whether the name is anywhere in its text.
    pub fn mentions(&self, table_name: &str) -> bool {
        let words = [&self.preparation, &self.last].into_iter();
        let mut words = words.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| word.eq_ignore_ascii_case(table_name))
    }
}

fn is_query(statement: &[TokenWithSpan]) -> bool {
    QUERY_STARTS.contains(&statement[0].token.to_string().to_lowercase().as_str())
}

/// A location counts lines and characters, from 1.
fn offset(sql: &str, location: Location) -> usize {
    let line_start: usize = sql.split_inclusive('\n').take(location.line as usize - 1).map(str::len).sum();
    let before: usize = sql[line_start..].chars().take(location.column as usize - 1).map(char::len_utf8).sum();
    line_start + before
}

#[cfg(test)]
mod tests {
    use super::Script;

    #[test]
    fn only_a_bare_semicolon_ends_a_statement() {
        let script =
            Script::parse("SET x = 'é;';\r\n/* ; */ FROM \"a;b\" -- ;\nSELECT $$;$$, E'\\';', 'é';; -- end").unwrap();
        assert_eq!(script.preparation, "SET x = 'é;';\n/* ; */ ");
        assert_eq!(script.last, "FROM \"a;b\" -- ;\nSELECT $$;$$, E'\\';', 'é'");
        assert!(script.ends_in_query());
    }
}
