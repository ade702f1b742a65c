//! Compares search settings on known functions, as JSON lines for `benches/cluster/strategies.py`.
//!
//! `strategies SEEDS` climbs each landscape with each variant. `strategies --table SEED` prints every
//! individual's fitness, so that other optimisers can climb the same landscapes.

#[path = "../tests/virtual_time/landscapes.rs"]
mod landscapes;

use dbso_common::settings::{SearchSettings, Strategy};
use dbso_common::{Genome, Individual, Masking};
use landscapes::Landscape;
use serde_json::json;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [seeds] => climb(seeds.parse().expect("a number of seeds")),
        [flag, seed] if flag == "--table" => tabulate(seed.parse().expect("a seed")),
        _ => panic!("usage: strategies SEEDS | --table SEED"),
    }
}

fn climb(seeds: u64) {
    for landscape in Landscape::PLAIN.into_iter().chain([Landscape::Wide]) {
        let paper = landscape.paper();
        let robust = landscape.robust();
        let variants = [
            ("random", SearchSettings { strategy: Strategy::Random, ..paper.clone() }),
            ("classic BSO", SearchSettings { strategy: Strategy::Bso, ..paper.clone() }),
            ("DBSO", paper.clone()),
            ("DBSO, pilots", SearchSettings { early_stopping: true, ..paper }),
            ("DBSO, candidates", SearchSettings { early_stopping: false, ..robust.clone() }),
            ("DBSO, both", robust.clone()),
            ("both, overlap 3", SearchSettings { overlap: 3, ..robust }),
        ];
        for (variant, settings) in &variants {
            let climbs: Vec<_> = (0..seeds).map(|seed| landscape.climb(seed, settings)).collect();
            let landscape = format!("{landscape:?}");
            println!("{}", json!({ "landscape": landscape, "variant": variant, "climbs": climbs }));
        }
    }
}

/// The individuals of the paper's space come in the order of `L`, then `N`, then `V`.
fn tabulate(seed: u64) {
    let shapes = (1..=3).flat_map(|layers| (1..=128).map(move |nodes| (layers, nodes)));
    let all = shapes.flat_map(|(layers, nodes)| {
        (0..=100).flat_map(move |v| {
            Individual::new(layers, nodes, Masking::nearest(f64::from(v) / 100.0))
        })
    });
    let all: Vec<Genome> = all.map(Genome::from).collect();
    for landscape in Landscape::PLAIN {
        let row = |one| (landscape.fitness(seed, one), 0.95 - landscape.truth(one));
        let rows: Vec<_> = all.iter().map(row).collect();
        println!("{}", json!({ "landscape": format!("{landscape:?}"), "rows": rows }));
    }
}
