//! Spaces as users declare them.

use std::collections::BTreeMap;

use super::*;
use crate::random::stream;

const WIDE: &str = "
    [search.space]
    layers = '1..8'
    nodes = '8..1024'
    masking = 0.25
    training.rate = '0.0001..0.1'
    'training.batch' = [64, 128, 256]
    training.guard = 'false'
    training.head_decay = '0.5x..4x'
";

fn space(layers: &[&str]) -> Result<Space, SettingsError> {
    let layers = ["recipe = 'paper'"].iter().chain(layers).map(|layer| layer.parse().unwrap());
    Space::new(&Settings::from_layers(layers)?)
}

fn draws(space: &Space) -> Vec<Genome> {
    let random = &mut stream(0, "test", &[]);
    (0..4000).map(|_| space.draw(random)).collect()
}

#[test]
fn draws_cover_each_kind_of_range_evenly_on_its_own_scale() {
    let all = draws(&space(&[WIDE]).unwrap());
    let share = |holds: &dyn Fn(&Genome) -> bool| {
        all.iter().filter(|genome| holds(genome)).count() as f64 / all.len() as f64
    };
    let gene = |genome: &Genome, name: &str| genome.genes[name].as_f64().unwrap();
    for (found, expected) in [
        (share(&|genome| genome.individual.layers() == 1), 1.0 / 8.0),
        (share(&|genome| genome.individual.layers() == 8), 1.0 / 8.0),
        (share(&|genome| genome.individual.nodes() < 88), 0.5),
        (share(&|genome| genome.individual.masking().percent() == 25), 1.0),
        (share(&|genome| gene(genome, "training.rate") < 0.001), 1.0 / 3.0),
        (share(&|genome| gene(genome, "training.batch") == 256.0), 1.0 / 3.0),
        (share(&|genome| gene(genome, "training.head_decay") < 1e-4), 1.0 / 3.0),
    ] {
        // Four standard errors of 4,000 draws.
        assert!((found - expected).abs() < 0.032, "{found} is not {expected}");
    }
}

#[test]
fn every_genome_is_a_point_that_leads_back_to_it() {
    let space = space(&[WIDE]).unwrap();
    let random = &mut stream(1, "test", &[]);
    for genome in draws(&space) {
        assert_eq!(space.round(&space.point(&genome).unwrap(), random), genome);
    }
    assert_eq!(space.point(space.baseline()), None);
}

#[test]
fn rounding_is_unbiased_and_stays_in_bounds() {
    let space = space(&[]).unwrap();
    let random = &mut stream(0, "test", &[]);
    let mut counts = BTreeMap::<String, usize>::new();
    for _ in 0..4000 {
        *counts.entry(space.round(&[0.125, 9.0, 0.517], random).to_string()).or_default() += 1;
    }
    assert_eq!(Vec::from_iter(counts.keys()), ["[1, 128, 0.52]", "[2, 128, 0.52]"]);
    assert!(counts["[2, 128, 0.52]"].abs_diff(1000) < 110, "{counts:?}");
    assert_eq!(space.round(&[-4.0; 3], random).to_string(), "[1, 1, 0.00]");
}

#[test]
fn giving_a_setting_takes_it_out_of_the_space_of_earlier_layers() {
    let varies = |name: &str, layers: &[&str]| {
        space(layers).unwrap().genes().iter().any(|axis| axis.name == name)
    };
    assert!(!varies("training.rate", &[WIDE, "training.rate = 0.02"]));
    assert!(varies("training.rate", &["training.rate = 0.02", WIDE]));
    assert!(varies("training.bins", &["recipe = 'robust'"]));
    assert!(!varies("training.bins", &["recipe = 'robust'", "training.bins = 32"]));
}

#[test]
fn an_impossible_range_is_named_with_its_cause() {
    for (entry, cause) in [
        ("layers = '1..9'", "1 to 8 layers"),
        ("nodes = '1.5..9'", "whole number"),
        ("masking = [0.1, 0.125]", "steps of 0.01"),
        ("rate = '1..2'", "such as training.rate"),
        ("training.rat = '1..2'", "such as training.rate"),
        ("fitness.alpha = '0..1'", "such as training.rate"),
        ("training.rate = '0..1'", "must be from"),
        ("training.batch = '0.5..2'", "at 0.5"),
        ("training.guard = '0..1'", "boolean"),
        ("training.rate = '2..1'", "lower end"),
    ] {
        let SettingsError(message) = space(&[&format!("search.space.{entry}")]).unwrap_err();
        let name = entry.split(' ').next().unwrap();
        assert!(message.contains(cause) && message.contains(name), "{message}");
    }
}
