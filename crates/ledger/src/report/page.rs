//! The page's text and tables.

use super::charts::{self, CLASSES};
use super::{Statistics, Tally, ranked, text, timestamp};
use crate::Summary;
use a2a_defend::Code;

const MAX_ROWS: usize = 50;

const HEAD: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><title>a2a-defend ledger</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
:root { color-scheme: light dark; --line: #8884; --quiet: #777 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 960px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; font-size: 1.15em }
table { border-collapse: collapse; width: 100%; font-size: 14px }
th, td { text-align: left; padding: .3em .8em .3em 0; border-bottom: 1px solid var(--line); vertical-align: top }
td { overflow-wrap: anywhere } td.n, th.n { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
code { white-space: nowrap }
svg { width: 100%; font-size: 13px } text { fill: currentColor; dominant-baseline: central }
.allow { --c: #2b7bba } .warn { --c: #e6a100 } .deny { --c: #d1373f }
path { fill: none; stroke: var(--c); opacity: .8 } rect { fill: var(--c) } rect.agent { fill: #8882; stroke: var(--quiet) }
.key { border-left: .8em solid var(--c); padding: 0 1em 0 .4em } .quiet { color: var(--quiet) }
.status { border-left: 5px solid var(--c); background: #8881; padding: .6em 1em }
</style>
<h1>a2a-defend ledger</h1>
"#;

/// `rows` are cells that are escaped already.
fn table(headings: &[&str], rows: Vec<(Vec<String>, Option<Tally>)>) -> String {
    let Some((_, has_counts)) = rows.first() else { return "<p>None.</p>".to_owned() };
    let mut html: String = headings.iter().map(|heading| format!("<th>{heading}")).collect();
    html.extend(
        CLASSES.iter().filter(|_| has_counts.is_some()).map(|class| format!("<th class=n>{class}")),
    );
    for (cells, tally) in rows.iter().take(MAX_ROWS) {
        html += "<tr>";
        html.extend(cells.iter().map(|cell| format!("<td>{cell}")));
        html.extend(
            tally.iter().flat_map(|tally| tally.0).map(|count| format!("<td class=n>{count}")),
        );
    }
    let more = rows
        .len()
        .checked_sub(MAX_ROWS)
        .filter(|&more| more > 0)
        .map(|more| format!("<p class=quiet>And {more} more.</p>"));
    format!("<table><tr>{html}</table>{}", more.unwrap_or_default())
}

pub fn render(statistics: &Statistics, summary: &Summary) -> String {
    let class = if summary.is_sound() { "allow" } else { "deny" };
    let health = summary.describe();
    let (status, remarks) =
        health.split_first().map_or(("", &[][..]), |(status, remarks)| (status, remarks));
    let caveat = if summary.fault.is_some() {
        " This page shows only the lines that were read until then."
    } else {
        ""
    };
    let remarks: String =
        remarks.iter().take(MAX_ROWS).map(|remark| format!("<li>{}", text(remark))).collect();
    let legend: String = CLASSES
        .iter()
        .map(|class| format!(r#"<span class="key {class}">{class}</span>"#))
        .collect();

    let callers =
        ranked(&statistics.callers).into_iter().map(|(((name, issuer), agent), tally)| {
            (vec![text(name), text(issuer), text(agent)], Some(tally))
        });
    let findings = ranked(&statistics.codes).into_iter().map(|(name, tally)| {
        let advice =
            Code::ALL.iter().find(|code| code.name() == name).map_or("", |code| code.advice());
        (vec![format!("<code>{}</code>", text(name)), text(&advice.replace('`', ""))], Some(tally))
    });
    let scores = statistics.scores.rows().map(|cells| (cells, None));
    let mut epochs: Vec<_> = summary.epochs.iter().collect();
    epochs.sort_by_key(|(_, epoch)| std::cmp::Reverse(epoch.last_time_us));
    let epochs = epochs.into_iter().map(|(name, epoch)| {
        let state = if epoch.closed { "closed" } else { "unclosed" }.to_owned();
        (
            vec![
                format!("<code>{name}</code>"),
                text(&epoch.agent),
                format!("{} to {}", epoch.first, epoch.last),
                timestamp(epoch.last_time_us),
                state,
            ],
            None,
        )
    });
    format!(
        "{HEAD}<p class=\"status {class}\">{}{caveat}</p>\n<h2>Who talks to whom</h2><p>{legend}</p>{}{}\n\
         <h2>Decisions over time</h2>{}\n<h2>Findings</h2>{}\n<h2>Collusion scores</h2>{}\n\
         <h2>Chain health</h2><ul>{remarks}</ul>{}\n</html>\n",
        text(status),
        charts::graph(statistics),
        table(&["Caller", "Vouched for by", "Agent"], callers.collect()),
        charts::timeline(statistics),
        table(&["Code", "What to do"], findings.collect()),
        table(&super::scores::HEADINGS, scores.collect()),
        table(&["Epoch", "Agent", "Records", "Last record (UTC)", "State"], epochs.collect()),
    )
}
