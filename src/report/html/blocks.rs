//! Text, lists and folds as HTML.

use itertools::Itertools;

use super::{Page, element};
use crate::report::markup::escaped;
use crate::report::values::{Block, Finding, Fold, Item, Line, Span, slug};

impl Page<'_> {
    pub(super) fn line(&self, line: &Line) -> String {
        line.0.iter().map(|span| self.span(span, true)).join("")
    }

    pub(super) fn span(&self, span: &Span, links_tables: bool) -> String {
        match span {
            Span::Text(text) => escaped(text),
            Span::Strong(text) => format!("<b>{}</b>", escaped(text)),
            Span::Link { text, to } => format!("<a href=\"#{to}\">{}</a>", escaped(text)),
            Span::Code(text) => match self.content.place_of_table(text).filter(|_| links_tables) {
                Some(id) => format!("<a href=\"#{id}\"><code>{}</code></a>", escaped(text)),
                None => format!("<code>{}</code>", escaped(text)),
            },
        }
    }

    pub(super) fn blocks(&mut self, blocks: &[Block]) -> String {
        blocks.iter().filter(|block| !block.is_empty()).map(|block| self.block(block)).join("\n")
    }

    fn block(&mut self, block: &Block) -> String {
        match block {
            Block::Heading(title) => format!("<h3 id=\"{}\">{title}</h3>", slug(title)),
            Block::Paragraph(line) => format!("<p>{}</p>", self.line(line)),
            Block::Conclusion(text) => element("p", "conclusion", text),
            Block::Note(line) => format!("<p class=\"note\">{}</p>", self.line(line)),
            Block::List(items) => format!("<ul>{}</ul>", items.iter().map(|item| self.item(item)).join("\n")),
            Block::Charts(charts) => self.figures(charts),
            Block::Grid(grid) => self.table(grid),
            Block::Finding(finding) => self.finding(finding),
            Block::View(fold) => self.fold("view", fold),
            Block::Detail(fold) => self.fold("detail", fold),
            Block::OnPage(block) => self.block(block),
        }
    }

    fn item(&self, item: &Item) -> String {
        let details = item.details.iter().map(|detail| format!("<li>{}</li>", self.line(detail))).join("");
        let details = if details.is_empty() { details } else { format!("<ul>{details}</ul>") };
        format!("<li>{}{details}{}</li>", self.line(&item.line), to_paste(&item.to_paste))
    }

    fn finding(&self, finding: &Finding) -> String {
        let (severity, rule) = (escaped(&finding.severity), escaped(&finding.rule));
        let details =
            finding.details.iter().map(|detail| format!("<p class=\"note\">{}</p>", self.line(detail))).join("");
        format!(
            "<article class=\"finding\"><p class=\"kind\"><b class=\"{severity}\">{severity}</b> <code>{rule}</code></p>\
             <div>{}{}{details}{}</div></article>",
            element("p", "message", &finding.message),
            element("p", "note place", finding.place.as_deref().unwrap_or_default()),
            to_paste(&finding.to_paste),
        )
    }

    fn fold(&mut self, class: &str, Fold { id, title, gist, is_open, blocks }: &Fold) -> String {
        let (title, gist) = (element("h3", "title", title), element("span", "gist", gist));
        let (open, blocks) = (if *is_open { " open" } else { "" }, self.blocks(blocks));
        format!(
            "<details id=\"{id}\" class=\"{class} set\"{open}><summary>{title} {gist}</summary>\n{blocks}\n</details>"
        )
    }
}

fn to_paste(lines: &[String]) -> String {
    let text = lines.iter().map(|line| escaped(line)).join("\n");
    if text.is_empty() { text } else { format!("<pre>{text}</pre>") }
}
