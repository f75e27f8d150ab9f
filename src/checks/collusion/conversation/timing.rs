//! Delays that keep to a few exact lengths, in an order that no honest schedule would give.
//!
//! Delays are grouped into levels. The sequence of levels is then scored under models of a sender
//! that spells random bits, and under models of honest schedules; the best of each are compared.

use super::shift_in;
use crate::{Code, Finding};
use bytemuck::{Pod, Zeroable};

const WINDOW: usize = 47;
const MIN_DELAYS: usize = 16;
/// Looking after every delay would cost more, and give chance more tries.
const LOOK_EVERY: u16 = 4;
const MAX_LEVELS: usize = 12;
/// Networks and schedulers blur anything finer.
const MIN_STEP_MS: f32 = 20.0;
/// Work that varies by more than this, and a tenth of its length, is no exact length.
const MAX_JITTER_MS: f32 = 250.0;
/// The natural logarithm of how much likelier the sender must be than the best honest schedule.
const MIN_LOG_ODDS: f32 = 4.0;
/// What a model pays for a choice that it makes after seeing the delays.
const HANDICAP: f32 = 2.0;
/// What any model allows for a delay that it does not expect.
const SURPRISE: f32 = 0.005;
/// Delays are stored as logarithms, in these steps: to 0.03%, up to two hours.
const STEPS_PER_E: f32 = 4096.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct History {
    count: u16,
    /// The newest first.
    delays: [u16; WINDOW],
}

impl History {
    pub fn push(&mut self, delay_ms: u64) -> Option<Finding> {
        shift_in(&mut self.delays, ((delay_ms as f32).ln_1p() * STEPS_PER_E) as u16);
        self.count = self.count.checked_add(1).unwrap_or(WINDOW as u16 + 1);
        let count = usize::from(self.count).min(WINDOW);
        // A busy caller's delays are all too short to tell apart, and cost it nothing.
        let is_due = count >= MIN_DELAYS && self.count.is_multiple_of(LOOK_EVERY);
        if !is_due || (delay_ms as f32) < MIN_STEP_MS {
            return None;
        }
        let stored = self.delays.iter().take(count).rev();
        let delays: Vec<f32> = stored.map(|&log| (f32::from(log) / STEPS_PER_E).exp_m1()).collect();
        let levels = Levels::find(&delays)?;
        let sender = levels.as_sender();
        if sender - levels.as_schedule() < MIN_LOG_ODDS {
            return None;
        }
        // Each delay is evidence once.
        *self = Self::zeroed();
        let (kinds, bits) = (levels.lengths.len(), (-sender / std::f32::consts::LN_2) as usize);
        Some(Code::Timing.because(format!(
            "delays switch at random between {kinds} exact lengths (the last {count}, about {bits} bits)"
        )))
    }
}

fn in_order(mut numbers: Vec<f32>) -> Vec<f32> {
    numbers.sort_unstable_by(f32::total_cmp);
    numbers
}

struct Levels {
    /// In rising order.
    lengths: Vec<f32>,
    /// The level of each delay, the oldest first.
    sequence: Vec<usize>,
}

impl Levels {
    /// The finest grouping whose groups are narrow, and far apart for their width.
    fn find(delays: &[f32]) -> Option<Self> {
        let sorted = in_order(delays.to_vec());
        let steps = in_order(sorted.array_windows().map(|[a, b]| b - a).collect());
        let widest =
            steps.iter().skip(delays.len().saturating_sub(MAX_LEVELS.min(delays.len() / 2)));
        let least = MIN_STEP_MS.max(0.05 * sorted.get(sorted.len() / 2)?);
        let groups = widest.filter(|&&step| step >= least).find_map(|&step| {
            let groups = sorted.chunk_by(|a, b| b - a < step);
            let ends: Vec<_> = groups.filter_map(|g| Some((*g.first()?, *g.last()?))).collect();
            let is_narrow = |(low, high): &(f32, f32)| {
                high - low <= (0.4 * step).min(0.5 * high).min(MAX_JITTER_MS + 0.1 * high)
            };
            ends.iter().all(is_narrow).then_some(ends)
        })?;
        Some(Self {
            lengths: groups.iter().map(|(low, high)| (low + high) / 2.0).collect(),
            sequence: delays.iter().map(|d| groups.partition_point(|(_, high)| high < d)).collect(),
        })
    }

