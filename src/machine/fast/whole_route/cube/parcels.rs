//! Lists of packets that are copied and sifted a vector at a time.

use super::parcel::{Cube, Parcel};
use fearless_simd::{mask64x4, mask64x8, prelude::*, u64x4, u64x8};
use std::ops::Range;

/// Packets are handled this many at a time, and every list has that many to spare.
pub const BATCH: usize = 16;
const VECTOR: usize = 8;

#[derive(Clone)]
pub struct Parcels {
    slots: Vec<Parcel>,
    len: usize,
}

impl Default for Parcels {
    fn default() -> Self {
        Self::with_room(0)
    }
}

impl std::ops::Deref for Parcels {
    type Target = [Parcel];

    #[inline(always)]
    fn deref(&self) -> &[Parcel] {
        &self.slots[..self.len]
    }
}

impl Parcels {
    pub fn with_room(room: usize) -> Self {
        Self { slots: bytemuck::zeroed_vec(room + BATCH), len: 0 }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// With nonsense after the last, up to a whole batch.
    #[inline(always)]
    pub fn batches(&self) -> &[Parcel] {
        &self.slots[..self.len.next_multiple_of(BATCH)]
    }

    #[inline(always)]
    pub fn push(&mut self, parcel: Parcel) {
        self.room_for(1)[0] = parcel;
        self.len += 1;
    }

    #[inline(always)]
    pub fn append(&mut self, other: &Self, range: Range<usize>) {
        let (to, from) = (self.room_for(range.len()), &other.slots[range.start..]);
        match range.len() {
            ..=BATCH => to[..BATCH].copy_from_slice(&from[..BATCH]),
            len => to[..len].copy_from_slice(&from[..len]),
        }
        self.len += range.len();
    }

    /// Appends something about each packet to a list.
    #[inline(always)]
    pub fn map_onto(&self, list: &mut Vec<u16>, about: impl Fn(Parcel) -> u16) {
        let start = list.len();
        list.resize(start + self.batches().len(), 0);
        list[start..].iter_mut().zip(self.batches()).for_each(|(it, &parcel)| *it = about(parcel));
        list.truncate(start + self.len);
    }

    /// Empties `other` into this.
    #[inline(always)]
    pub fn take(&mut self, other: &mut Self) {
        self.append(other, 0..other.len);
        other.clear();
    }

    /// Appends those of another list's batch whose bits are set.
    #[inline(always)]
    pub fn pick<S: Simd>(&mut self, simd: S, other: &Self, first: usize, bits: u64) {
        let (to, low) = (self.room_for(BATCH), bits & 0xff);
        let count = compress(simd, load(simd, &other.slots[first..]), low, to);
        self.len += count
            + compress(
                simd,
                load(simd, &other.slots[first + VECTOR..]),
                bits >> 8,
                &mut to[count..],
            );
    }

    /// Moves to `outbox` those whose next hop is along one of the lowest `dimensions`; with `CROSS`,
    /// as they are after that hop.
    #[inline(always)]
    pub fn sift<S: Simd, const CROSS: bool>(
        &mut self,
        simd: S,
        cube: Cube,
        dimensions: u32,
        outbox: &mut Self,
    ) {
        let (to, slots) = (outbox.room_for(self.len), &mut self.slots[..]);
        let (mut sent, mut kept) = (0, 0);
        for first in (0..self.len).step_by(VECTOR) {
            let (parcels, there) =
                (load(simd, &slots[first..]), (1 << VECTOR.min(self.len - first)) - 1);
            let (crossed, goes) = Parcel::cross(parcels, cube, dimensions);
            sent += compress(
                simd,
                if CROSS { crossed } else { parcels },
                goes & there,
                &mut to[sent..],
            );
            kept += compress(simd, parcels, !goes & there, &mut slots[kept..]);
        }
        (outbox.len, self.len) = (outbox.len + sent, kept);
    }

    /// The free slots, of which there are then more than this many.
    #[inline(always)]
    fn room_for(&mut self, more: usize) -> &mut [Parcel] {
        if self.slots.len() < self.len + more + BATCH {
            self.grow(more);
        }
        &mut self.slots[self.len..]
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let needed = self.len + more + BATCH;
        self.slots.resize(needed + needed / 8, Parcel::default());
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, parcels: &[Parcel]) -> u64x8<S> {
    u64x8::from_slice(simd, bytemuck::cast_slice(&parcels[..VECTOR]))
}

/// Stores the lanes whose bits are set, and nonsense after them. Returns how many.
#[inline(always)]
fn compress<S: Simd>(simd: S, parcels: u64x8<S>, bits: u64, to: &mut [Parcel]) -> usize {
    let to: &mut [u64] = bytemuck::cast_slice_mut(&mut to[..VECTOR]);
    if S::u64s::LEN >= VECTOR {
        parcels.compress(mask64x8::from_bitmask(simd, bits)).store_slice(to);
    } else {
        // Joining narrower vectors takes branches, which two overlapping stores do not.
        let ((low, high), second) = (parcels.split(), (bits & 15).count_ones() as usize);
        compress_four(simd, low, bits & 15).store_slice(&mut to[..4]);
        compress_four(simd, high, bits >> 4 & 15).store_slice(&mut to[second..][..4]);
    }
    bits.count_ones() as usize
}

#[inline(always)]
fn compress_four<S: Simd>(simd: S, parcels: u64x4<S>, bits: u64) -> u64x4<S> {
    // The library would turn the bits into a mask and back, and clear the other lanes.
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        use std::arch::x86_64::{__m256i, _mm256_permutevar8x32_epi32};
        /// By bits: the halves of the lanes that they pick.
        const PICKS: [[u64; 4]; 16] = {
            let (mut picks, mut at) = ([[0; 4]; 16], 0);
            while at < 64 {
                let (bits, lane) = (at / 4, at % 4);
                let before = (bits as u32 & ((1 << lane) - 1)).count_ones();
                picks[bits][before as usize] = (2 * lane as u64 + 1) << 32 | (2 * lane as u64);
                at += 1;
            }
            picks
        };
        let parcels: __m256i = bytemuck::cast(<[u64; 4]>::from(parcels));
        let picks: __m256i = bytemuck::cast(PICKS[usize::from(bits as u8)]);
        // SAFETY: the processor has AVX2.
        let picked = unsafe { _mm256_permutevar8x32_epi32(parcels, picks) };
        return u64x4::load_array(simd, bytemuck::cast(picked));
    }
    parcels.compress(mask64x4::from_bitmask(simd, bits))
}
