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
fn fold(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

fn unfold(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

/// Appends each value as its difference from the one `period` places earlier.
pub fn put_series(bytes: &mut Vec<u8>, values: &[i32], period: usize) {
    put(bytes, values.len() as u32);
    for (k, value) in values.iter().enumerate() {
        put(bytes, fold(value.wrapping_sub(k.checked_sub(period).map_or(0, |k| values[k]))));
    }
}

/// Pairs of a place, below 2³⁰, and a number.
///
/// Each is stored as the gap from the place before, and the number. The gap's lowest bit says that
/// a count of repeats follows, so that a step in which all links do alike takes a few bytes.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    bytes: Vec<u8>,
    place: u32,
    /// The latest gap and number, where they start in `bytes`, and how often they have repeated.
    latest: Option<(i32, i32)>,
    start: usize,
    repeats: u32,
}

impl Pairs {
    pub fn push(&mut self, place: u32, number: i32) {
        let gap = place.wrapping_sub(self.place) as i32;
        self.place = place;
        if self.latest.replace((gap, number)) == Some((gap, number)) {
            self.repeats += 1;
            self.bytes.truncate(self.start);
        } else {
            self.repeats = 0;
            self.start = self.bytes.len();
        }
        put(&mut self.bytes, fold(gap) << 1 | u32::from(self.repeats > 0));
        put(&mut self.bytes, fold(number));
        if self.repeats > 0 {
            put(&mut self.bytes, self.repeats);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, i32)> + '_ {
        let mut bytes = self.bytes.iter();
        let mut take = move || {
            let mut value = 0;
            for shift in (0..).step_by(7) {
                let byte = *bytes.next()?;
                value |= u32::from(byte & 0x7f) << shift;
                if byte < 0x80 {
                    break;
                }
            }
            Some(value)
        };
        let runs = std::iter::from_fn(move || {
            let gap = take()?;
            let number = unfold(take()?);
            let repeats = if gap & 1 == 1 { take()? } else { 0 };
            Some(std::iter::repeat_n((unfold(gap >> 1), number), 1 + repeats as usize))
        });
        runs.flatten().scan(0u32, |place, (gap, number)| {
            *place = place.wrapping_add_signed(gap);
            Some((*place, number))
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
        self.latest = None;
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
