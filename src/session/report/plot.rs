//! A table's size over the events, against its limit, as an SVG picture.

use html_escape::encode_text;

use super::Figure;

const WIDTH: u64 = 720;
const HEIGHT: u64 = 140;

pub struct Plot<'a> {
    pub caption: &'a str,
    /// Events in order, each with the value from then on.
    pub steps: Vec<(u32, u64)>,
    pub events: u32,
    pub limit: u64,
    pub limit_text: String,
    pub marked_event: Option<u32>,
}

impl Plot<'_> {
    pub fn figure(&self) -> Figure {
        let top = self.steps.iter().map(|&(_, value)| value).fold(self.limit.max(1), u64::max);
        let x = |event: u32| u64::from(event) * WIDTH / u64::from(self.events.max(1));
        let y = |value: u64| HEIGHT - (value as f64 / top as f64 * HEIGHT as f64) as u64;
        let mut corners: Vec<_> = self.steps.iter().map(|&(event, value)| (x(event), y(value))).collect();
        corners.dedup();
        let outline: String = corners.iter().map(|(x, y)| format!("H{x}V{y}")).collect();
        let mark = self.marked_event.map(|event| format!(r##"<path d="M{} 0V{HEIGHT}" stroke="#dc2626"/>"##, x(event)));
        let svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{full_height}">
<g transform="translate(4 20)" font-family="sans-serif" font-size="12" fill="#888">
<path d="M0 {HEIGHT}{outline}H{WIDTH}V{HEIGHT}Z" fill="#3b82f6" fill-opacity=".3" stroke="#3b82f6"/>
<path d="M0 {limit_y}H{WIDTH}" stroke="#d97706" stroke-dasharray="5 4"/>{mark}
<text y="{limit_y}" dy="-5" fill="#d97706">{limit_text}</text>
<text y="{HEIGHT}" dy="15">event 0</text>
<text x="{WIDTH}" y="{HEIGHT}" dy="15" text-anchor="end">{events}</text>
</g></svg>"##,
            full_width = WIDTH + 8,
            full_height = HEIGHT + 40,
            limit_y = y(self.limit),
            limit_text = encode_text(&self.limit_text),
            mark = mark.unwrap_or_default(),
            events = self.events,
        );
        Figure { caption: self.caption.to_owned(), media_type: "image/svg+xml", bytes: svg.into_bytes() }
    }
}
