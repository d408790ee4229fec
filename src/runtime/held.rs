//! The commands of an out-of-order queue that wait on the host, in the order of their submission.

use super::event::{Event, Events, Stage};
use super::graph::Node;
use std::sync::Arc;

/// Up to this many commands are listed one by one.
const FEW: usize = 16;

#[derive(Default)]
pub(super) struct Held {
    /// Some may have left the graph since.
    commands: Vec<Command>,
    /// Completes after every command that is marked as `summarized`.
    summary: Option<Arc<Event>>,
}

struct Command {
    event: Arc<Event>,
    /// How many USM allocations the context had made when it was submitted.
    allocations_seen: u64,
    summarized: bool,
}

impl Command {
    fn is_held(&self) -> bool {
        self.event.stage() == Stage::Held
    }
}

impl Held {
    /// Prunes only when the list is full, so that the cost of each command stays constant.
    pub fn add(&mut self, event: Arc<Event>, allocations_seen: u64) {
        if self.commands.len() == self.commands.capacity() {
            self.commands.retain(Command::is_held);
            self.commands.reserve(self.commands.len());
        }
        self.commands.push(Command {
            event,
            allocations_seen,
            summarized: false,
        });
    }

    pub fn is_empty(&mut self) -> bool {
        while self.commands.pop_if(|last| !last.is_held()).is_some() {}
        self.commands.is_empty()
    }

    pub fn all(&mut self) -> impl Iterator<Item = &Arc<Event>> {
        self.commands.retain(Command::is_held);
        self.commands.iter().map(|command| &command.event)
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Arc<Event>> {
        self.commands.drain(..).map(|command| command.event)
    }

    /// A few events that cover the commands submitted since the allocation of this number was made.
    ///
    /// Many commands are joined into one event, so that freeing many allocations does not list them
    /// again for each. The caller starts the `nodes` once it holds no lock.
    pub fn since(&mut self, allocation: u64, nodes: &mut Vec<Box<Node>>) -> Events {
        let is_earlier = |command: &Command| command.allocations_seen < allocation;
        let later = &self.commands[self.commands.partition_point(is_earlier)..];
        if later.len() <= FEW {
            let held = later.iter().filter(|command| command.is_held());
            return held.map(|command| command.event.clone()).collect();
        }
        let first_new = self.commands.partition_point(|command| command.summarized);
        if first_new < self.commands.len() {
            let mut waits = Events::from_iter(self.summary.take());
            for command in &mut self.commands[first_new..] {
                command.summarized = true;
                waits.push(command.event.clone());
            }
            let summary = self.summary.insert(Event::held(None));
            nodes.push(Node::join(summary.clone(), waits));
        }
        self.summary.iter().cloned().collect()
    }
}
