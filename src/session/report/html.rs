//! A report as one HTML page, which loads nothing and runs nothing.

use html_escape::encode_quoted_attribute as escape;

use super::{ReportBlock, SessionReport};

const HEAD: &str = r#"<!DOCTYPE html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em; }
h2 { font-size: 1.15em; margin-top: 2em; border-bottom: 1px solid #8884; }
blockquote, .warning { margin: 1em 0; padding: .5em 1em; border-left: 4px solid #3b82f6; background: #3b82f614; }
blockquote { white-space: pre-wrap; overflow-wrap: anywhere; }
.warning { border-color: #d97706; background: #d9770614; }
th { text-align: left; vertical-align: top; font-weight: normal; padding-right: 2em; white-space: nowrap; }
th, figcaption { opacity: .7; }
pre { padding: .7em 1em; overflow-x: auto; background: #8881; font-size: 13px; }
mark { background: #f59e0b40; color: inherit; }
figure { margin: 1em 0; }
img { max-width: 100%; max-height: 600px; min-width: 128px; image-rendering: pixelated; }
</style>
"#;

pub fn render(report: &SessionReport) -> String {
    let title = escape(&report.title);
    let mut page = format!("{HEAD}<title>{title}</title>\n<h1>{title}</h1>\n");
    for section in &report.sections {
        page += &format!("<h2>{}</h2>\n", escape(&section.heading));
        page.extend(section.blocks.iter().map(block));
    }
    page
}

fn block(block: &ReportBlock) -> String {
    match block {
        ReportBlock::Note(text) => format!("<blockquote dir=\"auto\">{}</blockquote>\n", escape(text)),
        ReportBlock::Warning(text) => format!("<p class=\"warning\">{}</p>\n", escape(text)),
        ReportBlock::Facts(facts) => {
            let rows =
                facts.iter().map(|(name, value)| format!("<tr><th>{name}</th><td>{}</td></tr>\n", escape(value)));
            format!("<table>\n{}</table>\n", rows.collect::<String>())
        }
        ReportBlock::Listing(lines) => {
            let lines = lines.iter().map(|(is_marked, line)| match is_marked {
                true => format!("<mark>{}</mark>\n", escape(line)),
                false => format!("{}\n", escape(line)),
            });
            format!("<pre>{}</pre>\n", lines.collect::<String>())
        }
        ReportBlock::Figure(figure) => {
            let (caption, url) = (escape(&figure.caption), figure.data_url());
            format!("<figure><img alt=\"{caption}\" src=\"{url}\"><figcaption>{caption}</figcaption></figure>\n")
        }
    }
}
