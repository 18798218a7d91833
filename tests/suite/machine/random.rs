//! The machine's random numbers.

use meshlang::machine::random;

/// Known answers from Random123: stored traces depend on these bits.
#[test]
fn philox_gives_the_published_answers() {
    let zeros = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    let ones = [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd];
    assert_eq!(random::philox([0; 4], [0; 2]), zeros);
    assert_eq!(random::philox([!0; 4], [!0; 2]), ones);
    assert_eq!(random::draw(0, 0, 0, 0, 1 << 32), 0x6627_e8d5);
}

#[test]
fn vectors_draw_the_same_numbers() {
    let (drawers, counts) = (Vec::from_iter(0..100), Vec::from_iter((0..100).map(|k| k << 29)));
    for bound in [1, 2, 100, (1 << 32) - 1, 1 << 32, i64::MAX] {
        let mut all = [0; 100];
        random::draw_all(7, 2, &mut all, [&drawers, &counts, &[bound; 100]]);
        let one = |k: usize| random::draw(7, 2, k as u32, counts[k] as u64, bound);
        assert_eq!(all, std::array::from_fn(one), "below {bound}");
    }
}
