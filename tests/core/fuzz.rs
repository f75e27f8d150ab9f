//! The fuzz targets on their seeds, and on every input that has ever failed.

use crate::fuzz_targets::ALL;

#[test]
fn every_target_passes_its_seeds_and_kept_inputs() {
    let kept: Vec<_> =
        std::fs::read_dir("tests/fixtures/fuzz").unwrap().map(Result::unwrap).collect();
    for target in ALL {
        let is_its = |file: &&std::fs::DirEntry| {
            file.file_name().to_str().unwrap().starts_with(&format!("{}-", target.name))
        };
        let (seeds, failures) = ((target.seeds)(), kept.iter().filter(is_its));
        assert!(seeds.len() > 3, "{}", target.name);
        seeds
            .into_iter()
            .chain(failures.map(|file| std::fs::read(file.path()).unwrap()))
            .for_each(|input| (target.run)(&input));
    }
}
