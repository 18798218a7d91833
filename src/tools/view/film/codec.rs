//! The bytes of a film, which `page/film.js` also reads.
//!
//! A frame stores differences, which add up and can be taken back. So frames merge when a run is
//! sampled, and the page steps backwards as fast as forwards without key frames. Words are stored
//! as two 32-bit halves, the widest that JavaScript adds quickly and exactly.

/// Appends seven bits a byte, lowest first.
pub fn put(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Keeps small negative numbers short.
fn put_signed(bytes: &mut Vec<u8>, value: i32) {
    put(bytes, ((value << 1) ^ (value >> 31)) as u32);
}

/// Appends each value as its difference from the one `period` places earlier.
pub fn put_series(bytes: &mut Vec<u8>, values: &[i32], period: usize) {
    put(bytes, values.len() as u32);
    for (k, value) in values.iter().enumerate() {
        put_signed(bytes, value.wrapping_sub(k.checked_sub(period).map_or(0, |k| values[k])));
    }
}

/// Pairs of a place and a number, each place stored as a difference from the one before.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    bytes: Vec<u8>,
    place: u32,
}

impl Pairs {
    pub fn push(&mut self, place: u32, number: i32) {
        put_signed(&mut self.bytes, place.wrapping_sub(self.place) as i32);
        put_signed(&mut self.bytes, number);
        self.place = place;
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, i32)> + '_ {
        let (mut bytes, mut place) = (self.bytes.iter(), 0u32);
        let mut take = move || {
            let (mut value, mut shift) = (0, 0);
            loop {
                let byte = *bytes.next()?;
                value |= u32::from(byte & 0x7f) << shift;
                shift += 7;
                if byte < 0x80 {
                    return Some((value >> 1) as i32 ^ -((value & 1) as i32));
                }
            }
        };
        std::iter::from_fn(move || {
            place = place.wrapping_add_signed(take()?);
            Some((place, take()?))
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.place = 0;
    }

    /// The numbers of all parts, summed by place.
    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut pairs: Vec<_> = parts.flat_map(Self::iter).collect();
        pairs.sort_by_key(|&(place, _)| place);
        let mut sum = Self::default();
        for same in pairs.chunk_by(|a, b| a.0 == b.0) {
            let total = same.iter().fold(0i32, |total, pair| total.wrapping_add(pair.1));
            if total != 0 {
                sum.push(same[0].0, total);
            }
        }
        sum
    }
}
