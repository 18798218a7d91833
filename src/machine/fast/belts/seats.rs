//! Seats on links, and the belts that carry them along the lines of a grid.
//!
//! Each link has one seat, for the message that crosses it next. The seats of all links in one
//! direction form a ring, indexed by processor minus time × stride. So a message that goes straight
//! on keeps its seat, and costs nothing until it leaves or somebody wants that seat. On other
//! machines the stride is zero, and every ride is one hop long.

use crate::ir::Map;
use crate::ir::{Link, ToUsize, Topology};
use crate::machine::base::simd::prefetch;
use crate::machine::base::tasks::warm;
use crate::machine::base::thresholds::Threshold;

/// A longer straight run is taken in several rides.
const LONGEST_RIDE: Threshold = Threshold::new((1 << 12) - 1, 2);

#[derive(Clone, Debug, Default)]
pub struct Seats {
    /// By link, then place in the ring: one more than the handle of the seat's holder, or 0.
    seats: Vec<u32>,
    /// A bit for each seat of the links along axes: whether it is on a ride of several hops.
    taken: Vec<u64>,
    /// The rings' length is 2 to this power.
    bits: u32,
    /// By link: how much a processor's number grows across it, modulo 2^32.
    strides: Vec<u32>,
    /// The rides that end with this step, having begun with it.
    hops: Vec<Ride>,
    /// The other rides, by their last step modulo the length; those cut short stay here.
    wheel: Vec<Vec<Ride>>,
    /// How many seats on those rides are still held.
    riders: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat(usize);

#[derive(Clone, Copy, Debug)]
pub struct Ride {
    pub packet: u32,
    pub to: u32,
    pub seat: Seat,
}

impl Seats {
    pub fn prepare(&mut self, topology: &Topology, map: &Map) {
        if !self.seats.is_empty() {
            return;
        }
        self.bits = topology.size().max(64).next_power_of_two().ilog2();
        self.seats = vec![0; topology.links() << self.bits];
        self.strides = vec![0; topology.links()];
        if topology.is_grid() {
            let strides =
                map.axes.iter().flat_map(|axis| [axis.stride, axis.stride.wrapping_neg()]);
            self.strides.iter_mut().zip(strides).for_each(|(slot, stride)| *slot = stride);
            self.taken = vec![0; (2 * map.axes.len()) << (self.bits - 6)];
            let longest = topology
                .dims
                .iter()
                .fold(1, |longest, &side| side.min(LONGEST_RIDE.get()).max(longest));
            self.wheel = vec![Vec::new(); (longest + 1).next_power_of_two()];
        }
    }

    pub fn is_empty(&self) -> bool {
        self.riders == 0
    }

    /// How many messages cross a link in this step, once all have boarded.
    pub fn crossing(&self) -> usize {
        self.riders + self.hops.len()
    }

    /// How many links there are along axes.
    pub fn directions(&self) -> usize {
        self.taken.len() >> self.bits.saturating_sub(6)
    }

    /// The seat that is at this link once `now` steps are complete.
    #[inline]
    pub fn seat(&self, link: Link, now: u64) -> Seat {
        let place =
            link.from.wrapping_sub(self.strides[link.number as usize].wrapping_mul(now as u32));
        Seat((link.number as usize) << self.bits | place as usize & ((1 << self.bits) - 1))
    }

    #[inline]
    pub fn holder(&self, seat: Seat) -> Option<u32> {
        self.seats[seat.0].checked_sub(1)
    }

    #[inline]
    pub fn prefetch(&self, seat: Seat) {
        prefetch(&self.seats[seat.0]);
    }

    /// The message has the seat unless somebody else takes it before it boards.
    #[inline]
    pub fn reserve(&mut self, seat: Seat, packet: u32) {
        self.seats[seat.0] = packet + 1;
    }

    /// Whether its holder is on a ride of several hops.
    #[inline]
    pub fn is_riding(&self, seat: Seat) -> bool {
        self.taken.get(seat.0 / 64).is_some_and(|word| word >> (seat.0 % 64) & 1 == 1)
    }

