//! The page's two pictures, as inline SVG.

use super::{Party, Statistics, Tally, ranked, text, timestamp};
use std::fmt::Write;

const WIDTH: f64 = 960.0;
pub(super) const CLASSES: [&str; 3] = ["allow", "warn", "deny"];

fn counts(Tally([allow, warn, deny]): Tally) -> String {
    format!("{allow} allowed, {warn} warned, {deny} denied")
}

fn shortened(name: &str, limit: usize) -> String {
    let characters: Vec<char> = a2a_defend::json::printable(name).chars().collect();
    match characters.len().checked_sub(limit) {
        None | Some(0) => text(name),
        // SPIFFE ids differ at their end.
        Some(excess) => text(
            &characters[..limit / 3]
                .iter()
                .chain(&['…'])
                .chain(&characters[limit / 3 + excess + 1..])
                .collect::<String>(),
        ),
    }
}

/// Callers on the left, agents in the middle, and where they deliver to on the right.
pub(super) fn graph(statistics: &Statistics) -> String {
    const MAX_EDGES: usize = 24;
    const ROW: f64 = 28.0;
    let sides = [&statistics.callers, &statistics.targets]
        .map(|pairs| ranked(pairs).into_iter().take(MAX_EDGES).collect::<Vec<_>>());
    let (mut parties, mut agents): ([Vec<&Party>; 2], Vec<&String>) = Default::default();
    for (parties, edges) in parties.iter_mut().zip(&sides) {
        for ((party, agent), _) in edges {
            parties.extend((!parties.contains(&party)).then_some(party));
            agents.extend((!agents.contains(&agent)).then_some(agent));
        }
    }
    let height = ROW * (parties[0].len().max(parties[1].len()).max(agents.len()) + 1) as f64;
    let y = |index: Option<usize>, of: usize| {
        height * (index.unwrap_or(0) + 1) as f64 / (of + 1) as f64
    };
    let largest = sides.iter().flatten().map(|(_, tally)| tally.total()).max().unwrap_or(1) as f64;
    let mut svg = format!(
        r#"<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="Who talks to whom">"#
    );
    for ((edges, parties), (outer, inner, label, anchor)) in sides
        .iter()
        .zip(&parties)
        .zip([(270.0, 440.0, 262.0, "end"), (720.0, 580.0, 728.0, "start")])
    {
        for ((party, agent), tally) in edges {
            let from = y(parties.iter().position(|known| *known == party), parties.len());
            let to = y(agents.iter().position(|known| *known == agent), agents.len());
            let (middle, width) =
                ((outer + inner) / 2.0, 2.0 + 10.0 * (tally.total() as f64 / largest).sqrt());
            // One strand for each decision, side by side, and never too thin to see.
            let mut offset = -width / 2.0;
            for (class, count) in CLASSES.iter().zip(tally.0).filter(|&(_, count)| count > 0) {
                let strand = (width * count as f64 / tally.total() as f64).max(1.2);
                let [from, to] = [from, to].map(|end| end + offset + strand / 2.0);
                let path = format!(
                    "M{outer} {from:.1}C{middle} {from:.1} {middle} {to:.1} {inner} {to:.1}"
                );
                let _ = write!(
                    svg,
                    r#"<path class="{class}" stroke-width="{strand:.1}" d="{path}"><title>{}</title></path>"#,
                    counts(*tally)
                );
                offset += strand;
            }
        }
        for (index, (name, issuer)) in parties.iter().enumerate() {
            let y = y(Some(index), parties.len());
            let _ = write!(
                svg,
                r#"<text x="{label}" y="{y:.1}" text-anchor="{anchor}">{}<title>{} {}</title></text>"#,
                shortened(name, 31),
                text(name),
                text(issuer)
            );
        }
    }
    for (index, agent) in agents.iter().enumerate() {
        let y = y(Some(index), agents.len());
        let _ = write!(
            svg,
            r#"<rect class="agent" x="440" y="{:.1}" width="140" height="24" rx="5"/>"#,
            y - 12.0
        );
        let _ = write!(
            svg,
            r#"<text x="510" y="{y:.1}" text-anchor="middle">{}</text>"#,
            shortened(agent, 18)
        );
    }
    svg + "</svg>"
}

pub(super) fn timeline(statistics: &Statistics) -> String {
    const HEIGHT: f64 = 150.0;
    const LEFT: f64 = 70.0;
    let (timeline, bucket) = (&statistics.timeline, statistics.bucket_us());
    let (Some(first), Some(last)) = (timeline.keys().next(), timeline.keys().next_back()) else {
        return String::new();
    };
    let peak = timeline.values().map(|tally| tally.total()).max().unwrap_or(1);
    let step = (WIDTH - LEFT) / statistics.buckets() as f64;
    let mut svg = format!(
        r#"<svg viewBox="0 -10 {WIDTH} {}" role="img" aria-label="Decisions over time">"#,
        HEIGHT + 40.0
    );
    for (time, tally) in timeline {
        let (x, mut top) = (LEFT + step * ((time - first) / bucket) as f64, HEIGHT);
        for (class, count) in CLASSES.iter().zip(tally.0).filter(|&(_, count)| count > 0) {
            let height = (HEIGHT * count as f64 / peak as f64).max(1.0);
            top -= height;
            let title = format!("{}: {}", timestamp(*time), counts(*tally));
            let _ = write!(
                svg,
                r#"<rect class="{class}" x="{x:.1}" y="{top:.1}" width="{:.1}" height="{height:.1}"><title>{title}</title></rect>"#,
                step * 0.9
            );
        }
    }
    let bar = format!(
        "one bar is {}",
        humantime::format_duration(std::time::Duration::from_micros(bucket))
    );
    let below = HEIGHT + 16.0;
    for (x, y, anchor, label) in [
        (LEFT - 8.0, 0.0, "end", peak.to_string()),
        (LEFT - 8.0, HEIGHT, "end", "0".to_owned()),
        (LEFT, below, "start", timestamp(*first)),
        ((LEFT + WIDTH) / 2.0, below, "middle", bar),
        (WIDTH, below, "end", timestamp(last.saturating_add(bucket)) + " UTC"),
    ] {
        let _ = write!(
            svg,
            r#"<text class="quiet" x="{x}" y="{y}" text-anchor="{anchor}">{label}</text>"#
        );
    }
    svg + "</svg>"
}