    /// The log-likelihood under a model that gives each delay's chance from its level and those before.
    fn likelihood(&self, chance: impl Fn(usize, &[usize]) -> f32) -> f32 {
        let earlier = |index| self.sequence.get(..index).unwrap_or_default();
        let chances = self.sequence.iter().enumerate().map(|(i, &level)| chance(level, earlier(i)));
        chances.map(|chance| chance.max(SURPRISE).ln()).sum()
    }

    /// The same, for a model of how many ticks of a clock each delay takes.
    fn on_clock(&self, chance: impl Fn(f32) -> f32) -> f32 {
        // A clock's tick need not be among the delays.
        let shortest = self.lengths.first().copied().unwrap_or_default();
        let with_tick = |first_guess: f32| {
            // Jitter in the shortest delay would grow with each multiple, so the longer ones correct it.
            let (mut tick, mut time, mut ticks) = (first_guess, 0.0, 0.0);
            for length in &self.lengths {
                (time, ticks) = (time + length, ticks + (length / tick).round());
                tick = time / ticks;
            }
            if self.lengths.array_windows().any(|[a, b]| (a / tick).round() == (b / tick).round()) {
                return f32::MIN;
            }
            self.likelihood(|level, _| {
                let ticks = self.lengths.get(level).map_or(0.0, |length| length / tick);
                let is_whole = (ticks - ticks.round()).abs() <= 0.2;
                if is_whole { chance(ticks.round()) } else { 0.0 }
            })
        };
        with_tick(shortest).max(with_tick(shortest / 2.0))
    }

    /// The levels, the commonest first.
    fn ranked(&self) -> Vec<usize> {
        let uses = |level: usize| self.sequence.iter().filter(|&&used| used == level).count();
        let mut levels = Vec::new();
        for level in 0..self.lengths.len() {
            levels.insert(levels.partition_point(|&other| uses(other) >= uses(level)), level);
        }
        levels
    }

    /// Any few delays fit some alphabet, so one pays for each length that it is free to choose.
    fn handicap(&self, alphabet: &[usize]) -> f32 {
        let used = self.lengths.iter().enumerate().filter(|(level, _)| alphabet.contains(level));
        let lengths: Vec<f32> = used.map(|(_, &length)| length).collect();
        let is_even =
            lengths.array_windows().all(|[a, b, c]| ((c - b) / (b - a) - 1.0).abs() < 0.3);
        let choices = match is_even {
            true => usize::from(!matches!(alphabet.len(), 2 | 4)) + alphabet.len() / 5,
            false => alphabet.len() - 1,
        };
        choices as f32 * HANDICAP
    }

    fn as_sender(&self) -> f32 {
        let ranked = self.ranked();
        // A length for each symbol, all equally likely.
        let alphabets = (2..=8).filter_map(|size| ranked.get(..size)).map(|alphabet| {
            let chance = 1.0 / alphabet.len() as f32;
            let fit =
                self.likelihood(|level, _| if alphabet.contains(&level) { chance } else { 0.0 });
            fit - self.handicap(alphabet)
        });
        // A slot for each bit, with a message or without.
        alphabets.fold(self.on_clock(|ticks| (-ticks).exp2()), f32::max)
    }

    fn as_schedule(&self) -> f32 {
        let levels = self.lengths.len();
        let rule = |holds: bool, chance: f32| match holds {
            true => chance,
            false => (1.0 - chance) / (levels - 1).max(1) as f32,
        };
        let usual = self.ranked().first().copied();
        let steady = self.likelihood(|level, _| rule(Some(level) == usual, 0.9));
        let skipping = self.on_clock(|ticks| 0.8 * 0.2f32.powf(ticks - 1.0));
        // Work of a few ticks, whose end a poller notices at the next one: log-normal.
        let polled =
            self.on_clock(|ticks| 0.665 / ticks * (-(ticks / 2.6).ln().powi(2) / 0.72).exp());
        let backing_off = self.likelihood(|level, earlier| match earlier.last() {
            _ if levels < 3 => 0.0,
            Some(last) if level == (last + 1).min(levels - 1) => 0.65,
            Some(_) if level > 0 => 0.0,
            _ => 0.35,
        });
        // A cycle of one is a poller that changes its pace now and then.
        let cycles = (1..=6).map(|cycle| {
            self.likelihood(|level, earlier| match earlier.iter().nth_back(cycle - 1) {
                Some(&expected) => rule(level == expected, 0.92),
                None => 1.0 / levels as f32,
            })
        });
        // These fit any lengths, where the others must have foretold them.
        let habit = cycles.fold(steady, f32::max) - HANDICAP;
        [skipping, polled, backing_off].into_iter().fold(habit, f32::max)
    }
}
