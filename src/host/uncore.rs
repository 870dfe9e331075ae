//! Works out which location an uncore unit stands for. sysfs gives only the CPU that reads it.

use std::collections::{HashMap, HashSet};

use super::{Host, Level, Role};

impl Host {
    /// Sets each uncore PMU's scope. One seen before keeps its own, so that hotplug moves no labels.
    pub(super) fn locate_uncore(&mut self, before: Option<&Self>) {
        self.drop_repeated_packages();
        let mut families: HashMap<String, HashSet<u32>> = HashMap::new();
        for pmu in &self.pmus {
            if let Role::Uncore { readers, .. } = &pmu.role {
                families.entry(pmu.family().to_owned()).or_default().extend(readers.iter());
            }
        }
        let scopes: HashMap<_, _> =
            families.iter().map(|(name, cpus)| (name, self.scope(name, cpus))).collect();
        for pmu in &mut self.pmus {
            let found = match before.and_then(|host| host.pmu(&pmu.name)).map(|pmu| &pmu.role) {
                Some(Role::Uncore { scope, .. }) => Some(scope),
                _ => scopes.get(&pmu.family().to_owned()),
            };
            if let (Role::Uncore { scope, .. }, Some(found)) = (&mut pmu.role, found) {
                *scope = *found;
            }
        }
    }

    /// AMD has one energy counter for a package, and Linux 6.10 and 6.11 list it once for each die.
    fn drop_repeated_packages(&mut self) {
        let is_amd = self.kinds.iter().any(|kind| kind.identity.vendor.as_deref() == Some("AuthenticAMD"));
        let sockets: HashMap<_, _> = self.cpus.iter().map(|cpu| (cpu.id, cpu.socket)).collect();
        for pmu in self.pmus.iter_mut().filter(|pmu| is_amd && *pmu.name == *"power") {
            if let Role::Uncore { readers, .. } = &mut pmu.role {
                let mut seen = HashSet::new();
                *readers = readers.iter().filter(|cpu| seen.insert(sockets.get(cpu))).collect();
            }
        }
    }

    /// The level that has one reader in each of its places. Failing that, units are added up per
    /// socket, or over the host if some socket has none.
    fn scope(&self, family: &str, readers: &HashSet<u32>) -> Level {
        let places = |level, only_readers: bool| {
            let cpus = self.online().filter(|cpu| !only_readers || readers.contains(&cpu.id));
            cpus.map(|cpu| cpu.place(level)).collect::<HashSet<_>>().len()
        };
        let covers = |level| places(level, true) == places(level, false);
        // With one L3 in a socket, only the name tells which of the two is meant.
        let first = if family == "amd_l3" { Level::L3 } else { Level::Socket };
        [first, Level::L3, Level::Numa, Level::Core, Level::Cpu]
            .into_iter()
            .find(|&level| covers(level) && places(level, true) == readers.len())
            .unwrap_or(if covers(Level::Socket) { Level::Socket } else { Level::Host })
    }
}
