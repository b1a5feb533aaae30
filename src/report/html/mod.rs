//! `index.html`: one page with its data, its scripts and plotly.js inside. The scripts in `page/` draw it.

mod data;
mod frame;
mod load;

use anyhow::{Context, Result};

use super::Report;
use super::headline::Headline;
use super::plotted::Plotted;

/// They share one scope, and the last starts the page.
const SCRIPTS: [&str; 14] = [
    include_str!("page/dom.js"),
    include_str!("page/text.js"),
    include_str!("page/filters.js"),
    include_str!("page/colours.js"),
    include_str!("page/plot.js"),
    include_str!("page/row_chart.js"),
    include_str!("page/table.js"),
    include_str!("page/headline.js"),
    include_str!("page/cold_starts.js"),
    include_str!("page/load.js"),
    include_str!("page/cost.js"),
    include_str!("page/trends.js"),
    include_str!("page/servers.js"),
    include_str!("page/main.js"),
];
const STYLES: [&str; 3] =
    [include_str!("page/page.css"), include_str!("page/charts.css"), include_str!("page/table.css")];

pub fn render(report: &Report, headline: &Headline, plotted: &Plotted) -> Result<String> {
    // With no `<` left, no text in the data can end its element.
    let data = data::json(report, headline, plotted)?.replace('<', r"\u003c");
    let libraries = plotly::Plot::offline_js_sources();
    // The second script is MathJax, which would typeset users' text.
    let plotly = libraries.split_inclusive("</script>").next().context("the plotly crate holds no script")?;
    Ok(format!(
        include_str!("page/index.html"),
        styles = STYLES.concat(),
        data = data,
        plotly = plotly,
        scripts = SCRIPTS.concat()
    ))
}
