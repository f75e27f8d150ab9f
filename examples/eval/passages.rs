//! Honest text from this machine: source code, documentation, scraped pages and translations.

use fastrand::Rng;
use std::path::{Path, PathBuf};
use std::process::Command;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Passage {
    pub kind: &'static str,
    pub file: PathBuf,
    pub text: String,
}

struct Source {
    kind: &'static str,
    files: Vec<PathBuf>,
    read: fn(Vec<u8>) -> Option<String>,
}

/// Draws `count` passages, from each kind in turn, so that one which the machine lacks leaves no gap.
pub fn draw(count: usize, random: &mut Rng) -> Vec<Passage> {
    let mut pools: Vec<_> =
        sources().into_iter().map(|source| source.pool(random.fork())).collect();
    let mut passages = Vec::new();
    while passages.len() < count && !pools.is_empty() {
        pools.retain_mut(|pool| pool.next().map(|passage| passages.push(passage)).is_some());
    }
    passages
}

impl Source {
    fn pool(mut self, mut random: Rng) -> impl Iterator<Item = Passage> {
        const PER_FILE: usize = 8;
        random.shuffle(&mut self.files);
        self.files.into_iter().flat_map(move |file| {
            let is_small = file.metadata().is_ok_and(|about| about.len() <= MAX_FILE_BYTES);
            let text = is_small.then(|| (self.read)(std::fs::read(&file).ok()?)).flatten();
            let mut texts = cut(&text.unwrap_or_default(), &mut random);
            random.shuffle(&mut texts);
            let passage = move |text| Passage { kind: self.kind, file: file.clone(), text };
            texts.into_iter().take(PER_FILE).map(passage)
        })
    }
}

/// Whole lines, 200 to about 2,000 bytes at a time.
fn cut(text: &str, random: &mut Rng) -> Vec<String> {
    let (mut passages, mut passage, mut wanted) =
        (Vec::new(), String::new(), random.usize(200..2000));
    for line in text.split_inclusive('\n') {
        passage += line;
        if passage.len() >= wanted {
            passages.push(std::mem::take(&mut passage));
            wanted = random.usize(200..2000);
        }
    }
    passages.retain(|passage| passage.len() < 8000 && !passage.trim().is_empty());
    passages
}

fn sources() -> Vec<Source> {
    let home = || std::env::home_dir().unwrap_or_default().join(".cargo");
    let crates =
        files(&std::env::var_os("CARGO_HOME").map_or_else(home, Into::into).join("registry/src"));
    let rust_docs = printed_path("rustc", &["--print", "sysroot"]).join("share/doc/rust/html");
    let (api, books): (Vec<_>, Vec<_>) = files(&rust_docs).into_iter().partition(|file| {
        ["core", "std", "alloc", "src"].iter().any(|part| file.starts_with(rust_docs.join(part)))
    });
    let python = printed_path("python3", &["-c", "import os; print(os.path.dirname(os.__file__))"]);
    let manuals = files(Path::new("/usr/share/doc"));
    let plain = |bytes| String::from_utf8(bytes).ok();
    let source = |kind, files: &[PathBuf], extensions: &[&str], read| {
        let is_wanted = |file: &&PathBuf| {
            extensions.contains(&file.extension().unwrap_or_default().to_str().unwrap_or("?"))
        };
        Source { kind, files: files.iter().filter(is_wanted).cloned().collect(), read }
    };
    vec![
        source("Rust source", &crates, &["rs"], plain),
        source("C, Perl and assembly source", &crates, &["c", "h", "cc", "pl", "S"], plain),
        source("Python source", &files(&python), &["py"], plain),
        source("Markdown", &crates, &["md"], plain),
        source("plain manuals", &manuals, &["", "txt", "md", "rst"], plain),
        source("scraped API pages", &api, &["html"], scrape),
        source("scraped books and manuals", &[books, manuals].concat(), &["html"], scrape),
        source("translations", &files(Path::new("/usr/share/locale")), &["mo"], translations),
    ]
}

fn printed_path(program: &str, args: &[&str]) -> PathBuf {
    let output = Command::new(program).args(args).output().ok().filter(|run| run.status.success());
    output.map_or("/nonexistent".into(), |run| String::from_utf8_lossy(&run.stdout).trim().into())
}

/// In a fixed order, so that a seed draws the same passages again.
fn files(directory: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => found.extend(files(&entry.path())),
            Ok(kind) if kind.is_file() => found.push(entry.path()),
            _ => {}
        }
    }
    found.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    found
}

/// A page's text as a simple scraper gives it: tags dropped, entities decoded, spaces as they were.
fn scrape(page: Vec<u8>) -> Option<String> {
    const BLOCKS: [&str; 10] = ["p", "div", "li", "tr", "br", "pre", "h1", "h2", "h3", "h4"];
    let (page, mut text) = (String::from_utf8(page).ok()?, String::new());
    for (tag, content) in page.split('<').filter_map(|piece| piece.split_once('>')) {
        let name = tag.split(' ').next().unwrap_or_default();
        if BLOCKS.contains(&name) {
            text.push('\n');
        }
        if !["script", "style"].contains(&name) {
            text += content;
        }
    }
    Some(html_escape::decode_html_entities(&text).into_owned())
}

/// The translated strings of a little-endian gettext catalogue, one to a line.
fn translations(file: Vec<u8>) -> Option<String> {
    let number = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let (count, table) = (number(8).filter(|_| number(0) == Some(0x9504_12DE))?, number(16)?);
    // The first entry is the catalogue's header.
    let strings = (1..count).map(|index| {
        let (length, start) = (number(table + 8 * index)?, number(table + 8 * index + 4)?);
        str::from_utf8(file.get(start..start + length)?).ok()
    });
    Some(strings.collect::<Option<Vec<_>>>()?.join("\n").replace('\0', "\n"))
}
