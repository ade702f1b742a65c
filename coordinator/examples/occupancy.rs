//! Prints how busy 256 simulated slots are kept by a population of 512, for each overlap.

#[expect(dead_code, reason = "only the outcomes are needed here")]
#[path = "../tests/virtual_time/landscapes.rs"]
mod landscapes;
#[expect(dead_code, reason = "only the share is needed here")]
#[path = "../tests/virtual_time/occupancy.rs"]
mod simulation;

use dbso_common::settings::SearchSettings;
use landscapes::Landscape;

const SEEDS: u64 = 3;

fn main() {
    println!("recipe  overlap  mean  worst   (over 4 landscapes and {SEEDS} seeds)");
    let any = Landscape::Bowl;
    for (recipe, defaults) in [("paper", any.paper()), ("robust", any.robust())] {
        for overlap in 0..=4 {
            let settings = SearchSettings { population: 512, overlap, ..defaults.clone() };
            let runs = Landscape::PLAIN
                .into_iter()
                .flat_map(|land| (0..SEEDS).map(move |seed| (land, seed)));
            let shares: Vec<f64> = runs
                .map(|(land, seed)| simulation::occupancy(land, seed, settings.clone()))
                .collect();
            let mean = shares.iter().sum::<f64>() / shares.len() as f64;
            let worst = shares.into_iter().fold(1.0, f64::min);
            println!("{recipe:<7} {overlap:>7} {mean:.3}  {worst:.3}");
        }
    }
}
