//! SQL expressions to [`Term`]s. Whatever is not listed here is refused.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator as Op, Expr, NamedWindowDefinition, OrderByExpr, UnaryOperator};

use super::refusal::unsupported;
use super::scope::Scope;
use super::term::{Asks, Sort, Term};
use crate::table::Value;

pub struct Resolver<'a> {
    pub scope: &'a Scope<'a>,
    pub windows: &'a [NamedWindowDefinition],
    /// In the definition of a function, `$1`, `$2`… stand for its arguments.
    is_definition: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(scope: &'a Scope<'a>, windows: &'a [NamedWindowDefinition]) -> Self {
        Self { scope, windows, is_definition: false }
    }

    pub fn of_definition(scope: &'a Scope<'a>) -> Self {
        Self { scope, windows: &[], is_definition: true }
    }

    pub fn terms(&self, exprs: &[Expr]) -> Result<Vec<Term>> {
        exprs.iter().map(|expr| self.term(expr)).collect()
    }

    pub fn order(&self, order: &[OrderByExpr]) -> Result<Vec<Sort<Term>>> {
        order.iter().map(|key| Ok(sort(key, self.term(&key.expr)?))).collect()
    }

    fn call(&self, name: &str, arguments: &[&Expr]) -> Result<Term> {
        self.named(name, arguments.iter().map(|argument| self.term(argument)).try_collect()?)
    }

    pub fn term(&self, expr: &Expr) -> Result<Term> {
        match expr {
            Expr::Identifier(name) => self.scope.resolve(None, &name.value),
            Expr::CompoundIdentifier(parts) if parts.len() == 2 => {
                self.scope.resolve(Some(&parts[0].value), &parts[1].value)
            }
            Expr::Value(value) => self.literal(&value.value),
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Plus, expr: inner } => self.term(inner),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => self.call("not", &[expr]),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Ok(match self.term(expr)? {
                Term::Literal(Value::Int(value)) => Term::Literal(Value::Int(-value)),
                Term::Literal(Value::Float(value)) => Term::Literal(Value::Float(-value)),
                other => Term::call("*", [other, Term::Literal(Value::Int(-1))]),
            }),
            Expr::BinaryOp { left, op, right } => self.operator(left, op, right),
            Expr::Function(function) => self.function(function),
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Subquery(query) => Ok(Term::Subquery(query.clone(), Asks::Value)),
            _ => self.condition(expr),
        }
    }

    fn case(&self, operand: Option<&Expr>, branches: &[ast::CaseWhen], otherwise: Option<&Expr>) -> Result<Term> {
        let mut parts = Vec::new();
        for ast::CaseWhen { condition, result } in branches {
            let test = self.term(condition)?;
            parts.push(if operand.is_some() { Term::call("=", [Term::Argument(0), test]) } else { test });
            parts.push(self.term(result)?);
        }
        parts.push(otherwise.map_or(Ok(Term::Literal(Value::Null)), |last| self.term(last))?);
        let case = Term::call("case", parts);
        match operand {
            Some(operand) => Ok(Term::Applied(Box::new(case), vec![self.term(operand)?])),
            None => Ok(case),
        }
    }

    fn is_in_list(&self, value: &Expr, list: &[Expr]) -> Result<Term> {
        let any = |tests: Vec<Term>| {
            let any = tests.into_iter().tree_reduce(|left, right| Term::call("or", [left, right]));
            any.context("IN needs at least one value")
        };
        if matches!(value, Expr::Tuple(_)) {
            return any(list.iter().map(|item| self.operator(value, &Op::Eq, item)).try_collect()?);
        }
        let tests = self.terms(list)?.into_iter().map(|item| Term::call("=", [Term::Argument(0), item]));
        Ok(Term::Applied(Box::new(any(tests.collect())?), vec![self.term(value)?]))
    }

    fn condition(&self, expr: &Expr) -> Result<Term> {
        let is = |value: &Expr, truth| -> Result<Term> {
            Ok(Term::call("is", [self.term(value)?, Term::Literal(Value::Bool(truth))]))
        };
        let holds = |query: &ast::Query, value: &Expr| -> Result<Term> {
            Ok(Term::Subquery(Box::new(query.clone()), Asks::Holds(Box::new(self.term(value)?))))
        };
        let (term, is_negated) = match expr {
            Expr::IsNull(value) | Expr::IsUnknown(value) => (self.call("is null", &[value])?, false),
            Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => (self.call("is null", &[value])?, true),
            Expr::IsTrue(value) | Expr::IsNotTrue(value) => (is(value, true)?, matches!(expr, Expr::IsNotTrue(_))),
            Expr::IsFalse(value) | Expr::IsNotFalse(value) => (is(value, false)?, matches!(expr, Expr::IsNotFalse(_))),
            Expr::IsNotDistinctFrom(left, right) => (self.call("is", &[left, right])?, false),
            Expr::IsDistinctFrom(left, right) => (self.call("is", &[left, right])?, true),
            Expr::Between { expr, negated, low, high } => (self.call("between", &[expr, low, high])?, *negated),
            Expr::InList { expr, list, negated } => (self.is_in_list(expr, list)?, *negated),
            Expr::InSubquery { expr, subquery, negated } => (holds(subquery, expr)?, *negated),
            Expr::Exists { subquery, negated } => (Term::Subquery(subquery.clone(), Asks::Exists), *negated),
            Expr::Like { negated, any: false, expr: text, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let escape = escape_char.as_ref().map_or(Ok(Term::text("")), |escape| self.literal(&escape.value))?;
                let flags = Term::text(if matches!(expr, Expr::ILike { .. }) { "si" } else { "s" });
                let pattern = Term::call("like pattern", [self.term(pattern)?, escape]);
                (self.named("regexp_matches", vec![self.term(text)?, pattern, flags])?, *negated)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
                (self.call("regexp_full_match", &[expr, pattern])?, *negated)
            }
            Expr::RLike { negated, expr, pattern, .. } => (self.call("regexp_matches", &[expr, pattern])?, *negated),
            _ => return self.keyword_function(expr),
        };
        Ok(term.negated_if(is_negated))
    }

    /// Functions that have a syntax of their own.
    fn keyword_function(&self, expr: &Expr) -> Result<Term> {
        use ast::CeilFloorKind::DateTimeField as Field;
        match expr {
            Expr::Cast { kind, expr, data_type, array: false, format: None } => {
                let may_fail = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                Ok(cast(if may_fail { "try_cast" } else { "cast" }, self.term(expr)?, data_type))
            }
            Expr::TypedString(typed) => Ok(cast("cast", self.literal(&typed.value.value)?, &typed.data_type)),
            Expr::Interval(ast::Interval { value, leading_field, last_field: None, .. }) => {
                self.interval(value, leading_field.as_ref())
            }
            Expr::Extract { field, expr, .. } => {
                Ok(Term::call("date_part", [Term::text(field.to_string().trim_matches('\'')), self.term(expr)?]))
            }
            Expr::Ceil { expr, field: Field(ast::DateTimeField::NoDateTime) } => self.call("ceil", &[expr]),
            Expr::Floor { expr, field: Field(ast::DateTimeField::NoDateTime) } => self.call("floor", &[expr]),
            Expr::Position { expr, r#in } => self.call("strpos", &[r#in, expr]),
            Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => {
                self.call("substr", &[expr, from].into_iter().chain(substring_for).map(Box::as_ref).collect_vec())
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call(name, &std::iter::once(expr.as_ref()).chain(characters).collect_vec())
            }
            Expr::Array(array) => Ok(Term::call("list_value", self.terms(&array.elem)?)),
            Expr::CompoundFieldAccess { root, access_chain } => match access_chain.as_slice() {
                [ast::AccessExpr::Subscript(ast::Subscript::Index { index })] => {
                    self.call("list_extract", &[root, index])
                }
                [ast::AccessExpr::Dot(name), ast::AccessExpr::Subscript(ast::Subscript::Index { index })] => {
                    let list = self.scope.resolve(Some(&root.to_string()), &name.to_string())?;
                    Ok(Term::call("list_extract", [list, self.term(index)?]))
                }
                _ => Err(unsupported(expr)),
            },
            _ => Err(unsupported(expr)),
        }
    }

    fn interval(&self, value: &Expr, unit: Option<&ast::DateTimeField>) -> Result<Term> {
        let text = match unit {
            Some(unit) => Term::call("||", [self.term(value)?, Term::text(&format!(" {unit}"))]),
            None => self.term(value)?,
        };
        Ok(Term::call("interval", [text]))
    }

    fn operator(&self, left: &Expr, op: &Op, right: &Expr) -> Result<Term> {
        let name = match op {
            Op::Eq | Op::NotEq => {
                let equal = match (left, right) {
                    (Expr::Tuple(left), Expr::Tuple(right)) if left.len() == right.len() => {
                        let pairs = left.iter().zip(right).map(|(left, right)| self.call("=", &[left, right]));
                        let pairs: Vec<Term> = pairs.try_collect()?;
                        pairs
                            .into_iter()
                            .reduce(|left, right| Term::call("and", [left, right]))
                            .context("() is empty")?
                    }
                    _ => self.call("=", &[left, right])?,
                };
                return Ok(equal.negated_if(*op == Op::NotEq));
            }
            Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::DuckIntegerDivide | Op::Modulo => op.to_string(),
            Op::Lt | Op::LtEq | Op::Gt | Op::GtEq | Op::StringConcat => op.to_string(),
            Op::And | Op::Or => op.to_string().to_lowercase(),
            Op::Arrow => "json_extract".to_owned(),
            Op::LongArrow => "json_extract_string".to_owned(),
            Op::PGRegexMatch | Op::PGRegexNotMatch => bail!(
                "{op} matches a part of the text in some engines and all of it in others: \
                 write regexp_matches(text, pattern) or regexp_full_match(text, pattern)"
            ),
            Op::BitwiseXor | Op::PGExp => bail!("^ differs between engines: write pow(x, y)"),
            _ => return Err(unsupported(format!("the operator {op}"))),
        };
        self.call(&name, &[left, right])
    }

    fn literal(&self, value: &ast::Value) -> Result<Term> {
        Ok(Term::Literal(match value {
            ast::Value::Null => Value::Null,
            ast::Value::Boolean(value) => Value::Bool(*value),
            ast::Value::SingleQuotedString(text) => Value::Text(text.into()),
            ast::Value::Number(digits, _) => {
                let digits = digits.replace('_', "");
                digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::Float))?
            }
            ast::Value::Placeholder(name) if self.is_definition => {
                return Ok(Term::Argument(name.trim_start_matches('$').parse::<usize>()? - 1));
            }
            ast::Value::Placeholder(name) => bail!("{name} has no value: write it in the query"),
            _ => return Err(unsupported(value)),
        }))
    }
}

fn cast(name: &str, value: Term, to: &ast::DataType) -> Term {
    Term::call(name, [value, Term::text(&to.to_string().to_lowercase())])
}

/// Nulls come last in both directions unless the query says otherwise, as in DuckDB.
pub fn sort<T>(key: &OrderByExpr, by: T) -> Sort<T> {
    Sort { by, descending: key.options.asc == Some(false), nulls_first: key.options.nulls_first == Some(true) }
}
