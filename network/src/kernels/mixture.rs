//! The arithmetic of a mixture of factor analysers; see [`crate::mixture`].

use super::lanes::*;
use super::math::{ln, or_zero};
use super::panel::VECTORS;
use super::{InstructionSet, Panel, Strip};

/// A panel of points, in the forms that products take. Only the live strips hold their values.
pub struct Points {
    /// Each coordinate with blanks as 0, and then whether each is blank.
    pub linear: Panel,
    pub squares: Panel,
    pub blanks: Panel,
}

impl Points {
    pub fn new(dimensions: usize) -> Self {
        Self {
            linear: Panel::new(2 * dimensions),
            squares: Panel::new(dimensions),
            blanks: Panel::new(dimensions),
        }
    }
}

/// For each row, the component that explains it best.
#[derive(Clone, Copy)]
pub struct Costs {
    pub cost: Strip,
    pub component: Strip,
}

impl Costs {
    /// Rounding can take a pivot to zero when nearly all that a factor rests on is blank.
    pub const LEAST_PIVOT: f32 = 1e-5;
}

impl InstructionSet {
    pub fn load_points(self, points: &mut Points, coordinates: &[Strip]) {
        let Points { linear, squares, blanks } = points;
        dispatch!(self, |simd| {
            let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
            squares.live.clear();
            blanks.live.clear();
            for (index, strip) in coordinates.iter().enumerate() {
                if !strip.is_live(simd) {
                    continue;
                }
                squares.live.push(index as u32);
                let mut has_blanks = false;
                for v in 0..VECTORS {
                    let x = or_zero(strip.get(simd, v));
                    linear[index].set(v, x);
                    squares[index].set(v, x * x);
                    has_blanks |= strip.get(simd, v).is_nan().any_true();
                }
                if has_blanks {
                    blanks.live.push(index as u32);
                    for v in 0..VECTORS {
                        blanks[index].set(v, strip.get(simd, v).is_nan().select(one, zero));
                    }
                    linear[coordinates.len() + index] = blanks[index];
                }
            }
            linear.live.clone_from(&squares.live);
            linear.live.extend(blanks.live.iter().map(|index| coordinates.len() as u32 + index));
        })
    }

    /// The least `quadratic + linear − bᵀ A⁻¹ b + ln det A` over the components.
    ///
    /// `projected` has each component's linear term and then its `b`. `matrices` has the lower
    /// triangle of each `A` by rows, or is `None` if all are the identity. Both are used up.
    pub fn least_costs(
        self,
        quadratic: &[Strip],
        projected: &mut [Strip],
        mut matrices: Option<&mut [Strip]>,
    ) -> Costs {
        let rank = projected.len() / quadratic.len() - 1;
        let triangle = rank * (rank + 1) / 2;
        dispatch!(self, |simd| {
            let mut best = Costs { cost: Strip([f32::MAX; super::ROWS]), component: Strip::ZERO };
            for v in 0..VECTORS {
                let (mut least, mut which) =
                    (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, 0.0));
                let components = projected.chunks_exact_mut(rank + 1).zip(quadratic);
                for (component, (projected, quadratic)) in (0_i32..).zip(components) {
                    let mut cost = quadratic.get(simd, v) + projected[0].get(simd, v);
                    match (&mut matrices, &mut projected[1..]) {
                        (Some(matrices), b) => {
                            cost = eliminate(
                                cost,
                                b,
                                &mut matrices[component as usize * triangle..],
                                v,
                            )
                        }
                        (None, [b]) => cost -= b.get(simd, v) * b.get(simd, v),
                        (None, b) => {
                            for b in b {
                                cost -= b.get(simd, v) * b.get(simd, v);
                            }
                        }
                    }
                    let better = cost.simd_lt(least);
                    least = better.select(cost, least);
                    which = better.select(f32x16::splat(simd, component as f32), which);
                }
                best.cost.set(v, least);
                best.component.set(v, which);
            }
            best
        })
    }
}

/// Gaussian elimination, which for the identity gives the very bits of `cost − bᵀ b`.
#[inline(always)]
fn eliminate<S: Lanes>(
    mut cost: f32x16<S>,
    b: &mut [Strip],
    matrix: &mut [Strip],
    v: usize,
) -> f32x16<S> {
    #[inline(always)]
    fn at(row: usize, column: usize) -> usize {
        row * (row + 1) / 2 + column
    }
    let simd = cost.simd;
    for step in 0..b.len() {
        let pivot = matrix[at(step, step)].get(simd, v).max(Costs::LEAST_PIVOT);
        let inverse = f32x16::splat(simd, 1.0) / pivot;
        let head = b[step].get(simd, v);
        cost = cost - head * head * inverse + ln(pivot);
        for row in step + 1..b.len() {
            let factor = -matrix[at(row, step)].get(simd, v) * inverse;
            b[row].set(v, factor.fma(head, b[row].get(simd, v)));
            for column in step + 1..=row {
                let above = matrix[at(column, step)].get(simd, v);
                let entry = &mut matrix[at(row, column)];
                entry.set(v, factor.fma(above, entry.get(simd, v)));
            }
        }
    }
    cost
}
