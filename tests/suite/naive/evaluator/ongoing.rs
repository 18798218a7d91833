//! Routes that take packets as they come.

use super::Failure;
use super::rule::Scope;
use super::step::Verb;
use super::world::{Handle, World};
use meshlang::ir::Word;

impl World<'_> {
    fn is_watched(&self, packet: Handle) -> bool {
        self.routes
            .iter()
            .any(|it| it.is_open && Some(it.route.queue) == self.packets[packet].queue)
    }

    pub fn note_newcomer(&mut self, packet: Handle) {
        if self.is_watched(packet) && !self.newcomers.contains(&packet) {
            self.newcomers.push(packet);
        }
    }

    /// Every branch waits for a step. Returns whether the controller must look again first.
    pub fn tend_ongoing_routes(&mut self) -> Result<bool, Failure> {
        let open: Vec<usize> =
            (0..self.routes.len()).filter(|&it| self.routes[it].is_open).collect();
        let mut offered: Vec<Handle> =
            self.newcomers.extract_if(.., |&mut packet| !self.packets[packet].routed).collect();
        offered.retain(|&packet| self.packets[packet].queue.is_some());
        if offered.is_empty() {
            let is_idle =
                |verb: &Verb| matches!(verb, Verb::Route(_, route) if open.contains(route));
            let is_over = self.messages.is_empty() && self.verbs.iter().all(is_idle);
            let ending =
                self.routes.iter_mut().filter(|it| is_over && it.is_open && it.deadline.is_none());
            return Ok(ending.map(|route| route.is_open = false).count() > 0);
        }
        let mut claims = Vec::new();
        for number in open {
            let (route, mut taken) = (self.routes[number].route, Vec::new());
            for &packet in &offered {
                let (queue, node) = (self.packets[packet].queue, self.packets[packet].node);
                if queue == Some(route.queue) && route.domain.contains(node) {
                    let mut scope = Scope {
                        locals: [(route.packet, packet as Word)].into(),
                        ..Scope::at(node)
                    };
                    let holds = route.filter.as_ref().map_or(Ok(1), |it| self.eval(it, &mut scope));
                    taken.extend(
                        (holds.map_err(|reason| self.failure(reason))? != 0).then(|| vec![packet]),
                    );
                }
            }
            offered.retain(|&packet| !taken.contains(&vec![packet]));
            claims.push((number, taken));
        }
        claims.into_iter().try_for_each(|(number, taken)| self.launch(number, taken)).map(|()| true)
    }

    /// A route is over, and its packets stay where they are.
    pub fn close(&mut self, route: usize) {
        self.routes[route].is_open = false;
        if self.routes[route].route.is_ongoing {
            self.newcomers =
                self.newcomers.iter().copied().filter(|&it| self.is_watched(it)).collect();
        }
        let left = self.messages.extract_if(.., |message| message.route == route);
        let mut left: Vec<Handle> = left.map(|message| message.packets[0]).collect();
        left.sort_by_key(|&packet| self.serial(packet));
        for packet in left {
            self.packets[packet].routed = false;
            self.withdraw(packet);
        }
    }
}
