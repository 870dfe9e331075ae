//! A short, seeded run of each fuzz target.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::support::fuzz::TARGETS;

#[test]
fn no_parser_breaks_on_a_damaged_input() {
    for (name, target, inputs) in TARGETS {
        let target = std::cell::RefCell::new(target());
        let edits = prop::collection::vec((any::<Index>(), prop::option::of(any::<u8>())), 0..4);
        let outcome = TestRunner::new(crate::seeded(24)).run(&(select(inputs), edits), |(input, edits)| {
            let mut bytes = input.to_vec();
            for (place, byte) in edits {
                let place = place.index(bytes.len());
                bytes.splice(place..=place, byte);
            }
            target.borrow_mut()(&bytes);
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}
