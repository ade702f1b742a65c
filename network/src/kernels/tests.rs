//! Each kernel against a naive version, on awkward shapes and every instruction set here.

use super::lanes::*;
use crate::cells::{BLANK, UNKNOWN_CATEGORY};
use crate::{Cells, Field, FieldKind, Layout};
use dbso_common::random::{Stream, stream};
use rand::RngExt;

use super::*;
use crate::testing::{assert_close, random_panel};

const SIZES: [usize; 12] = [1, 2, 5, 6, 7, 16, 17, 23, 40, 64, 71, 122];

fn on_each_set(mut test: impl FnMut(InstructionSet, &mut Stream)) {
    InstructionSet::available().into_iter().for_each(|set| test(set, &mut stream(0, "test", &[])));
}

fn random_tensor(len: usize, random: &mut Stream) -> Tensor {
    let mut tensor = Tensor::zeros(len);
    tensor.fill_with(|| random.random_range(-1.0..1.0));
    tensor
}

/// A panel in which every third unit is dead.
fn sparse_panel(set: InstructionSet, units: usize, random: &mut Stream) -> Panel {
    let mut panel = random_panel(units, -1.0..1.0, random);
    panel.iter_mut().skip(1).step_by(3).for_each(|strip| *strip = Strip::ZERO);
    set.find_live(&mut panel);
    assert_eq!(panel.live, Vec::from_iter((0..units as u32).filter(|unit| unit % 3 != 1)));
    panel
}

fn at(units: &[Strip], unit: usize, row: usize) -> f64 {
    units[unit].0[row].into()
}

