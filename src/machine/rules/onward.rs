//! What an itinerary may do from one of its stops until it stops again or ends.

use super::code::{Code, Exit, FieldCode, Kernel, QueueCode};
use crate::ir::{FieldId, QueueId};

#[derive(Debug, Default)]
pub struct Onward {
    /// Whether there is anything but the end.
    pub goes_on: bool,
    pub travels: bool,
    pub reads_now: bool,
    pub fields_read: Vec<FieldId>,
    /// Whether it draws, observes, or changes a variable or its packet.
    pub acts: bool,
    /// Whether it looks at other packets, or makes any.
    pub needs_others: bool,
    pub moves_to: Vec<QueueId>,
    pub may_drop: bool,
    /// Whether it may end without dropping its packet.
    pub may_keep: bool,
}

impl Kernel {
    pub fn onward(&self, stop: usize) -> Onward {
        let mut onward = Onward::default();
        let (mut seen, mut open) = (vec![false; self.blocks.len()], vec![self.stops[stop].block]);
        while let Some(index) = open.pop() {
            if std::mem::replace(&mut seen[index], true) {
                continue;
            }
            let block = &self.blocks[index];
            block.code.iter().for_each(|instruction| onward.note(&instruction.code));
            let drops = block.code.iter().any(|it| it.code == Code::Queue(QueueCode::Drop));
            onward.goes_on |=
                !block.code.is_empty() || !matches!(block.exit, Exit::End | Exit::Jump(_));
            match block.exit {
                Exit::End => onward.may_keep |= !drops,
                Exit::Travel(_) => onward.travels = true,
                Exit::Copy { .. } => onward.needs_others = true,
                _ => open.extend(block.successors(&self.stops)),
            }
        }
        onward
    }
}

impl Onward {
    fn note(&mut self, code: &Code) {
        match *code {
            Code::Now => self.reads_now = true,
            Code::Field(FieldCode::Load(field)) => self.fields_read.push(field),
            Code::Queue(QueueCode::Part(_)) => {}
            Code::Queue(QueueCode::Move(queue)) => self.moves_to.push(queue),
            Code::Queue(QueueCode::Drop) => self.may_drop = true,
            Code::Field(_) | Code::Queue(QueueCode::Edit(_)) | Code::Random | Code::Observe(_) => {
                self.acts = true
            }
            Code::Queue(_) => self.needs_others = true,
            _ => {}
        }
        self.acts |= self.may_drop || !self.moves_to.is_empty();
    }
}
