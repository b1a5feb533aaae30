//! SQL expressions to [`Term`]s. Whatever is not listed here is refused.

use std::cell::Cell;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator as Op, Expr, NamedWindowDefinition, OrderByExpr, UnaryOperator};

use super::scope::Scope;
use super::term::{Asks, Sort, Term};
use super::unsupported;
use crate::table::Value;

/// Planning recurses, so a longer chain of operators could overflow the stack.
const MAX_DEPTH: usize = 200;

pub struct Resolver<'a> {
    pub scope: &'a Scope<'a>,
    pub windows: &'a [NamedWindowDefinition],
    /// What `$1`, `$2`… stand for in a function that is defined in SQL.
    pub arguments: &'a [Term],
    depth: Cell<usize>,
}

impl<'a> Resolver<'a> {
    pub fn new(scope: &'a Scope<'a>, windows: &'a [NamedWindowDefinition], arguments: &'a [Term]) -> Self {
        Self { scope, windows, arguments, depth: Cell::new(0) }
    }

    pub fn term(&self, expr: &Expr) -> Result<Term> {
        let depth = self.depth.replace(self.depth.get() + 1);
        ensure!(depth < MAX_DEPTH, "an expression has more than {MAX_DEPTH} operators in a row; IN (…) has no limit");
        let term = self.plain(expr);
        self.depth.set(depth);
        term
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

    fn plain(&self, expr: &Expr) -> Result<Term> {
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
                let mut arguments = Vec::new();
                for ast::CaseWhen { condition, result } in conditions {
                    arguments.push(match operand {
                        Some(operand) => self.call("=", &[operand, condition])?,
                        None => self.term(condition)?,
                    });
                    arguments.push(self.term(result)?);
                }
                arguments.push(else_result.as_ref().map_or(Ok(Term::Literal(Value::Null)), |last| self.term(last))?);
                Ok(Term::call("case", arguments))
            }
            Expr::Subquery(query) => Ok(Term::Subquery(query.clone(), Asks::Value)),
            _ => self.condition(expr),
        }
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
            Expr::InList { expr, list, negated } => {
                let tests: Vec<Term> = list.iter().map(|item| self.operator(expr, &Op::Eq, item)).try_collect()?;
                let any = tests.into_iter().tree_reduce(|left, right| Term::call("or", [left, right]));
                (any.context("IN needs at least one value")?, *negated)
            }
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
            ast::Value::Placeholder(name) => {
                let at = name.trim_start_matches('$').parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                let argument = at.and_then(|at| self.arguments.get(at));
                return argument.cloned().with_context(|| format!("{name} has no value: write it in the query"));
            }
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
