//! Boolean functions of three inputs. Bit `a + 2b + 4c` of a table is its output.

/// The tables of the inputs themselves.
pub const INPUTS: [u8; 3] = [0xaa, 0xcc, 0xf0];

/// Applies a table to each bit of three words. `bits` has a word of zeros and one of ones.
#[inline(always)]
pub fn lookup<W>(table: u8, [a, b, c]: [W; 3], bits: [W; 2]) -> W
where
    W: Copy + std::ops::BitAnd<Output = W> + std::ops::BitXor<Output = W>,
{
    // Closures would not be inlined into vector code.
    macro_rules! pick {
        ($k:expr) => {
            bits[usize::from(table >> $k & 1)]
        };
        ($k:expr, $on:ident $gap:literal $(, $rest:ident $gaps:literal)*) => {{
            let low = pick!($k $(, $rest $gaps)*);
            low ^ ($on & (low ^ pick!(($k + $gap) $(, $rest $gaps)*)))
        }};
    }
    pick!(0, c 4, b 2, a 1)
}

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// The same function as a canonical table, and which of the old inputs each new one is.
pub fn canonical(table: u8) -> (u8, [usize; 3]) {
    ORDERS
        .map(|order| (reordered(table, order), order))
        .into_iter()
        .fold((table, ORDERS[0]), Ord::min)
}

/// Only these 80 tables are run; the others are the same with their inputs reordered.
pub const fn is_canonical(table: u8) -> bool {
    let mut order = 0;
    while order < ORDERS.len() && reordered(table, ORDERS[order]) >= table {
        order += 1;
    }
    order == ORDERS.len()
}

/// The table whose input k does what input `order[k]` did.
const fn reordered(table: u8, order: [usize; 3]) -> u8 {
    let (mut result, mut row) = (0, 0);
    while row < 8 {
        let old = (row & 1) << order[0] | (row >> 1 & 1) << order[1] | (row >> 2) << order[2];
        result |= (table >> old & 1) << row;
        row += 1;
    }
    result
}