    #[inline]
    pub fn vacate(&mut self, seat: Seat, was_riding: bool) {
        self.seats[seat.0] = 0;
        if was_riding {
            self.taken[seat.0 / 64] &= !(1 << (seat.0 % 64));
            self.riders -= 1;
        }
    }

    /// Begins a ride of one hop.
    #[inline]
    pub fn hop(&mut self, ride: Ride) {
        self.hops.push(ride);
    }

    /// Begins a ride of up to `hops` hops, which is at least 2, and which does not wrap.
    #[inline]
    pub fn board(&mut self, packet: u32, link: Link, seat: Seat, hops: u32, now: u64) {
        let hops = hops.min(LONGEST_RIDE.get() as u32);
        let to = link.from.wrapping_add(self.strides[link.number as usize].wrapping_mul(hops));
        let last = self.slot(now + u64::from(hops));
        self.wheel[last].push(Ride { packet, to, seat });
        self.taken[seat.0 / 64] |= 1 << (seat.0 % 64);
        self.riders += 1;
    }

    /// The place on the wheel, whose length is a power of two, of the rides that end with `step`.
    #[inline]
    fn slot(&self, step: u64) -> usize {
        (step & (self.wheel.len() as u64 - 1)).to_usize()
    }

    /// Frees the seats of the rides that end with step `step`, and returns those rides.
    pub fn alight(&mut self, step: u64) -> Vec<Ride> {
        let mut rides = std::mem::take(&mut self.hops);
        rides.iter().for_each(|ride| self.vacate(ride.seat, false));
        if !self.wheel.is_empty() {
            let slot = self.slot(step);
            let due = std::mem::take(&mut self.wheel[slot]);
            warm(due.iter().map(|ride| self.seats[ride.seat.0]));
            rides.extend(due.into_iter().filter(|ride| self.leave(ride)));
        }
        rides
    }

    /// Takes back what [`Self::alight`] returned, for its memory.
    pub fn recycle(&mut self, mut rides: Vec<Ride>) {
        rides.clear();
        self.hops = rides;
    }

    /// Between steps: ends every ride where its rider is.
    pub fn stop(&mut self, now: u64) -> Vec<Ride> {
        let mut rides = Vec::with_capacity(self.riders);
        for slot in 0..self.wheel.len() {
            let hops = self.slot((slot as u64).wrapping_sub(now));
            for ride in std::mem::take(&mut self.wheel[slot]) {
                let stride = self.strides[ride.seat.0 >> self.bits];
                rides.extend(self.leave(&ride).then(|| Ride {
                    to: ride.to.wrapping_sub(stride.wrapping_mul(hops as u32)),
                    ..ride
                }));
            }
        }
        rides
    }

    /// Ends a ride, unless it was cut short.
    #[inline]
    fn leave(&mut self, ride: &Ride) -> bool {
        let lasted = self.holder(ride.seat) == Some(ride.packet);
        if lasted {
            self.vacate(ride.seat, true);
        }
        lasted
    }

    /// Which of the 64 processors from `first` on have a rider in this direction after `now` steps.
    #[inline]
    pub fn riders_at(&self, direction: usize, first: u32, now: u64) -> u64 {
        let Seat(seat) = self.seat(Link { from: first, number: direction as u32 }, now);
        let ring = (1 << (self.bits - 6)) - 1;
        let (word, next) = (seat / 64, ((seat / 64) & !ring) | ((seat / 64 + 1) & ring));
        ((u128::from(self.taken[next]) << 64 | u128::from(self.taken[word])) >> (seat % 64)) as u64
    }

    /// The riders at a processor after `now` steps.
    #[inline]
    pub fn riders(&self, node: u32, now: u64) -> impl Iterator<Item = u32> + '_ {
        let seats = (0..self.directions() as u32)
            .map(move |number| self.seat(Link { from: node, number }, now));
        seats.filter(|&seat| self.is_riding(seat)).filter_map(|seat| self.holder(seat))
    }
}
