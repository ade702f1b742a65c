//! The mixture's costs against the Gaussian density itself, and what a fit finds.

use dbso_common::random::{Stream, stream};
use ndarray::{Array1, Array2, Axis, s};
use rand::RngExt;

use super::{Components, Fit, Mixture};
use crate::Cells;
use crate::kernels::{InstructionSet, Points, Strip};
use crate::testing::assert_close;

const SIZE: usize = 9;

/// Rows near one of two planes, which lie 10 apart in the first coordinate.
fn rows(count: usize, random: &mut Stream) -> Cells {
    let row = |row: usize| {
        let [a, b]: [f32; 2] = [(); 2].map(|()| random.random_range(-1.0..1.0));
        let side = (row % 2) as f32;
        [10.0 * side, a, b, a + b, a - b, side * a, 2.0 * b, 0.5 * a, -a]
            .map(|x| x + random.random_range(-0.1..0.1))
    };
    Cells::new(SIZE, (0..count).flat_map(row).collect())
}

fn fitted(cells: &Cells, components: usize) -> Mixture {
    let ridge = Array1::from_elem(SIZE, 0.001);
    let fit = Fit {
        set: InstructionSet::available()[0],
        components,
        rank: 2,
        least_rows: 6,
        refine: true,
        ridge: ridge.view(),
    };
    fit.run(cells, &mut stream(0, "test", &[])).unwrap()
}

fn costs(set: InstructionSet, mixture: &Mixture, rows: &[[f32; SIZE]]) -> Vec<f32> {
    let strips =
        Vec::from_iter((0..SIZE).map(|at| Strip::from_fn(|lane| rows[lane % rows.len()][at])));
    let mut points = Points::new(SIZE);
    set.load_points(&mut points, &strips);
    mixture.costs(set, &points, &mut mixture.room()).cost.0[..rows.len()].to_vec()
}

/// `dᵀ C⁻¹ d + ln det C` over the known coordinates of the first component.
fn gaussian_cost(Components { means, gains, loadings, .. }: &Components, point: &[f32]) -> f64 {
    let known = Vec::from_iter((0..SIZE).filter(|&at| !point[at].is_nan()));
    let loadings = loadings.slice(s![0, .., ..]).mapv(f64::from);
    let unexplained = 1.0 - loadings.pow2().sum_axis(Axis(1));
    let factors = loadings / unexplained.sqrt().insert_axis(Axis(1));
    let mut matrix = Array2::from_shape_fn((known.len(), known.len()), |(i, j)| {
        let common = factors.column(known[i]).dot(&factors.column(known[j]));
        (f64::from(i == j) + common) / f64::from(gains[[0, known[i]]] * gains[[0, known[j]]])
    });
    let mut offset =
        Array1::from_iter(known.iter().map(|&at| f64::from(point[at] - means[[0, at]])));
    let mut cost = 0.0;
    for step in 0..known.len() {
        let (pivot, head, row) = (matrix[[step, step]], offset[step], matrix.row(step).to_owned());
        cost += head * head / pivot + pivot.ln();
        offset.scaled_add(-head / pivot, &row);
        matrix -= &(&row * &row.view().insert_axis(Axis(1)) / pivot);
    }
    cost
}

#[test]
fn a_cost_is_that_of_the_gaussian_with_blank_coordinates_integrated_out() {
    let random = &mut stream(0, "rows", &[]);
    let mixture = fitted(&rows(500, random), 1);
    let parts = &mixture.components;
    for blanks in [&[][..], &[1], &[0, 3, 8]] {
        let point = || {
            std::array::from_fn(|at| {
                if blanks.contains(&at) { f32::NAN } else { random.random_range(-1.0..1.0) }
            })
        };
        let points = Vec::from_iter(std::iter::repeat_with(point).take(20));
        let charged: f32 = blanks.iter().map(|&at| 1.0 - mixture.precisions[[0, at]].ln()).sum();
        for set in InstructionSet::available() {
            for (cost, point) in costs(set, &mixture, &points).into_iter().zip(&points) {
                assert_close(
                    cost - charged + parts.log_determinants[0],
                    gaussian_cost(parts, point),
                    2e-3,
                );
            }
        }
    }
}

#[test]
fn a_blank_in_one_row_changes_no_bit_of_another() {
    let cells = rows(500, &mut stream(0, "rows", &[]));
    let (mixture, set) = (fitted(&cells, 4), InstructionSet::available()[0]);
    let whole = *cells.row(0).first_chunk().unwrap();
    assert_eq!(
        costs(set, &mixture, &[whole])[0],
        costs(set, &mixture, &[whole, [f32::NAN; SIZE]])[0]
    );
}

#[test]
fn a_broken_relation_is_costly_and_is_traced_to_its_coordinate() {
    let cells = rows(20_000, &mut stream(0, "rows", &[]));
    let (mixture, set) = (fitted(&cells, 2), InstructionSet::available()[0]);
    let sound = [0.0, 0.5, 0.2, 0.7, 0.3, 0.0, 0.4, 0.25, -0.5];
    let mut broken = sound;
    broken[3] = -0.3;
    let [sound_cost, broken_cost] = costs(set, &mixture, &[sound, broken])[..] else { panic!() };
    assert!(sound_cost < 10.0 && broken_cost > 100.0, "{sound_cost} {broken_cost}");
    let component = usize::from(mixture.components.means[[0, 0]] > 5.0);
    let deviations = mixture.deviations(&broken, component).enumerate();
    let (at, worst) = deviations.max_by(|a, b| a.1.weight.total_cmp(&b.1.weight)).unwrap();
    assert!(at == 3 && (worst.excess + 1.0).abs() < 0.1, "{at}: {worst:?}");
}

#[test]
fn no_component_is_one_row_however_often_that_is_repeated() {
    let secret = [5.0; SIZE];
    let mut values = rows(600, &mut stream(0, "rows", &[])).values().to_vec();
    values.extend(secret.repeat(5));
    let mixture = fitted(&Cells::new(SIZE, values), 40);
    let distances = (&mixture.components.means - 5.0).pow2().sum_axis(Axis(1));
    assert!(distances.len() > 10 && distances.iter().all(|&squared| squared > 30.0), "{distances}");
}
