//! Every gradient against finite differences of a naive loss in `f64`.

use dbso_common::random::{Stream, stream};
use rand::RngExt;

use super::{CrossEntropy, Reconstruction, Sparsity, Table, Targets, add_head_decay};
use crate::batch::{Mix, parts};
use crate::embedding::{Embedding, Position, find_positions};
use crate::kernels::{
    Activation, InstructionSet, Panel, RISE_GAIN, ROWS, ReconstructionLoss, Strip,
};
use crate::layer::Layer;
use crate::testing::{assert_close, random_panel};

/// One panel and part of another.
const BATCH: usize = 70;
const INPUTS: usize = 9;
const FLAGS: usize = 2;

/// For each layer its weights, bias and decoder bias.
type Naive = Vec<[Vec<f64>; 3]>;

fn random_layers(sizes: &[usize], random: &mut Stream) -> Vec<Layer> {
    let layer = |(depth, sizes): (usize, &[usize])| {
        let mut layer = Layer::new(sizes[0], if depth == 0 { FLAGS } else { 0 }, sizes[1], random);
        for tensor in layer.tensors_mut() {
            tensor.fill_with(|| random.random_range(-1.0..1.0));
        }
        layer
    };
    sizes.windows(2).enumerate().map(layer).collect()
}

fn row_of(panels: &[Panel], row: usize) -> Vec<f64> {
    panels[row / ROWS].iter().map(|strip| strip.0[row % ROWS].into()).collect()
}

fn sigmoid(sum: f64) -> f64 {
    1.0 / (1.0 + (-sum).exp())
}

fn sums([weights, bias, _]: &[Vec<f64>; 3], x: &[f64]) -> Vec<f64> {
    let sum = |j: usize| (0..x.len()).map(|i| weights[i * bias.len() + j] * x[i]).sum::<f64>();
    (0..bias.len()).map(|j| bias[j] + sum(j)).collect()
}

fn encode(layers: &[[Vec<f64>; 3]], x: Vec<f64>) -> Vec<f64> {
    layers.iter().fold(x, |x, layer| sums(layer, &x).into_iter().map(sigmoid).collect())
}

fn decode(layers: &Naive, code: Vec<f64>) -> Vec<f64> {
    layers.iter().rev().fold(code, |h, [weights, _, bias]| {
        let sum = |i: usize| (0..h.len()).map(|j| weights[i * h.len() + j] * h[j]).sum::<f64>();
        (0..bias.len()).map(|i| sigmoid(bias[i] + sum(i))).collect()
    })
}

fn assert_gradient(layers: &[Layer], gradients: &[Layer], loss: impl Fn(&Naive) -> f64) {
    let widen =
        |layer: &Layer| layer.tensors().map(|tensor| tensor.iter().map(|&v| v.into()).collect());
    let naive: Naive = layers.iter().map(widen).collect();
    for (depth, gradient) in gradients.iter().enumerate() {
        for (tensor, values) in gradient.tensors().into_iter().enumerate() {
            for (index, &actual) in values.iter().enumerate() {
                let moved = |step: f64| {
                    let mut naive = naive.clone();
                    naive[depth][tensor][index] += step;
                    loss(&naive)
                };
                assert_close(actual, (moved(1e-5) - moved(-1e-5)) / 2e-5, 2e-6);
            }
        }
    }
}

#[test]
fn the_auto_encoders_gradient_is_that_of_its_error_plus_sparsity() {
    let (rho, beta) = (0.05, 0.3);
    let sparsity = Sparsity { target: rho as f32, weight: beta as f32 };
    for set in InstructionSet::available() {
        for (sizes, kind) in [
            (&[INPUTS, 17][..], ReconstructionLoss::Squared),
            (&[INPUTS, 7, 3, 4], ReconstructionLoss::Squared),
            (&[INPUTS, 5, 6], ReconstructionLoss::CrossEntropy),
        ] {
            let random = &mut stream(0, "test", &[]);
            let layers = random_layers(sizes, random);
            let corrupted = [(); 2].map(|()| random_panel(INPUTS + FLAGS, 0.0..1.0, random));
            let targets = [(); 2].map(|()| random_panel(INPUTS, 0.0..1.0, random));
            let mut batch =
                Reconstruction::new(set, sparsity, &layers, parts(BATCH, Mix::default()), kind);
            for (index, example) in batch.examples.iter_mut().enumerate() {
                (example.corrupted, example.target) =
                    (corrupted[index].clone(), targets[index].clone());
            }
            let mut gradients: Vec<_> = layers.iter().map(Layer::zeroed).collect();
            batch.add_gradient(&layers, &mut gradients);

            assert_gradient(&layers, &gradients, |naive| {
                let codes: Vec<_> =
                    (0..BATCH).map(|row| encode(naive, row_of(&corrupted, row))).collect();
                let error = |row: usize| {
                    let pairs =
                        decode(naive, codes[row].clone()).into_iter().zip(row_of(&targets, row));
                    let error = |(y, x): (f64, f64)| match kind {
                        ReconstructionLoss::Squared => (x - y).powi(2) / 2.0,
                        ReconstructionLoss::CrossEntropy => {
                            -x * y.ln() - (1.0 - x) * (1.0 - y).ln()
                        }
                    };
                    pairs.map(error).sum::<f64>()
                };
                let divergence = |node: usize| {
                    let mean = codes.iter().map(|code| code[node]).sum::<f64>() / BATCH as f64;
                    rho * (rho / mean).ln() + (1.0 - rho) * ((1.0 - rho) / (1.0 - mean)).ln()
                };
                (0..BATCH).map(error).sum::<f64>() / BATCH as f64
                    + beta * (0..codes[0].len()).map(divergence).sum::<f64>()
            });
        }
    }
}

