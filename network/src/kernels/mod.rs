//! Vector kernels, written once and compiled for each instruction set.
//!
//! Every kernel works in 16 logical lanes, sums in a fixed order and uses true fused multiply-add,
//! and nothing flushes denormals in hardware, so all instruction sets give the same bits.
//!
//! A kernel's helpers are `#[inline(always)]` and hold no closures: code that is not inlined into
//! `dispatch!` loses the instruction set.
#![expect(clippy::needless_range_loop, reason = "register tiles are indexed in step")]

/// Runs the body with `simd` bound to the token of an [`InstructionSet`]. The body takes its
/// variables by value, or each store would make it load them again.
macro_rules! dispatch {
    ($set:expr, |$simd:ident| $body:expr) => {
        match $set.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::kernels::Token::Avx512($simd) => dispatch!(@on $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::kernels::Token::Avx2($simd) => dispatch!(@on $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::kernels::Token::Neon($simd) => dispatch!(@on $simd, $body),
            $crate::kernels::Token::Scalar($simd) => dispatch!(@on $simd, $body),
        }
    };
    (@on $simd:ident, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            move || $body,
        )
    };
}

mod activation;
mod adam;
mod expand;
mod gradient;
mod instruction_set;
mod lanes;
mod lookup;
mod math;
mod mixture;
mod novelty;
mod panel;
mod piecewise;
mod prefetch;
mod product;
mod random;
mod ranking;
mod rises;
#[cfg(test)]
mod tests;
mod transpose;

pub use activation::{Activation, ReconstructionLoss};
pub use adam::Moments;
pub use expand::View;
pub use gradient::Transposed;
use instruction_set::Token;
pub use instruction_set::{InstructionSet, InstructionSetError, instruction_set};
pub use lookup::{Lookup, Lookups, Span};
pub use math::SIGMOID_LIMIT;
pub use mixture::{Costs, Points};
pub use panel::{LANES, Panel, ROWS, Strip, Tensor};
pub use piecewise::PiecewiseLinear;
pub use prefetch::prefetch;
pub use random::Noise;
pub use ranking::Leaders;
#[cfg(test)]
pub(crate) use rises::RISE_GAIN;