#[track_caller]
fn assert_panel(actual: &[Strip], tolerance: f64, expected: impl Fn(usize, usize) -> f64) {
    for (unit, strip) in actual.iter().enumerate() {
        (0..ROWS).for_each(|row| assert_close(strip.0[row], expected(unit, row), tolerance));
    }
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn products_match_plain_loops() {
    on_each_set(|set, random| {
        for (inputs, outputs) in SIZES.into_iter().zip(SIZES.into_iter().cycle().skip(5)) {
            let (weights, bias) =
                (random_tensor(inputs * outputs, random), random_tensor(128, random));
            let weight = |i: usize, j: usize| f64::from(weights[i * outputs + j]);
            let (x, mut h) = (sparse_panel(set, inputs, random), Panel::new(outputs));
            set.product(&mut h, &weights, Some(&bias), &x);
            assert_panel(&h, 1e-5, |j, row| {
                f64::from(bias[j]) + (0..inputs).map(|i| weight(i, j) * at(&x, i, row)).sum::<f64>()
            });
            let mut back = Panel::new(inputs);
            set.transposed_product(&mut back, &weights, None, &h);
            assert_panel(&back, 1e-4, |i, row| {
                (0..outputs).map(|j| weight(i, j) * at(&h, j, row)).sum()
            });
        }
    });
}

#[test]
fn sums_over_rows_match_plain_loops_and_leave_the_padding_zero() {
    on_each_set(|set, random| {
        for (inputs, outputs) in SIZES.into_iter().zip(SIZES.into_iter().cycle().skip(7)) {
            let (left, right) =
                (sparse_panel(set, inputs, random), random_panel(outputs, -1.0..1.0, random));
            let dot =
                |i, j| (0..ROWS).map(|row| at(&left, i, row) * at(&right, j, row)).sum::<f64>();
            let before = random_tensor(inputs * outputs, random);
            let mut sums = before.clone();
            set.add_outer_products(&mut sums, &left, &right, &mut Transposed::default());
            for (index, &sum) in sums.iter().enumerate() {
                assert_close(
                    sum,
                    f64::from(before[index]) + dot(index / outputs, index % outputs),
                    1e-5,
                );
            }
            assert!(sums.padded_mut()[inputs * outputs..].iter().all(|&value| value == 0.0));
            let mut sums = vec![1.0; outputs];
            set.add_sums(&mut sums, &right, &left[0]);
            (0..outputs).for_each(|j| assert_close(sums[j], 1.0 + dot(0, j), 1e-5));
        }
    });
}

#[test]
fn elementary_functions_keep_their_stated_bounds() {
    on_each_set(|set, _| {
        for step in 0..=4000 {
            let t = step as f32 / 2000.0 - 1.0;
            let (wide, positive, angle) =
                (80.0 * t, (30.0 * t).exp(), t * std::f32::consts::FRAC_PI_2);
            let [exp, ln, sin, cos, sigmoid] = dispatch!(set, |simd| {
                let (sin, cos) = math::sin_cos(f32x16::splat(simd, angle));
                let (wide, positive) = (f32x16::splat(simd, wide), f32x16::splat(simd, positive));
                [math::exp(wide)[0], math::ln(positive)[0], sin[0], cos[0], math::sigmoid(wide)[0]]
            });
            assert_close((f64::from(exp) / f64::from(wide).exp()) as f32, 1.0, 2e-6);
            assert_close(ln, f64::from(positive).ln(), 3e-7);
            assert_close(sin, f64::from(angle).sin(), 1e-6);
            assert_close(cos, f64::from(angle).cos(), 1e-6);
            assert_close(sigmoid, logistic(wide.into()), 1e-6);
        }
    });
}

#[test]
fn activations_and_deltas_match_their_formulas() {
    on_each_set(|set, random| {
        let (sums, mut target) =
            (random_panel(5, -6.0..6.0, random), random_panel(5, 0.1..0.9, random));
        let (weight, h) = (random_panel(1, 0.0..1.0, random), target.clone());
        let apply = |kernel: &dyn Fn(&mut Panel)| {
            let mut out = sums.clone();
            kernel(&mut out);
            out
        };
        let (z, w) = (|j, row| at(&sums, j, row), |row| at(&weight, 0, row));
        assert_panel(&apply(&|out| set.activate(Activation::Sigmoid, out)), 1e-6, |j, row| {
            logistic(z(j, row))
        });
        assert_panel(&apply(&|out| set.activate(Activation::Relu, out)), 0.0, |j, row| {
            z(j, row).max(0.0)
        });
        assert_panel(&apply(&|out| set.add_pull(out, &[2.0; 5], &weight[0])), 1e-6, |j, row| {
            z(j, row) + 2.0 * w(row)
        });
        assert_panel(&apply(&|out| set.through(Activation::Sigmoid, out, &h)), 1e-6, |j, row| {
            z(j, row) * at(&h, j, row) * (1.0 - at(&h, j, row))
        });
        let relu = |sum: f64| sum.max(0.0);
        for (activation, curve) in
            [(Activation::Sigmoid, logistic as fn(f64) -> f64), (Activation::Relu, relu)]
        {
            assert_panel(
                &apply(&|out| set.through_chord(activation, out, &h, &[-1.0; 5])),
                1e-4,
                |j, row| z(j, row) * (curve(at(&h, j, row)) - curve(-1.0)) / (at(&h, j, row) + 1.0),
            );
        }
        assert_panel(&apply(&|out| set.times_change(out, &h, &[0.25; 5])), 1e-6, |j, row| {
            z(j, row) * (at(&h, j, row) - 0.25)
        });

        let total = |row| (0..5).map(|j| z(j, row).exp()).sum::<f64>();
        assert_panel(&[set.log_sum_exp(&sums)], 1e-6, |_, row| total(row).ln());
        let class = Strip::from_fn(|row| (row % 5) as f32);
        assert_panel(&apply(&|out| set.softmax_delta(out, &class, &weight[0])), 1e-6, |j, row| {
            w(row) * (z(j, row).exp() / total(row) - f64::from(j == row % 5))
        });

        assert_panel(&apply(&|out| set.residuals(out, &h)), 1e-6, |j, row| {
            logistic(z(j, row)) - at(&h, j, row)
        });
        target[2].0[9] = BLANK;
        assert_panel(
            &apply(&|out| {
                set.reconstruction_delta(out, &target, &weight[0], ReconstructionLoss::Squared)
            }),
            1e-6,
            |j, row| {
                let y = logistic(z(j, row));
                f64::from((j, row) != (2, 9)) * w(row) * (y - at(&h, j, row)) * y * (1.0 - y)
            },
        );
    });
}

#[test]
fn adam_matches_its_formula_and_never_leaves_a_denormal() {
    on_each_set(|set, random| {
        let (mut values, mut moments) = (random_tensor(71, random), Moments::new(71));
        let mut naive: Vec<_> = values.iter().map(|&value| (f64::from(value), 0.0, 0.0)).collect();
        for step in 0..1200 {
            let mut gradient = if step < 5 { random_tensor(71, random) } else { Tensor::zeros(71) };
            for ((value, mean, square), &g) in naive.iter_mut().zip(gradient.iter()) {
                *mean = 0.9 * *mean + 0.1 * f64::from(g);
                *square = 0.999 * *square + 0.001 * f64::from(g * g);
                *value -= 0.01 * *mean / (f64::sqrt(*square) + 1e-8);
            }
            set.adam(&mut values, &mut gradient, &mut moments, 0.01, 1.0);
            assert_eq!(gradient, Tensor::zeros(71));
            assert!(!moments.mean.iter().any(|mean| mean.is_subnormal()));
        }
        values.iter().zip(naive).for_each(|(&value, naive)| assert_close(value, naive.0, 1e-4));
    });
}

#[test]
fn threefry_gives_its_published_answer() {
    on_each_set(|set, _| {
        let mut noise = Noise::UNUSED;
        let first = dispatch!(set, |simd| noise.words(simd).map(|word| word[0]));
        assert_eq!(first, [0x531c_7e4f, 0x3949_1ee5, 0x2c85_5a92, 0x3d6a_bf9a]);
    });
}

#[test]
fn noise_is_standard_normal_and_the_same_on_inputs_and_targets() {
    on_each_set(|set, _| {
        let (mut inputs, mut targets) = (Panel::new(2001), Panel::new(2000));
        set.add_noise(
            &mut inputs,
            &mut targets,
            2000,
            &Strip([2.0; ROWS]),
            &mut Noise::new(1, "", &[]),
        );
        assert_eq!(
            (&inputs[..2000], inputs[2000], inputs.live.len()),
            (&targets[..], Strip::ZERO, 2000)
        );
        let draws: Vec<_> =
            targets.iter().flat_map(|strip| strip.0).map(|x| f64::from(x) / 2.0).collect();
        let moment = |power| draws.iter().map(|x| x.powi(power)).sum::<f64>() / draws.len() as f64;
        for (power, expected) in [(1, 0.0), (2, 1.0), (3, 0.0), (4, 3.0)] {
            assert_close(moment(power) as f32, expected, 0.025);
        }
    });
}

#[test]
fn masks_and_blanks_hit_exactly_the_values_whose_draws_fall_below_the_chance() {
    on_each_set(|set, random| {
        let (from, noise) = (random_panel(7, 0.5..1.0, random), Noise::new(1, "", &[]));
        let mut again = noise.clone();
        let draws: Vec<_> = (0..7).map(|_| set.uniform(&mut again)).collect();
        let hit = |unit, row| at(&draws, unit, row) < 0.25;
        let hits = draws.iter().flat_map(|strip| strip.0).filter(|&draw| draw < 0.25).count();
        assert!((80..145).contains(&hits), "{hits} of 448");

        let mut masked = Panel::new(7);
        set.mask(&mut masked, &from, 6, 0.25, &mut noise.clone());
        assert_panel(&masked, 0.0, |unit, row| {
            if unit < 6 && hit(unit, row) { 0.0 } else { at(&from, unit, row) }
        });
        let mut blanked = from.clone();
        set.blank(&mut blanked, &Strip([0.25; ROWS]), &mut noise.clone());
        assert!((0..7).all(|unit| (0..ROWS).all(|row| at(&blanked, unit, row).is_nan() == hit(unit, row))));
    });
}

#[test]
fn gathering_lays_chosen_rows_along_the_lanes() {
    on_each_set(|set, _| {
        for width in SIZES {
            let cells = Cells::new(width, (0..61 * width).map(|cell| cell as f32).collect());
            let rows = Vec::from_iter((0..50).map(|row| row * 7 % 61));
            let mut out = vec![Strip::ZERO; width];
            set.gather(&mut out, &cells, &rows);
            assert_panel(&out, 0.0, |column, row| {
                (rows[row.min(49)] as usize * width + column) as f64
            });
        }
    });
}

#[test]
fn cells_expand_to_clipped_numbers_one_hot_categories_and_flags() {
    let layout = Layout::new([
        Field { kind: FieldKind::Number, unset_input: true },
        Field { kind: FieldKind::Category(3), unset_input: false },
    ]);
    let cells = Cells::new(2, vec![1.5, 2.0, BLANK, UNKNOWN_CATEGORY, -0.5, BLANK]);
    on_each_set(|set, _| {
        let mut columns = [Strip::ZERO; 2];
        set.gather(&mut columns, &cells, &[0, 1, 2]);
        let (mut inputs, mut target) = (Panel::new(7), Panel::new(5));
        set.expand(&mut inputs, &columns, &layout, View::Input);
        set.expand(&mut target, &columns, &layout, View::Target);
        let row = |panel: &Panel, row: usize| {
            panel.iter().map(|strip| strip.0[row].to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(
            [0, 1, 2].map(|at| row(&inputs, at)),
            ["1 0 0 0 1 0 0", "0 1 0 0 0 1 0", "0 0 0 0 0 0 1"]
        );
        assert_eq!(
            [0, 1, 2].map(|at| row(&target, at)),
            ["1.5 0 0 0 1", "NaN 1 0 0 0", "-0.5 0 NaN NaN NaN"]
        );
        assert_eq!(inputs.live, [0, 1, 4, 5, 6]);
    });
}

#[test]
fn the_median_and_the_novelty_leave_out_blanks() {
    on_each_set(|set, random| {
        for units in SIZES {
            let mut residuals = random_panel(units, 0.0..1.0, random);
            set.blank(
                &mut residuals,
                &Strip::from_fn(|row| row as f32 / 60.0),
                &mut Noise::new(1, "", &[]),
            );
            let known = |row: usize| {
                let mut known: Vec<_> = (0..units).map(|unit| at(&residuals, unit, row)).collect();
                known.retain(|residual| !residual.is_nan());
                known.sort_by(f64::total_cmp);
                known
            };
            assert_panel(&[set.median(&residuals)], 0.0, |_, row| {
                known(row).get(known(row).len() / 2).copied().unwrap_or(0.0)
            });
            let total = set.novelty(&mut residuals.clone(), &Strip([0.5; ROWS]), &vec![3.0; units]);
            assert_panel(&[total], 1e-5, |_, row| {
                known(row).iter().map(|residual| (3.0 * (residual - 0.5).max(0.0)).powi(2)).sum()
            });
        }
    });
}

#[test]
fn leaders_are_the_groups_with_the_largest_sums() {
    on_each_set(|set, random| {
        let (units, groups) = (random_panel(9, -1.0..1.0, random), [0..1, 1..4, 4..5, 5..7, 7..9]);
        let leaders: Leaders<3> = set.leaders(&units, groups.iter().cloned());
        let ranked = |row| {
            let sums =
                groups.iter().map(|group| group.clone().map(|unit| at(&units, unit, row)).sum());
            let mut ranked: Vec<(usize, f64)> = sums.enumerate().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            ranked
        };
        assert_panel(&leaders.groups, 0.0, |place, row| ranked(row)[place].0 as f64);
        assert_panel(&leaders.sums, 1e-6, |place, row| ranked(row)[place].1);
    });
}
