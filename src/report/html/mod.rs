//! `index.html`: the whole report as HTML, which reads without script. The script only shows, hides, sorts and
//! remembers.

mod blocks;
mod figure;
mod table;

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::markup::{LabelIds, escaped};
use super::svg;
use super::values::{Answer, Content, Fold, Labels, slug};

const STYLES: [&str; 5] = [
    svg::STYLE,
    include_str!("style/page.css"),
    include_str!("style/summary.css"),
    include_str!("style/blocks.css"),
    include_str!("style/print.css"),
];
/// They share one scope.
const SCRIPTS: [&str; 4] = [
    include_str!("script/folds.js"),
    include_str!("script/tables.js"),
    include_str!("script/marks.js"),
    include_str!("script/places.js"),
];

struct Page<'a> {
    content: &'a Content,
    labels: LabelIds,
}

pub fn render(content: &Content) -> String {
    let mut page = Page { content, labels: LabelIds::default() };
    let answers = content.answers.iter().map(|answer| page.answer(answer)).join("\n");
    let alerts = content.alerts.iter().map(|alert| format!("<li>{}</li>", page.line(alert))).join("\n");
    let mut sections = String::new();
    for section in &content.sections {
        let (id, title, blocks) = (slug(section.title), section.title, page.blocks(&section.blocks));
        sections += &format!("<section id=\"{id}\" class=\"set\">\n<h2>{title}</h2>\n{blocks}\n</section>\n");
    }
    let panels = content.panels.iter().map(|panel| page.panel(panel)).join("\n");
    let link = |title: &str| format!("<a href=\"#{}\">{title}</a>", slug(title));
    format!(
        include_str!("index.html"),
        title = escaped(&content.title),
        scope = escaped(&content.scope),
        styles = STYLES.concat(),
        theme = include_str!("script/theme.js"),
        shapes = svg::SHAPES,
        answers = answers,
        alerts = alerts,
        links = content.sections.iter().map(|section| link(section.title)).join("\n"),
        filters = Labels::FILTERS.map(|(name, title)| page.menu(name, title)).join("\n"),
        sections = sections,
        footer = page.line(&content.footer),
        panels = panels,
        scripts = SCRIPTS.concat(),
    )
}

/// An element with this text, or nothing for no text. No line breaks between a figure and its unit, or in a flag.
fn element(tag: &str, class: &str, text: &str) -> String {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(≤ |\b)[0-9][0-9.,]* (ms|s|min|GPUs?|in|out|requests/s)\b|--[a-z]+").expect("the pattern is valid")
    });
    if text.is_empty() {
        return String::new();
    }
    format!("<{tag} class=\"{class}\">{}</{tag}>", WHOLE.replace_all(&escaped(text), "<span class=whole>$0</span>"))
}

impl Page<'_> {
    fn answer(&mut self, answer: &Answer) -> String {
        let optional = |class: &str, text: &Option<String>| element("p", class, text.as_deref().unwrap_or_default());
        let (figure, unit) = (element("strong", "number", &answer.figure), element("span", "unit", &answer.unit));
        let words = [
            format!("<h2><a href=\"#{}\">{}</a></h2>", answer.link, answer.question),
            element("p", "subject", &answer.subject),
            optional("subject", &answer.premise),
            optional("winner", &answer.name),
            format!("<p class=\"amount\">{figure} {unit}</p>"),
            optional("interval", &answer.interval),
            element("p", "sentence", &answer.sentence),
            optional("caution", &answer.caution),
        ];
        let chart = answer.chart.as_ref().map(|chart| self.figure(chart)).unwrap_or_default();
        format!("<article class=\"answer\">\n<div>{}</div>\n{chart}</article>", words.concat())
    }

    /// Without script it shows as the target of its link, and any other link closes it.
    fn panel(&mut self, Fold { id, title, gist, blocks, .. }: &Fold) -> String {
        let (title, gist, blocks) = (escaped(title), element("p", "note", gist), self.blocks(blocks));
        format!(
            "<dialog id=\"{id}\" aria-label=\"{title}\"><div>\n<a class=\"close\" href=\"#close\">Close</a>\
             <h2>{title}</h2>{gist}\n{blocks}\n</div></dialog>"
        )
    }

    /// One with nothing to choose between is hidden, unless a link makes its choice.
    fn menu(&self, name: &str, title: &str) -> String {
        let values = self.labels.of_filter(name);
        let option = |(value, id): &(&str, usize)| format!("<option data-id=\"{id}\">{}</option>", escaped(value));
        let (hidden, options) = (if values.len() < 2 { " hidden" } else { "" }, values.iter().map(option).join(""));
        format!(
            "<label{hidden}>{title}<select name=\"{name}\"><option value=\"\">All</option>{options}</select></label>"
        )
    }
}
