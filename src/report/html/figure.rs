//! Charts on the page. Their titles and legends are HTML, so that they wrap.

use itertools::Itertools;

use super::{Page, element};
use crate::report::markup::escaped;
use crate::report::svg::legend::{self, Key, SWATCH};
use crate::report::svg::{self, Drawn};
use crate::report::values::chart::Chart;

impl Page<'_> {
    pub(super) fn figures(&mut self, charts: &[Chart]) -> String {
        let figures = charts.iter().map(|chart| self.figure(chart)).join("\n");
        format!("<div class=\"charts set\">\n{figures}\n{}</div>", keys(legend::of_marks(charts)))
    }

    pub(super) fn figure(&mut self, chart: &Chart) -> String {
        let Drawn { elements, height, left, right } = svg::draw(chart, Some(&mut self.labels));
        let title = escaped(&chart.title);
        format!(
            "<figure class=\"set\"><figcaption>{title}</figcaption><div style=\"padding:0 {right}px 0 {left}px\">\
             <svg class=\"plot\" width=\"100%\" height=\"{height}\" role=\"group\" aria-label=\"{title}\">\n\
             {elements}</svg></div>{}{}</figure>",
            keys(legend::of_colours(chart)),
            element("p", "note", &chart.note),
        )
    }
}

fn keys(keys: Vec<Key>) -> String {
    let item = |Key { text, swatch }: &Key| {
        let size = format!("width=\"{SWATCH}\" height=\"{SWATCH}\"");
        format!("<li><svg class=\"plot\" {size} aria-hidden=\"true\">{swatch}</svg>{}</li>", escaped(text))
    };
    if keys.is_empty() {
        String::new()
    } else {
        format!("<ul class=\"legend\">{}</ul>", keys.iter().map(item).join(""))
    }
}
