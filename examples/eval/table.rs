//! Counts, and how they are printed.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub hits: usize,
    pub total: usize,
}

impl Rate {
    pub fn add(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.total += 1;
    }

    pub fn percent(self) -> f64 {
        100.0 * self.hits as f64 / self.total as f64
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {:>7.3}%", self.hits, self.percent()))
    }
}

/// Rows of `N` rates over the same samples.
pub struct Table<const N: usize> {
    title: &'static str,
    headings: [&'static str; N],
    rows: BTreeMap<String, [Rate; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(title: &'static str, headings: [&'static str; N]) -> Self {
        Self { title, headings, rows: BTreeMap::new() }
    }

    pub fn add(&mut self, row: &str, hits: [bool; N]) {
        let rates = self.rows.entry(row.to_owned()).or_insert([Rate::default(); N]);
        rates.iter_mut().zip(hits).for_each(|(rate, hit)| rate.add(hit));
    }

    /// One column, over the rows whose names begin with any of `prefixes`.
    pub fn sum(&self, column: usize, prefixes: &[&str]) -> Rate {
        let rows = self.rows.iter().filter(|(row, _)| prefixes.iter().any(|p| row.starts_with(p)));
        rows.fold(Rate::default(), |sum, (_, rates)| Rate {
            hits: sum.hits + rates[column].hits,
            total: sum.total + rates[column].total,
        })
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<52}{:>7}", self.title, "samples")?;
        self.headings.iter().try_for_each(|heading| write!(f, "{heading:>16}"))?;
        let all = std::array::from_fn(|column| self.sum(column, &[""]));
        for (row, rates) in self.rows.iter().chain([(&"all".to_owned(), &all)]) {
            write!(f, "\n  {row:<50}{:>7}", rates[0].total)?;
            rates.iter().try_for_each(|rate| write!(f, "{rate:>16}"))?;
        }
        writeln!(f)
    }
}
