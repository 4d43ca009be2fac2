use super::*;

const HOSTILE: &str = "<script>alert(1)</script> \"&\" [a](http://b) `c` *d* 語\n# e\n- f\n1. g\n```";

fn hostile_report() -> SessionReport {
    let text = || HOSTILE.to_owned();
    let figure = Figure { caption: text(), media_type: "image/png", bytes: vec![1, 2, 3] };
    let blocks = vec![
        ReportBlock::Note(text()),
        ReportBlock::Warning(text()),
        ReportBlock::Facts(vec![("Label", text())]),
        ReportBlock::Listing(vec![(true, text()), (false, "```".to_owned())]),
        ReportBlock::Figure(figure),
    ];
    SessionReport { title: text(), sections: vec![Section { heading: text(), blocks }] }
}

#[test]
fn text_stays_text_in_html() {
    let page = hostile_report().render(ReportFormat::Html);
    assert!(!page.contains("<script") && !page.contains("\"&\""));
    assert_eq!(page.matches("&lt;script&gt;alert(1)&lt;/script&gt; &quot;&amp;&quot;").count(), 9);
    assert!(page.contains("語") && page.contains("src=\"data:image/png;base64,AQID\""));
}

#[test]
fn text_stays_text_in_markdown() {
    let page = hostile_report().render(ReportFormat::Markdown);
    let note = [
        r#"> \<script\>alert(1)\</script\> "\&" \[a\](http\://b) \`c\` \*d\* 語"#,
        r"> \# e",
        r"> \- f",
        r"> 1\. g",
        r"> \`\`\`",
    ];
    assert!(page.contains(&note.join("  \n")), "{page}");
    let starting = |mark| page.lines().filter(|line| line.starts_with(mark)).count();
    assert_eq!((starting("#"), starting("- "), starting("```")), (2, 1, 2), "{page}");
    assert!(page.ends_with("[figure 1]: data:image/png;base64,AQID\n"));
}
