//! Which vector instructions the kernels use.

use std::fmt;
use std::sync::OnceLock;

use fearless_simd::{Fallback, Level, Simd};

/// The environment variable that forces an instruction set.
const SWITCH: &str = "DBSO_SIMD";

#[derive(Clone, Copy, Debug)]
pub(super) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Scalar(Fallback),
}

/// An instruction set that this processor has. The kernels are its methods.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(pub(super) Token);

/// `DBSO_SIMD` names an instruction set that this processor lacks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{SWITCH} is `{wanted}`, but this processor offers only: {offered}")]
pub struct InstructionSetError {
    wanted: String,
    offered: String,
}

/// The fastest instruction set of this processor, or the one that `DBSO_SIMD` names.
pub fn instruction_set() -> Result<InstructionSet, InstructionSetError> {
    static CHOSEN: OnceLock<Result<InstructionSet, InstructionSetError>> = OnceLock::new();
    CHOSEN.get_or_init(choose).clone()
}

fn choose() -> Result<InstructionSet, InstructionSetError> {
    let available = InstructionSet::available();
    let wanted = std::env::var(SWITCH).unwrap_or_default();
    let fits = |set: &&InstructionSet| wanted.is_empty() || wanted.eq_ignore_ascii_case(set.name());
    available.iter().find(fits).copied().ok_or_else(|| {
        let names: Vec<_> = available.iter().map(|set| set.name()).collect();
        InstructionSetError { wanted, offered: names.join(", ") }
    })
}

impl InstructionSet {
    /// Plain code, which every processor runs.
    pub const SCALAR: Self = Self(Token::Scalar(Fallback::new()));

    /// All that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            Level::new().as_neon().map(Token::Neon),
            Some(Self::SCALAR.0),
        ];
        tokens.into_iter().flatten().map(Self).collect()
    }

    /// For vector code outside the kernels, to dispatch on.
    pub fn level(self) -> Level {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => simd.level(),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => simd.level(),
            #[cfg(target_arch = "aarch64")]
            Token::Neon(simd) => simd.level(),
            Token::Scalar(simd) => simd.level(),
        }
    }

    fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon",
            Token::Scalar(_) => "scalar",
        }
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
