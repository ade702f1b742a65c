//! From a strip for each column to a strip for each network input.

use super::lanes::*;
use super::math::or_zero;
use super::panel::VECTORS;
use super::{InstructionSet, Panel, Strip};
use crate::cells::BLANK;
use crate::{FieldKind, Layout};

/// Who looks at a row.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// A network sees numbers clipped to [0, 1] and blanks as 0.
    Input,
    /// A reconstruction is held against the cells as they are, blanks included.
    Target,
}

impl InstructionSet {
    /// Notes which units are zero in every row, so that products skip them.
    pub fn find_live(self, panel: &mut Panel) {
        dispatch!(self, |simd| panel.find_live(simd))
    }

    /// Expands `cells` into the layout's inputs. Where `out` has a further unit for each column,
    /// that unit says whether the cell is blank.
    pub fn expand(self, out: &mut Panel, cells: &[Strip], layout: &Layout, view: View) {
        let (values, flags) = out.split_at_mut(layout.inputs());
        dispatch!(self, |simd| {
            let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
            let stand_in = f32x16::splat(simd, if view == View::Input { 0.0 } else { BLANK });
            for (column, ((field, range), cell)) in layout.fields().iter().zip(cells).enumerate() {
                let units = &mut values[range.clone()];
                for v in 0..VECTORS {
                    let cell = cell.get(simd, v);
                    match (field.kind, view) {
                        (FieldKind::Number, View::Target) => units[0].set(v, cell),
                        (FieldKind::Number, View::Input) => {
                            units[0].set(v, or_zero(cell).max(0.0).min(1.0));
                        }
                        (FieldKind::Category(count), _) => {
                            let (mut index, off) = (zero, cell.is_nan().select(stand_in, zero));
                            for unit in &mut units[..count] {
                                unit.set(v, cell.simd_eq(index).select(one, off));
                                index += 1.0;
                            }
                        }
                    }
                    let is_blank = cell.is_nan().select(one, zero);
                    if field.unset_input {
                        units[units.len() - 1].set(v, is_blank);
                    }
                    if let Some(flag) = flags.get_mut(column) {
                        flag.set(v, is_blank);
                    }
                }
            }
        });
        if view == View::Input {
            self.find_live(out);
        }
    }
}
