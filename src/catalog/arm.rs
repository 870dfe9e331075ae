//! An Arm PMU opens any event number, and reads zero for one that it does not implement.

use super::name::parse_terms;
use super::terms::encode;
use super::view::View;
use super::{Event, Reason, Unavailable};
use crate::config::EventTable;
use crate::host::Pmu;

/// The architecture requires L1D_CACHE of every core that has a cache.
const L1D_CACHE: u64 = 0x04;

pub fn check_implemented(pmu: &Pmu, event: &Event, view: &View) -> Result<(), Unavailable> {
    let is_pmuv3 = pmu.name.starts_with("armv8") || pmu.name.starts_with("armv9");
    let Some(field) = pmu.formats().get("event").filter(|_| is_pmuv3) else { return Ok(()) };
    let code_of = |terms: &str| Some(field.get(&encode(pmu, &parse_terms(terms).ok()?).ok()?.event.config));
    let in_sysfs = |code| pmu.aliases().values().any(|alias| code_of(&alias.terms) == Some(code));
    let code = field.get(&event.config);
    let why = match code {
        // The common events: the PMCEID registers say which exist, and the driver lists those.
        0..=0x3f | 0x4000..=0x403f if in_sysfs(code) => return Ok(()),
        0..=0x3f | 0x4000..=0x403f => format!("{} does not list the event", pmu.name),
        _ if !in_sysfs(L1D_CACHE) => {
            format!("{} lacks events that every real core has, so it is emulated or filtered", pmu.name)
        }
        _ => match &view.uarch {
            Some(uarch)
                if view.tables().any(|table| table.iter().next().is_some())
                    && !view
                        .tables()
                        .flat_map(EventTable::iter)
                        .any(|(_, terms)| code_of(terms) == Some(code)) =>
            {
                format!("{uarch} has no event {code:#x}")
            }
            _ => return Ok(()),
        },
    };
    Err(Reason::NotImplemented.because(why))
}
