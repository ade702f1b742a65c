//! Every gradient against finite differences of a naive loss in `f64`.

use dbso_common::random::{Stream, stream};
use dbso_common::settings::{Recipe, TrainingSettings};
use rand::RngExt;

use super::autoencoder::Reconstruction;
use super::batch::{Mix, parts};
use super::classifier::{CrossEntropy, add_head_decay, class_weights};
use crate::testing::{assert_close, random_panel};
use dbso_network::kernels::{Error, InstructionSet, Noise, Panel, ROWS, Strip};
use dbso_network::layer::Layer;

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
    let settings =
        TrainingSettings { sparsity_weight: 0.3, ..TrainingSettings::defaults(Recipe::Paper) };
    let (rho, beta) = (settings.sparsity_target, settings.sparsity_weight);
    for set in InstructionSet::available() {
        for (sizes, kind) in [
            (&[INPUTS, 17][..], Error::Squared),
            (&[INPUTS, 7, 3, 4], Error::Squared),
            (&[INPUTS, 5, 6], Error::CrossEntropy),
        ] {
            let random = &mut stream(0, "test", &[]);
            let layers = random_layers(sizes, random);
            let corrupted = [(); 2].map(|()| random_panel(INPUTS + FLAGS, 0.0..1.0, random));
            let targets = [(); 2].map(|()| random_panel(INPUTS, 0.0..1.0, random));
            let mut batch =
                Reconstruction::new(set, &settings, &layers, parts(BATCH, Mix::default()), kind);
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
                        Error::Squared => (x - y).powi(2) / 2.0,
                        Error::CrossEntropy => -x * y.ln() - (1.0 - x) * (1.0 - y).ln(),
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
                loss.add_gradient(&layers, &mut gradients, input, &class, &part.weight);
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
fn noise_goes_to_the_last_rows_of_a_batch_and_blanks_to_the_first() {
    let (set, mut noise) = (InstructionSet::available()[0], Noise::new(0, "test", &[]));
    let mix = Mix { blank_rows: 0.25, noisy_rows: 0.5, most_variance: 0.49 };
    let faults: Vec<_> = parts(128, mix).iter().map(|part| part.draw(set, &mut noise)).collect();
    let hit =
        |level: Option<Strip>| level.iter().flat_map(|strip| strip.0).filter(|&x| x > 0.0).count();
    assert_eq!([hit(faults[0].blank), hit(faults[0].deviation)], [32, 0]);
    assert_eq!([hit(faults[1].blank), hit(faults[1].deviation)], [0, 64]);
    assert!(faults[1].deviation.unwrap().0.iter().all(|&deviation| deviation < 0.7));
}

#[test]
fn rare_attack_types_gain_weight_only_from_common_ones() {
    let classes = || [[0; 50].as_slice(), &[1; 90], &[2; 10]].concat().into_iter();
    assert_eq!(class_weights(classes(), 0.0), [1.0; 3]);
    for (weight, expected) in class_weights(classes(), 0.5).into_iter().zip([1.0, 5.0 / 6.0, 2.5]) {
        assert_close(weight, expected, 1e-6);
    }
}
