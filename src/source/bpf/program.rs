//! The program that runs at each switch between cgroups: it adds what each counter of its CPU has gained since the
//! last run to the cgroup that is leaving.
//!
//! There are two maps of shares. A CPU writes to one while the exporter empties the other, and changes over in the
//! flush. So no count races with a reading, and a dead cgroup leaves nothing behind.

use std::os::fd::OwnedFd;

use super::assembler::Condition::{NoError, NotZero, Zero};
use super::assembler::Operation::{Add, Move, Multiply, Subtract, Xor};
use super::assembler::Register::{self, Frame, R0, R1, R2, R3, R4, R6, R7, R8, R9};
use super::assembler::{Assembler, Helper, Instruction};
use crate::source::ANCESTORS;
use crate::source::shares::Width;

/// The registers that outlast a call.
const STATE: Register = R6;
const SHARE: Register = R7;
const SHARES_MAP: Register = R8;
const FIRST_COUNTER: Register = R9;

/// On the stack: a share's key, which is a cgroup and a CPU; a zero; and a counter's count and two times.
const KEY_CGROUP: (Register, i16) = (Frame, -16);
const KEY_CPU: (Register, i16) = (Frame, -8);
const ZERO: (Register, i16) = (Frame, -24);
const READING: i16 = -48;
const READING_BYTES: i16 = 24;

/// A CPU's state: which map it writes to, whether that was full, and then the areas of [`Layout`].
const USES_SECOND_MAP: (Register, i16) = (STATE, 0);
const HAS_LOST: (Register, i16) = (STATE, 8);
const LAST_READINGS: i16 = 16;
const ONLY_IF_ABSENT: i32 = 1;

pub struct Maps {
    /// CPU by CPU: those for its counts, and then those for its times.
    pub counters: OwnedFd,
    /// One for each CPU.
    pub state: OwnedFd,
    pub shares: [OwnedFd; 2],
}

/// The sizes that follow from the taps.
#[derive(Clone, Copy)]
pub struct Layout(pub Width);

impl Layout {
    pub fn taps(self) -> usize {
        self.0.counts + self.0.times
    }

    pub fn share_bytes(self) -> usize {
        8 * self.0.words()
    }

    pub fn state_bytes(self) -> usize {
        self.discard() as usize + self.share_bytes()
    }

    /// A share that stays zero, to copy new ones from.
    fn blank(self) -> i16 {
        LAST_READINGS + 8 * (self.0.words() - ANCESTORS) as i16
    }

    /// The share for counts that the map has no room for.
    fn discard(self) -> i16 {
        self.blank() + self.share_bytes() as i16
    }
}

/// With `is_for_root`, it does nothing for a task outside the root cgroup.
pub fn at_switch(maps: &Maps, layout: Layout, is_for_root: bool) -> Vec<Instruction> {
    let mut code = Assembler::default();
    if is_for_root {
        code.with_number(Move, R1, 1);
        code.call(Helper::AncestorCgroup);
        code.when(R0, NotZero, finish);
    }
    share_out(&mut code, maps, layout);
    finish(&mut code);
    code.0
}

fn finish(code: &mut Assembler) {
    // Zero keeps the event from writing a sample.
    code.with_number(Move, R0, 0);
    code.exit();
}

/// Credits the cgroup that is running, and changes to the other map. Returns whether counts were lost.
pub fn flush(maps: &Maps, layout: Layout) -> Vec<Instruction> {
    let mut code = Assembler::default();
    share_out(&mut code, maps, layout);
    code.load(R1, USES_SECOND_MAP);
    code.with_number(Xor, R1, 1);
    code.store(USES_SECOND_MAP, R1);
    code.load(R0, HAS_LOST);
    code.store_number(HAS_LOST, 0);
    code.exit();
    code.0
}

fn share_out(code: &mut Assembler, maps: &Maps, layout: Layout) {
    code.store_number(ZERO, 0);
    code.load_map(R1, &maps.state);
    code.load_address(R2, ZERO);
    code.call(Helper::MapLookup);
    code.when(R0, Zero, Assembler::exit);
    code.with_register(Move, STATE, R0);

    code.call(Helper::CurrentCgroup);
    code.store(KEY_CGROUP, R0);
    code.call(Helper::CurrentCpu);
    code.store(KEY_CPU, R0);
    code.with_register(Move, FIRST_COUNTER, R0);
    code.with_number(Multiply, FIRST_COUNTER, layout.taps() as i32);

    code.load_map(SHARES_MAP, &maps.shares[0]);
    code.load(R1, USES_SECOND_MAP);
    code.when(R1, NotZero, |code| code.load_map(SHARES_MAP, &maps.shares[1]));
    look_up_share(code);
    code.when(SHARE, Zero, |code| create_share(code, layout));
    let (counts, times) = (layout.0.counts as i16, layout.0.times as i16);
    // A counter that is not open fails to read, and is passed over.
    for position in 0..counts {
        name_counter(code, maps, position);
        code.call(Helper::ReadCount);
        code.when(R0, NoError, |code| add_gain(code, R0, position));
    }
    for group in 0..times {
        name_counter(code, maps, counts + group);
        code.load_address(R3, (Frame, READING));
        code.with_number(Move, R4, READING_BYTES.into());
        code.call(Helper::ReadCountAndTimes);
        code.when(R0, Zero, |code| {
            for time in [0, 1] {
                code.load(R0, (Frame, READING + 8 + 8 * time));
                add_gain(code, R0, counts + 2 * group + time);
            }
        });
    }
}

fn look_up_share(code: &mut Assembler) {
    code.with_register(Move, R1, SHARES_MAP);
    code.load_address(R2, KEY_CGROUP);
    code.call(Helper::MapLookup);
    code.with_register(Move, SHARE, R0);
}

/// With the cgroup's ancestors, which tell whose it was if it is gone before the exporter looks.
fn create_share(code: &mut Assembler, layout: Layout) {
    code.with_register(Move, R1, SHARES_MAP);
    code.load_address(R2, KEY_CGROUP);
    code.load_address(R3, (STATE, layout.blank()));
    code.with_number(Move, R4, ONLY_IF_ABSENT);
    code.call(Helper::MapUpdate);
    look_up_share(code);
    code.when(SHARE, Zero, |code| {
        code.store_number(HAS_LOST, 1);
        code.load_address(SHARE, (STATE, layout.discard()));
    });
    for level in 0..ANCESTORS as i16 {
        code.with_number(Move, R1, level.into());
        code.call(Helper::AncestorCgroup);
        code.store((SHARE, 8 * level), R0);
    }
}

fn name_counter(code: &mut Assembler, maps: &Maps, position: i16) {
    code.load_map(R1, &maps.counters);
    code.with_register(Move, R2, FIRST_COUNTER);
    code.with_number(Add, R2, position.into());
}

/// Adds to the share's `word` what `reading` has gained since the last.
fn add_gain(code: &mut Assembler, reading: Register, word: i16) {
    let (last, total) = ((STATE, LAST_READINGS + 8 * word), (SHARE, 8 * (ANCESTORS as i16 + word)));
    code.load(R2, last);
    code.store(last, reading);
    code.with_register(Subtract, reading, R2);
    code.load(R2, total);
    code.with_register(Add, reading, R2);
    code.store(total, reading);
}
