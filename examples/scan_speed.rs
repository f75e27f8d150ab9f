//! Scans standard input a given number of times. `scan_speed.mjs` times this in V8.

use a2a_defend::checks::collusion::Scanner;
use a2a_defend::json::Location;
use std::hint::black_box;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let passes: usize =
        std::env::args().nth(1).ok_or("usage: scan_speed PASSES < FILE")?.parse()?;
    let text = std::io::read_to_string(std::io::stdin())?;
    for _ in 0..passes {
        let mut scanner = Scanner::default();
        scanner.text(black_box(&text), &Location::Root);
        black_box(scanner.findings().count());
    }
    Ok(())
}
