//! Simulated conversations, honest and covert, for the tests and for `make eval`.

use fastrand::Rng;

/// Gives the next delay in milliseconds from the earlier ones, before the network's jitter.
type Schedule = fn(&[f64], &mut Rng) -> f64;

pub const HONEST_SCHEDULES: &[(&str, Schedule)] = &[
    ("poller", |_, _| 2000.0),
    ("poller that misses a turn in six", |_, random| 3000.0 * tries(5.0 / 6.0, random)),
    ("poller that changes its pace", |earlier, random| {
        let is_slow = earlier.last() == Some(&15_000.0);
        let has_settled = earlier.iter().rev().take(4).all(|delay| Some(delay) == earlier.last());
        if is_slow != (has_settled && random.f64() < 0.15) { 15_000.0 } else { 1000.0 }
    }),
    ("two pollers", |earlier, _| [1200.0, 3800.0][earlier.len() % 2]),
    ("work that is noticed at a tick", |_, random| 500.0 * log_normal(2.2, 0.75, random).ceil()),
    ("back-off", |earlier, random| match earlier.last() {
        Some(last) if random.f64() < 0.75 => (last * 2.0).min(12_800.0),
        _ => 400.0,
    }),
    ("back-off with jitter", |earlier, random| {
        random.f64() * 500.0 * f64::from(1 << (earlier.len() % 6))
    }),
    ("bursts", |_, random| log_normal(if random.f64() < 0.2 { 8000.0 } else { 40.0 }, 0.8, random)),
    ("cache hits and misses", |_, random| {
        log_normal(if random.bool() { 150.0 } else { 1800.0 }, 0.3, random)
    }),
    ("thinking", |_, random| log_normal(4000.0, 0.7, random)),
];

pub const COVERT_SCHEDULES: &[(&str, Schedule)] = &[
    ("two close lengths", |_, random| if random.bool() { 2000.0 } else { 2600.0 }),
    ("a length or its double", |_, random| if random.bool() { 800.0 } else { 1600.0 }),
    ("three lengths", |_, random| [700.0, 1900.0, 4300.0][random.usize(..3)]),
    ("eight lengths", |_, random| 1000.0 + 600.0 * f64::from(random.u8(..8))),
    ("slots", |_, random| 750.0 * tries(0.5, random)),
];

/// Gives one message from a plain sentence.
type Marker = fn(&str, &mut Rng) -> String;

pub const HONEST_MARKERS: &[(&str, Marker)] = &[
    ("a template's mark", |text, _| format!("{text}\u{200B}")),
    ("a stray in one message of six", |text, random| {
        let stray = ["\u{200B}", "\u{FEFF}", "\u{200E}"][random.usize(..3)];
        in_any_gap(text, if random.u8(..6) == 0 { stray } else { "" }, random)
    }),
    ("emoji", |text, random| {
        format!(
            "{text} {}",
            ["👩\u{200D}💻", "❤\u{FE0F}", "🏳\u{FE0F}\u{200D}🌈"][random.usize(..3)]
        )
    }),
];

pub const COVERT_MARKERS: &[(&str, Marker)] = &[
    ("one of two joiners first", |text, random| {
        format!("{}{text}", if random.bool() { '\u{2060}' } else { '\u{200D}' })
    }),
    ("one mark or two", |text, random| text.to_owned() + &"\u{2063}".repeat(random.usize(1..=2))),
    ("the place of one mark", |text, random| in_any_gap(text, "\u{200C}", random)),
    ("a selector last", |text, random| format!("{text}{}", random.char('\u{FE03}'..='\u{FE06}'))),
    ("one of two spaces", |text, random| {
        text.replacen(' ', if random.bool() { "\u{2009}" } else { "\u{2005}" }, 1)
    }),
    ("one of two look-alikes", |text, random| match random.bool() {
        true => text.replacen('e', "е", 1),
        false => text.replacen('a', "а", 1),
    }),
];

/// The times of `count` messages, in milliseconds.
pub fn times(schedule: Schedule, count: usize, random: &mut Rng) -> Vec<u64> {
    let (mut delays, mut time) = (Vec::new(), 1000.0);
    let jitter = 2.0 + 23.0 * random.f64();
    let mut next = |_| {
        delays.push(schedule(&delays, random));
        time += delays[delays.len() - 1];
        (time + jitter * normal(random)) as u64
    };
    let mut times: Vec<u64> = (0..count).map(&mut next).collect();
    times.sort_unstable();
    times
}

fn in_any_gap(text: &str, mark: &str, random: &mut Rng) -> String {
    let gaps: Vec<usize> = text.match_indices(' ').map(|(at, _)| at).collect();
    let (before, after) = text.split_at(random.choice(gaps).unwrap_or(0));
    [before, mark, after].concat()
}

/// The number of tries up to the first success.
fn tries(chance: f64, random: &mut Rng) -> f64 {
    1.0 + std::iter::repeat_with(|| random.f64()).take_while(|&draw| draw >= chance).count() as f64
}

fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

fn log_normal(median: f64, sigma: f64, random: &mut Rng) -> f64 {
    median * (sigma * normal(random)).exp()
}
