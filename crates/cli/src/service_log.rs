//! Standard output for services. A reader that stalls costs lines here, never calls or records.

use crate::output::notice;
use std::io::{BufWriter, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

const MAX_WAITING_LINES: usize = 1 << 16;

static UNWRITTEN: AtomicU64 = AtomicU64::new(0);
static DROPPED: AtomicU64 = AtomicU64::new(0);
static QUEUE: LazyLock<SyncSender<String>> = LazyLock::new(|| {
    let (sender, receiver) = sync_channel(MAX_WAITING_LINES);
    std::thread::spawn(move || write_out(&receiver));
    sender
});

pub fn line(text: impl ToString) {
    UNWRITTEN.fetch_add(1, Ordering::SeqCst);
    if QUEUE.try_send(text.to_string()).is_err() {
        UNWRITTEN.fetch_sub(1, Ordering::SeqCst);
        DROPPED.fetch_add(1, Ordering::SeqCst);
    }
}

/// Gives the last lines a moment to leave.
pub async fn flush() {
    let start = Instant::now();
    while UNWRITTEN.load(Ordering::SeqCst) > 0 && start.elapsed() < Duration::from_secs(2) {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn write_out(lines: &Receiver<String>) {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    while let Ok(first) = lines.recv() {
        // Lets a batch gather, which saves waking up for each line.
        std::thread::sleep(Duration::from_millis(5));
        let batch: Vec<String> =
            [first].into_iter().chain(lines.try_iter().take(MAX_WAITING_LINES)).collect();
        // A closed output must not stop the service either.
        let _ =
            batch.iter().try_for_each(|line| writeln!(out, "{line}")).and_then(|()| out.flush());
        UNWRITTEN.fetch_sub(batch.len() as u64, Ordering::SeqCst);
        if let dropped @ 1.. = DROPPED.swap(0, Ordering::SeqCst) {
            notice(format_args!(
                "warning: {dropped} lines were dropped because standard output was not read"
            ));
        }
    }
}
