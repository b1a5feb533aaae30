//! `gold_report.md`: the summary, then the sections, with their detail folded away.

use itertools::Itertools;

use super::markup;
use super::values::chart::Chart;
use super::values::grid::{Grid, Heading, Row};
use super::values::{Answer, Block, Content, Finding, Fold, Item, Line, Span};
use crate::text::{MAX_SHOWN_CHARS, abridged, escape};

const MAX_ROWS: usize = 40;

struct Markdown<'a> {
    content: &'a Content,
    filed_charts: &'a [(&'static str, &'a Chart)],
}

pub fn render(content: &Content, filed_charts: &[(&'static str, &Chart)]) -> String {
    let markdown = Markdown { content, filed_charts };
    let mut parts = vec![format!("# {}", escape(&content.title)), escape(&content.scope)];
    parts.extend(content.answers.iter().map(|answer| markdown.answer(answer)));
    parts.push(content.alerts.iter().map(|alert| format!("- {}", markdown.line(alert))).join("\n"));
    for section in &content.sections {
        parts.extend([format!("## {}", section.title), markdown.blocks(&section.blocks)]);
    }
    parts.push(markdown.line(&content.footer));
    paragraphs(parts) + "\n"
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n\n")
}

impl Markdown<'_> {
    fn answer(&self, answer: &Answer) -> String {
        let name = answer.name.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        let figure = format!("{name}{} {}", answer.figure, answer.unit);
        let mut line = Line::default().link(answer.question, &answer.link);
        if !answer.subject.is_empty() {
            line = line.text(format!(" ({})", [&answer.subject].into_iter().chain(&answer.premise).join(", ")));
        }
        line = line.text(": ").strong(figure.trim_end());
        if let Some(interval) = &answer.interval {
            line = line.text(format!(" ({interval})"));
        }
        let sentences =
            [&answer.sentence].into_iter().chain(&answer.caution).map(|sentence| escape(sentence)).join(" ");
        format!("{}\\\n{sentences}", self.line(&line))
    }

    fn line(&self, line: &Line) -> String {
        line.0.iter().map(|span| self.span(span, true)).join("")
    }

    fn span(&self, span: &Span, links_tables: bool) -> String {
        match span {
            Span::Text(text) if text.trim().is_empty() => " ".repeat(text.len().min(1)),
            Span::Text(text) => {
                let space = |is_there: bool| if is_there { " " } else { "" };
                format!("{}{}{}", space(text.starts_with(' ')), escape(text), space(text.ends_with(' ')))
            }
            Span::Strong(text) => format!("**{}**", escape(text)),
            Span::Link { text, to } => format!("[{}](#{to})", escape(text)),
            Span::Code(text) => {
                let code = format!("`{}`", verbatim(text).replace('`', "'"));
                match self.content.place_of_table(text).filter(|_| links_tables) {
                    Some(id) => format!("[{code}](#{id})"),
                    None => code,
                }
            }
        }
    }

    fn blocks(&self, blocks: &[Block]) -> String {
        paragraphs(blocks.iter().map(|block| self.block(block)))
    }

    fn block(&self, block: &Block) -> String {
        match block {
            Block::Heading(title) => format!("### {title}"),
            Block::Paragraph(line) | Block::Note(line) => self.line(line),
            Block::Conclusion(text) => escape(text),
            Block::List(items) => items.iter().map(|item| self.item(item)).join("\n"),
            Block::Charts(charts) => paragraphs(charts.iter().filter_map(|chart| self.image(chart))),
            Block::Grid(grid) => self.grid(grid),
            Block::Finding(finding) => self.item(&finding_item(finding)),
            Block::View(fold) | Block::Detail(fold) => self.fold(fold),
            Block::OnPage(_) => String::new(),
        }
    }

    fn image(&self, chart: &Chart) -> Option<String> {
        let (file, _) = self.filed_charts.iter().find(|(_, filed)| std::ptr::eq(*filed, chart))?;
        Some(format!("![{}]({file})", escape(&chart.title)))
    }

    fn item(&self, item: &Item) -> String {
        let mut text = format!("- {}", self.line(&item.line));
        for detail in &item.details {
            text += &format!("\n  - {}", self.line(detail));
        }
        // An indented block of code, unlike a fenced one, cannot be ended by its own text.
        let indent = if item.details.is_empty() { 6 } else { 8 };
        let to_paste = item.to_paste.iter().map(|line| format!("{:indent$}{}", "", verbatim(line))).join("\n");
        paragraphs([text, to_paste])
    }

    fn fold(&self, Fold { id, title, gist, is_open, blocks }: &Fold) -> String {
        let blocks = self.blocks(blocks);
        if *is_open {
            return format!("### <a id=\"{id}\"></a>{}\n\n{blocks}", escape(title));
        }
        let (title, gist) = (markup::escaped(title), markup::escaped(gist));
        format!("<details id=\"{id}\"><summary><b>{title}</b>: {gist}</summary>\n\n{blocks}\n\n</details>")
    }

    fn grid(&self, grid: &Grid) -> String {
        let heading = |column: &Heading| match column.unit {
            Some(unit) => format!("{} ({unit})", escape(&column.text)),
            None => escape(&column.text),
        };
        let cells = |row: &Row| {
            row.cells.iter().map(|cell| cell.as_ref().map_or("–".into(), |cell| escape(&cell.text))).join(" | ")
        };
        let rows = grid.rows_within(MAX_ROWS).map(cells).collect_vec();
        let source = grid.source(rows.len()).map(|line| line.0.iter().map(|span| self.span(span, false)).join(""));
        let headings = grid.columns.iter().map(heading).join(" | ");
        let alignments = grid.columns.iter().map(|column| if column.is_figure { "--:" } else { "---" }).join(" | ");
        let table = [headings, alignments].into_iter().chain(rows).map(|line| format!("| {line} |")).join("\n");
        paragraphs([table].into_iter().chain(source))
    }
}

fn verbatim(text: &str) -> String {
    abridged(text, MAX_SHOWN_CHARS).replace(char::is_control, " ")
}

fn finding_item(finding: &Finding) -> Item {
    let place = finding.place.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
    let lead = Line::led(finding.severity.as_str()).text(" ").code(finding.rule.as_str());
    Item {
        line: lead.text(format!("{place}: {}", finding.message)),
        details: finding.details.clone(),
        to_paste: finding.to_paste.clone(),
    }
}
