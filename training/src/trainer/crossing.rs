//! Crossed rows: attacks that take some of their cells from another row.
//!
//! A classifier that sees only whole attacks knows each type by its one plainest column. Crossed
//! rows make it learn the other signs too, and those are what a new attack shares with known ones.

use std::ops::Range;

use dbso_network::Cells;

use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};

/// A crossed row has each cell from its attack with a chance drawn from this range.
const ATTACK_CELLS: Range<f32> = 0.4..0.95;

pub(super) struct Crossing {
    share: f64,
    /// The rows of each attack type that has any; none if no row is crossed.
    attacks: Vec<Vec<u32>>,
}

impl Crossing {
    /// Crosses this `share` of a batch with the attacks among `rows`.
    pub fn new(share: f64, rows: &[u32], classes: &[u16]) -> Self {
        let class = |row: &u32| classes[*row as usize];
        let rows = if share > 0.0 { rows } else { &[] };
        let mut attacks: Vec<_> = rows.iter().copied().filter(|row| class(row) > 0).collect();
        attacks.sort_by_key(class);
        let attacks = attacks.chunk_by(|a, b| class(a) == class(b)).map(<[u32]>::to_vec).collect();
        Self { share, attacks }
    }

    /// Whether the row at this `place` of a batch is crossed. Such rows are evenly spread, so that
    /// they meet each kind of fault.
    pub fn takes(&self, place: usize) -> bool {
        let before = |place: usize| (place as f64 * self.share) as usize;
        !self.attacks.is_empty() && before(place + 1) > before(place)
    }

    /// Crosses the row in one `lane` of `columns` with an attack in `cells`, and returns that.
    /// Each type is as likely as any other.
    pub fn cross(
        &self,
        set: InstructionSet,
        columns: &mut [Strip],
        lane: usize,
        cells: &Cells,
        noise: &mut Noise,
    ) -> u32 {
        let [kind, row, chance, ..] = set.uniform(noise).0;
        let pick = |draw: f32, count: usize| (f64::from(draw) * count as f64) as usize;
        let rows = &self.attacks[pick(kind, self.attacks.len())];
        let attack = rows[pick(row, rows.len())];
        let chance = ATTACK_CELLS.start + chance * (ATTACK_CELLS.end - ATTACK_CELLS.start);
        for (columns, cells) in
            columns.chunks_mut(ROWS).zip(cells.row(attack as usize).chunks(ROWS))
        {
            for ((column, &cell), draw) in columns.iter_mut().zip(cells).zip(set.uniform(noise).0) {
                column.0[lane] =
                    std::hint::select_unpredictable(draw < chance, cell, column.0[lane]);
            }
        }
        attack
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use dbso_network::kernels::instruction_set;

    #[test]
    fn crossed_rows_are_spread_over_the_batch_and_need_an_attack() {
        let places = |share, classes: &[u16]| {
            let crossing = Crossing::new(share, &[0, 1], classes);
            Vec::from_iter((0..24).filter(|&place| crossing.takes(place)))
        };
        assert_eq!(places(0.125, &[0, 1]), [7, 15, 23]);
        assert!(places(0.0, &[0, 1]).is_empty() && places(0.5, &[0, 0]).is_empty());
    }

    #[test]
    fn a_crossed_row_is_mostly_an_attack_of_any_type_alike() {
        const WIDTH: usize = 100;
        let classes: Vec<u16> = [vec![0; 10], vec![1; 89], vec![3]].concat();
        let cells = Cells::new(WIDTH, (0..100 * WIDTH).map(|at| (at / WIDTH) as f32).collect());
        let crossing = Crossing::new(1.0, &Vec::from_iter(0..100), &classes);
        let (set, mut noise) = (instruction_set().unwrap(), Noise::new(1, "", &[]));
        let (mut rare, mut taken) = (0, 0);
        for _ in 0..400 {
            let mut columns = vec![Strip::ZERO; WIDTH];
            let attack = crossing.cross(set, &mut columns, 5, &cells, &mut noise);
            let crossed = Strip::from_fn(|lane| if lane == 5 { attack as f32 } else { 0.0 });
            assert!(attack >= 10 && columns.iter().all(|c| [Strip::ZERO, crossed].contains(c)));
            rare += usize::from(attack == 99);
            taken += columns.iter().filter(|&&column| column == crossed).count();
        }
        assert!((170..230).contains(&rare), "{rare} of 400");
        assert!((26_000..28_000).contains(&taken), "{taken} of 40,000");
    }
}
