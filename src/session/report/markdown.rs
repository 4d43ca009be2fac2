//! A report as one CommonMark file. The pictures' data comes last, so that the text can be read as it is.

use super::{ReportBlock, SessionReport};

pub fn render(report: &SessionReport) -> String {
    let mut page = format!("# {}\n\n", escape_line(&report.title));
    let mut figures = Vec::new();
    for section in &report.sections {
        page += &format!("## {}\n\n", escape_line(&section.heading));
        for block in &section.blocks {
            page += &match block {
                ReportBlock::Note(text) => quote(text),
                ReportBlock::Warning(text) => format!("**{}**\n", escape_line(text)),
                ReportBlock::Facts(facts) => {
                    facts.iter().map(|(name, value)| format!("- {name}: {}\n", escape_line(value))).collect()
                }
                ReportBlock::Listing(lines) => listing(lines),
                ReportBlock::Figure(figure) => {
                    figures.push(figure);
                    format!("![{0}][figure {1}]\n\n*{0}*\n", escape_line(&figure.caption), figures.len())
                }
            };
            page.push('\n');
        }
    }
    page.extend((1..).zip(figures).map(|(number, figure)| format!("[figure {number}]: {}\n", figure.data_url())));
    page
}

/// Escapes text for use within a line. Punctuation that has no meaning in mid-line is left as it is.
fn escape_line(text: &str) -> String {
    let escaped = text.trim().chars().flat_map(|character| {
        let is_markup = "\\`*_[]<>#&|~$@".contains(character);
        [is_markup.then_some('\\'), Some(if character.is_control() { ' ' } else { character })]
    });
    escaped.flatten().collect::<String>().replace("://", "\\://")
}

fn quote(text: &str) -> String {
    let line = |line: &str| {
        let mut line = escape_line(line);
        // At a line's start these would begin a list, a rule or a heading's underline.
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        if line[digits..].starts_with(['-', '+', '=', '.', ')', ':']) {
            line.insert(digits, '\\');
        }
        format!("> {line}").trim_end().to_owned()
    };
    text.trim().lines().map(line).collect::<Vec<_>>().join("  \n") + "\n"
}

/// Every line starts with a margin, so none can close the fence.
fn listing(lines: &[(bool, String)]) -> String {
    let lines = lines.iter().map(|(is_marked, line)| {
        format!("{}    {}\n", if *is_marked { '>' } else { ' ' }, line.replace(['\n', '\r'], " "))
    });
    format!("```text\n{}```\n", lines.collect::<String>())
}