#[test]
fn the_classifiers_gradient_is_that_of_cross_entropy_plus_the_heads_decay() {
    const LAMBDA: f64 = 0.25;
    for set in InstructionSet::available() {
        for sizes in [&[INPUTS, 17, 2][..], &[INPUTS, 7, 4, 8, 3]] {
            let (random, classes) = (&mut stream(0, "test", &[]), sizes[sizes.len() - 1]);
            let layers: Vec<_> =
                random_layers(sizes, random).into_iter().map(Layer::without_decoder).collect();
            let inputs = [(); 2].map(|()| random_panel(INPUTS + FLAGS, 0.0..1.0, random));
            let mut gradients: Vec<_> = layers.iter().map(Layer::zeroed).collect();
            let mut loss = CrossEntropy::new(set, &layers);
            let class = Strip::from_fn(|lane| (lane % classes) as f32);
            for (part, input) in parts(BATCH, Mix::default()).iter().zip(&inputs) {
                loss.add_gradient(
                    &layers,
                    &mut gradients,
                    input,
                    None,
                    &Targets { class, weight: part.weight },
                );
            }
            add_head_decay(&layers, &mut gradients, LAMBDA as f32);

            assert_gradient(&layers, &gradients, |naive| {
                let (head, stack) = naive.split_last().unwrap();
                let entropy = |row: usize| {
                    let logits = sums(head, &encode(stack, row_of(&inputs, row)));
                    logits.iter().map(|logit| logit.exp()).sum::<f64>().ln()
                        - logits[row % ROWS % classes]
                };
                (0..BATCH).map(entropy).sum::<f64>() / BATCH as f64
                    + LAMBDA / 2.0 * head[0].iter().map(|weight| weight * weight).sum::<f64>()
            });
        }
    }
}

#[test]
fn a_rectifier_network_with_a_table_has_the_gradient_of_its_cross_entropy() {
    const EDGES: [f32; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
    let positions = [1, 4].map(|input| Position::new(input, EDGES.into(), input == 4).unwrap());
    for (set, width) in
        InstructionSet::available().into_iter().flat_map(|set| [(set, 16), (set, 80)])
    {
        let random = &mut stream(0, "test", &[]);
        let rectifier =
            |layer: Layer| Layer { activation: Activation::Relu, ..layer.without_decoder() };
        let mut layers =
            Vec::from_iter(random_layers(&[5, width, 2], random).into_iter().map(rectifier));
        let mut input = random_panel(5 + FLAGS, 0.0..1.0, random);
        input[4].0.iter_mut().step_by(3).for_each(|value| *value = 0.0);
        let mut embedding = Embedding::new(&positions, 4, width);
        let mut rises =
            Layer::from_parts(embedding.table.clone(), crate::kernels::Tensor::zeros(0));
        rises.weights.fill_with(|| random.random_range(-1.0..1.0));
        set.integrate(&mut embedding.table, &rises.weights, width, &embedding.spans);

        let (mut places, mut lookups) = ([Strip::ZERO; 2], embedding.lookups());
        find_positions(set, &positions, &input, &mut places);
        set.locate(&mut lookups, &places, &embedding.spans);
        let mut gradients = Vec::from_iter(layers.iter().map(Layer::zeroed));
        let mut rises_gradient = rises.zeroed();
        let table = Table {
            rows: &embedding.table,
            gradient: &mut rises_gradient.weights,
            lookups: &lookups,
        };
        let targets = Targets {
            class: Strip::from_fn(|lane| (lane % 2) as f32),
            weight: Strip([1.0 / ROWS as f32; ROWS]),
        };
        CrossEntropy::new(set, &layers).add_gradient(
            &layers,
            &mut gradients,
            &input,
            Some(table),
            &targets,
        );
        set.differentiate(&mut rises_gradient.weights, width, &embedding.spans);
        rises_gradient.weights.iter_mut().for_each(|sum| *sum *= RISE_GAIN);
        layers.push(rises);
        gradients.push(rises_gradient);

        assert_gradient(&layers, &gradients, |naive| {
            let entropy = |row: usize| {
                let x = row_of(std::slice::from_ref(&input), row);
                let mut hidden = sums(&naive[0], &x);
                for (index, rise) in naive[2][0].iter().enumerate() {
                    // Each rise applies as far as the number has crossed its bin, away from the anchor.
                    let position = &positions[index / width / 5];
                    let anchor = if position.is_sparse { 0.0 } else { 2.0 };
                    let (edge, place) = ((index / width % 5) as f64, 4.0 * x[position.input]);
                    let crossed = (edge - anchor).signum() * (place - edge) + 1.0;
                    hidden[index % width] +=
                        f64::from(RISE_GAIN) * rise * crossed.clamp(0.0, f64::from(edge != anchor));
                }
                let logits =
                    sums(&naive[1], &Vec::from_iter(hidden.iter().map(|sum| sum.max(0.0))));
                logits.iter().map(|logit| logit.exp()).sum::<f64>().ln() - logits[row % 2]
            };
            (0..ROWS).map(entropy).sum::<f64>() / ROWS as f64
        });
    }
}
