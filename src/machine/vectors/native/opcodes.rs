//! Which instruction does what, by the width of the vectors and of their lanes.

use crate::ir::Binary;
use crate::machine::vectors::code::Action;
use iced_x86::Code::{self, *};
use iced_x86::Register;

#[derive(Clone, Copy)]
pub struct Target {
    /// AVX-512, or else AVX2.
    pub is_wide: bool,
    pub lane_bytes: usize,
}

/// For AVX2 and for AVX-512; each by lanes of 8, 16, 32 and 64 bits.
type Family = [[Code; 4]; 2];

const fn any_lanes(avx2: Code, avx512: Code) -> Family {
    [[avx2; 4], [avx512; 4]]
}

#[rustfmt::skip]
mod families {
    use super::*;

    pub const LOAD: Family = any_lanes(VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu64_zmm_k1z_zmmm512);
    pub const STORE: Family = any_lanes(VEX_Vmovdqu_ymmm256_ymm, EVEX_Vmovdqu64_zmmm512_k1z_zmm);
    pub const AND: Family = any_lanes(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64);
    pub const AND_NOT: Family = any_lanes(VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnq_zmm_k1z_zmm_zmmm512b64);
    pub const OR: Family = any_lanes(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64);
    pub const XOR: Family = any_lanes(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64);
    pub const FLOAT_ADD: Family = any_lanes(VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er);
    pub const FLOAT_SUB: Family = any_lanes(VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er);
    pub const FLOAT_MUL: Family = any_lanes(VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er);
    pub const FLOAT_DIV: Family = any_lanes(VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er);
    pub const FLOAT_COMPARE: Family = any_lanes(VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae);
    pub const ADD: Family = [
        [VEX_Vpaddb_ymm_ymm_ymmm256, VEX_Vpaddw_ymm_ymm_ymmm256, VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256],
        [EVEX_Vpaddb_zmm_k1z_zmm_zmmm512, EVEX_Vpaddw_zmm_k1z_zmm_zmmm512, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const SUB: Family = [
        [VEX_Vpsubb_ymm_ymm_ymmm256, VEX_Vpsubw_ymm_ymm_ymmm256, VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256],
        [EVEX_Vpsubb_zmm_k1z_zmm_zmmm512, EVEX_Vpsubw_zmm_k1z_zmm_zmmm512, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const MUL: Family = [
        [INVALID, VEX_Vpmullw_ymm_ymm_ymmm256, VEX_Vpmulld_ymm_ymm_ymmm256, INVALID],
        [INVALID, EVEX_Vpmullw_zmm_k1z_zmm_zmmm512, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const MIN: Family = [
        [VEX_Vpminsb_ymm_ymm_ymmm256, VEX_Vpminsw_ymm_ymm_ymmm256, VEX_Vpminsd_ymm_ymm_ymmm256, INVALID],
        [EVEX_Vpminsb_zmm_k1z_zmm_zmmm512, EVEX_Vpminsw_zmm_k1z_zmm_zmmm512, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const MAX: Family = [
        [VEX_Vpmaxsb_ymm_ymm_ymmm256, VEX_Vpmaxsw_ymm_ymm_ymmm256, VEX_Vpmaxsd_ymm_ymm_ymmm256, INVALID],
        [EVEX_Vpmaxsb_zmm_k1z_zmm_zmmm512, EVEX_Vpmaxsw_zmm_k1z_zmm_zmmm512, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const SHIFT_LEFT: Family = [
        [INVALID, VEX_Vpsllw_ymm_ymm_imm8, VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8],
        [INVALID, EVEX_Vpsllw_zmm_k1z_zmmm512_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8],
    ];
    pub const SHIFT_RIGHT: Family = [
        [INVALID, VEX_Vpsraw_ymm_ymm_imm8, VEX_Vpsrad_ymm_ymm_imm8, INVALID],
        [INVALID, EVEX_Vpsraw_zmm_k1z_zmmm512_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8],
    ];
    pub const EQUAL: Family = [
        [VEX_Vpcmpeqb_ymm_ymm_ymmm256, VEX_Vpcmpeqw_ymm_ymm_ymmm256, VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256],
        [EVEX_Vpcmpeqb_kr_k1_zmm_zmmm512, EVEX_Vpcmpeqw_kr_k1_zmm_zmmm512, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32, EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64],
    ];
    pub const GREATER: Family = [
        [VEX_Vpcmpgtb_ymm_ymm_ymmm256, VEX_Vpcmpgtw_ymm_ymm_ymmm256, VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256],
        [EVEX_Vpcmpgtb_kr_k1_zmm_zmmm512, EVEX_Vpcmpgtw_kr_k1_zmm_zmmm512, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32, EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64],
    ];
    pub const BLEND: Family = [
        [VEX_Vpblendvb_ymm_ymm_ymmm256_ymm; 4],
        [EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512, EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512, EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64],
    ];
    pub const TABLE: Code = EVEX_Vpternlogq_zmm_k1z_zmm_zmmm512b64_imm8;
}
pub use families::*;

impl Target {
    #[cfg(target_arch = "x86_64")]
    pub fn detect(lane_bytes: usize) -> Option<Self> {
        let level = fearless_simd::Level::new();
        level.as_avx2().map(|_| Self { is_wide: level.as_avx512().is_some(), lane_bytes })
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn detect(_: usize) -> Option<Self> {
        None
    }

    pub fn vector_bytes(self) -> usize {
        if self.is_wide { 64 } else { 32 }
    }

    pub fn registers(self) -> usize {
        if self.is_wide { 32 } else { 16 }
    }

    pub fn register(self, number: usize) -> Register {
        (if self.is_wide { Register::ZMM0 } else { Register::YMM0 }) + number as u32
    }

    /// `INVALID` if there is none.
    pub fn pick(self, family: Family) -> Code {
        family[usize::from(self.is_wide)][self.lane_bytes.ilog2() as usize]
    }

    /// The one instruction that does an operator, if there is one.
    pub fn instruction(self, op: Binary) -> Option<Code> {
        let code = self.pick(match op {
            Binary::Add => ADD,
            Binary::Sub => SUB,
            Binary::Mul => MUL,
            Binary::Min => MIN,
            Binary::Max => MAX,
            Binary::And => AND,
            Binary::Or => OR,
            Binary::Xor => XOR,
            Binary::Shl => SHIFT_LEFT,
            Binary::Shr => SHIFT_RIGHT,
            Binary::FloatAdd => FLOAT_ADD,
            Binary::FloatSub => FLOAT_SUB,
            Binary::FloatMul => FLOAT_MUL,
            Binary::FloatDiv => FLOAT_DIV,
            _ => return None,
        });
        (code != INVALID).then_some(code)
    }

    /// Whether an action can be made into machine code.
    pub fn has(self, action: Action) -> bool {
        match action {
            Action::Plain(op @ Binary::Mul) | Action::By(op, _) => self.instruction(op).is_some(),
            Action::Checked(_) | Action::CheckedUnary(_) | Action::Gather(_) | Action::Draw => {
                false
            }
            Action::Plain(Binary::Shl | Binary::Shr) => false,
            Action::Copy
            | Action::Plain(_)
            | Action::Reduce
            | Action::Select
            | Action::Table(_) => true,
        }
    }
}
