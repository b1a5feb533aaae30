//! An expression with its names resolved and its many spellings reduced to a few forms.

use polars::prelude::PlSmallStr;
use sqlparser::ast::Query;

use crate::table::Value;

/// A column's name in a frame, unique in the process.
pub type Id = PlSmallStr;

#[derive(Clone, PartialEq)]
pub enum Term {
    Column(Id),
    Literal(Value),
    /// A function of one row, or an operator.
    Call(String, Vec<Term>),
    /// A body that may use each of the arguments many times. Copies of them would double at each level of nesting.
    Applied(Box<Term>, Vec<Term>),
    /// An argument of the nearest [`Term::Applied`] around it, counting from 0.
    Argument(usize),
    Aggregate(Box<Aggregate>),
    Window(Box<Window>),
    Subquery(Box<Query>, Asks),
}

/// What is wanted of a subquery.
#[derive(Clone, PartialEq)]
pub enum Asks {
    Value,
    Exists,
    Holds(Box<Term>),
}

#[derive(Clone, PartialEq)]
pub struct Aggregate {
    pub name: String,
    pub arguments: Vec<Term>,
    pub is_distinct: bool,
    pub filter: Option<Term>,
    pub order: Vec<Sort<Term>>,
}

#[derive(Clone, PartialEq)]
pub struct Window {
    pub function: Aggregate,
    pub partition: Vec<Term>,
    pub order: Vec<Sort<Term>>,
    pub extent: Extent,
}

/// The rows of its partition that a window function sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    All,
    /// From the first to this one and those that tie with it.
    ThroughTies,
    ThroughThisRow,
    /// Offsets from this row, both included.
    Between(i64, i64),
}

#[derive(Clone, PartialEq)]
pub struct Sort<T> {
    pub by: T,
    pub descending: bool,
    pub nulls_first: bool,
}

impl<T> Sort<T> {
    pub fn ascending(by: T) -> Self {
        Self { by, descending: false, nulls_first: false }
    }

    pub fn with<U>(&self, by: U) -> Sort<U> {
        Sort { by, descending: self.descending, nulls_first: self.nulls_first }
    }
}

impl Aggregate {
    fn parts(&self) -> impl Iterator<Item = &Term> {
        self.arguments.iter().chain(&self.filter).chain(self.order.iter().map(|sort| &sort.by))
    }
}

impl Term {
    pub fn call(name: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(name.to_owned(), arguments.into())
    }

    pub fn text(text: &str) -> Self {
        Self::Literal(Value::Text(text.into()))
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::call("not", [self]) } else { self }
    }

    /// This term and all within it, but not within a subquery.
    pub fn walk(&self) -> Vec<&Self> {
        let parts: Vec<&Self> = match self {
            Self::Column(_) | Self::Literal(_) | Self::Argument(_) => Vec::new(),
            Self::Subquery(_, Asks::Value | Asks::Exists) => Vec::new(),
            Self::Applied(body, arguments) => arguments.iter().chain([body.as_ref()]).collect(),
            Self::Subquery(_, Asks::Holds(value)) => vec![value],
            Self::Call(_, arguments) => arguments.iter().collect(),
            Self::Aggregate(aggregate) => aggregate.parts().collect(),
            Self::Window(window) => {
                let order = window.order.iter().map(|sort| &sort.by);
                window.function.parts().chain(&window.partition).chain(order).collect()
            }
        };
        std::iter::once(self).chain(parts.into_iter().flat_map(Self::walk)).collect()
    }

    pub fn columns(&self) -> impl Iterator<Item = &Id> {
        self.walk().into_iter().filter_map(|term| if let Self::Column(id) = term { Some(id) } else { None })
    }

    pub fn has_aggregate(&self) -> bool {
        self.walk().iter().any(|term| matches!(term, Self::Aggregate(_)))
    }

    pub fn has_window(&self) -> bool {
        self.walk().iter().any(|term| matches!(term, Self::Window(_)))
    }

    pub fn has_subquery(&self) -> bool {
        self.walk().iter().any(|term| matches!(term, Self::Subquery(..)))
    }

    /// The conditions that `AND` joins.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::Call(name, sides) if name == "and" => sides.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }
}
