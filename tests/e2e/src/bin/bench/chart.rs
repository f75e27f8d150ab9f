//! The ratios as a bar chart, on a logarithmic scale around parity.

use crate::filter::Row;
use std::fmt::Write;

pub fn svg(rows: &[Row]) -> String {
    const ROW: usize = 22;
    let x = |ratio: f64| 560.0 + 64.0 * ratio.clamp(1.0 / 20.0, 8.0).log2();
    let (bottom, height) = (40 + ROW * rows.len(), 70 + ROW * rows.len());
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {height}" font-family="sans-serif" font-size="13">
<rect width="800" height="{height}" fill="#fff"/>
<text x="10" y="22" font-weight="bold">CPU that the filter adds ÷ CPU that Envoy's own filters add (left is cheaper)</text>
"##
    );
    for ratio in [0.125, 0.25, 0.5, 1.0, 2.0, 4.0] {
        let (x, stroke, label) =
            (x(ratio), if ratio == 1.0 { "#000" } else { "#ccc" }, bottom + 18);
        let _ = writeln!(
            svg,
            r#"<path d="M{x} 34V{bottom}" stroke="{stroke}"/><text x="{x}" y="{label}" text-anchor="middle">{ratio}</text>"#
        );
    }
    for (Row { name, ratio }, y) in rows.iter().zip((40..).step_by(ROW)) {
        let (from, width) = (x(*ratio).min(x(1.0)), (x(*ratio) - x(1.0)).abs());
        let (fill, baseline) = (if *ratio > 1.0 { "#d55e00" } else { "#0072b2" }, y + 12);
        let _ = writeln!(
            svg,
            r#"<text x="10" y="{baseline}">{name}</text><rect x="{from:.0}" y="{y}" width="{width:.0}" height="15" fill="{fill}"/>"#
        );
    }
    svg + "</svg>\n"
}
