//! Turns an event's name into the kernel's numbers, for one kind of core.

use super::kernel::{
    CYCLES, HARDWARE, HW_CACHE, KERNEL_EVENTS, KernelClass, KernelEvent, SOFTWARE, TRACEPOINT,
};
use super::name::{EventName, Term};
use super::terms::{Scaled, encode, encode_alias};
use super::view::View;
use super::{Event, Reason, Unavailable, arm, gpu};
use crate::config::{Domain, Rule, closest};
use crate::host::{Architecture, Host, Pmu, Role, TracefsError};

pub struct Native<'a> {
    pub host: &'a Host,
    pub kind: usize,
    pub view: &'a View,
}

impl Native<'_> {
    /// One event, or one for each box of an uncore unit.
    pub fn events(
        &self,
        name: &EventName,
        domain: Domain,
        is_builtin: bool,
    ) -> Result<Vec<Scaled>, Unavailable> {
        let mut events = match name {
            EventName::Pmu { pmu, terms } => self.on_pmu(pmu, terms)?,
            EventName::Raw(code) => {
                let pmu = self.core_pmu()?;
                vec![Scaled::plain(&pmu.name, pmu.type_id, *code)]
            }
            EventName::Word(word) => self.named(word, is_builtin)?,
            EventName::Gpu(quantity) => vec![gpu::event(&self.host.gpus, *quantity)?],
        };
        for Scaled { event, .. } in &mut events {
            event.domain = domain;
            self.check_domain(event)?;
            if let Ok(pmu) = self.core_pmu()
                && event.type_id == pmu.type_id
            {
                arm::check_implemented(pmu, event, self.view)?;
                let rule =
                    Rule::find(self.view.counters.rules.as_deref().unwrap_or_default(), pmu, &event.config);
                event.leader = rule.and_then(|rule| rule.leader);
                event.is_whole_core =
                    pmu.formats().get("any").is_some_and(|field| field.get(&event.config) == 1);
            }
        }
        Ok(events)
    }

    pub fn core_pmu(&self) -> Result<&Pmu, Unavailable> {
        self.host.core_pmu(self.kind).ok_or_else(|| {
            Reason::NoPmu.because(match self.host.virtual_machine {
                true => "the hypervisor gives this virtual machine no hardware counters",
                false => "the kernel shows no hardware counters for this CPU",
            })
        })
    }

    /// Why a name that other CPUs have gives nothing here.
    pub fn not_defined(&self, name: &str) -> Unavailable {
        self.core_pmu().err().unwrap_or_else(|| {
            Reason::NotDefined.because(match &self.view.uarch {
                Some(uarch) => format!("{uarch} has no definition of {name}"),
                None => format!("no CPU file matches this CPU, and {name} has no portable definition"),
            })
        })
    }

    pub(super) fn kernel_event(&self, event: &KernelEvent) -> Result<Scaled, Unavailable> {
        let software = Scaled::plain("software", SOFTWARE, event.config);
        match event.class {
            KernelClass::Clock => Ok(Scaled { scale: 1e-9, unit: Some("seconds".into()), ..software }),
            KernelClass::Scheduler | KernelClass::Fault => Ok(software),
            KernelClass::Cache => self.generic(HW_CACHE, event.config),
            // The raw event is preferred, so that it is shared with a preset that counts the same.
            KernelClass::Hardware(aliases) => {
                let pmu = self.core_pmu()?;
                let listed = |names: &[&str]| names.iter().find_map(|name| pmu.aliases().get(*name));
                match (listed(aliases), listed(CYCLES)) {
                    (Some(alias), _) => encode_alias(pmu, alias, &[]),
                    (None, Some(_)) => {
                        Err(Reason::NotImplemented.because(format!("{} lacks the event", pmu.name)))
                    }
                    (None, None) => self.generic(HARDWARE, event.config),
                }
            }
        }
    }

    /// Where there are several core PMUs, the upper half of `config` says which is meant.
    pub(super) fn generic(&self, type_id: u32, config: u64) -> Result<Scaled, Unavailable> {
        let pmu = self.core_pmu()?;
        let hybrid = self.host.pmus.iter().filter(|pmu| matches!(pmu.role, Role::Core(_))).count() > 1;
        Ok(Scaled::plain(&pmu.name, type_id, config | if hybrid { u64::from(pmu.type_id) << 32 } else { 0 }))
    }

    pub(super) fn tracepoint(&self, subsystem: &str, name: &str) -> Result<Scaled, Unavailable> {
        let tracefs = self.host.tracefs().map_err(no_tracefs)?;
        let id = tracefs.id(subsystem, name).map_err(no_tracefs)?.ok_or_else(|| {
            let hint = closest(name, tracefs.names_in(subsystem))
                .map(|name| format!("; did you mean {subsystem}:{name}?"));
            let detail =
                format!("this kernel has no tracepoint {subsystem}:{name}{}", hint.unwrap_or_default());
            Reason::NotImplemented.because(detail)
        })?;
        Ok(Scaled::plain("tracepoint", TRACEPOINT, id))
    }

    pub(super) fn on_pmu(&self, name: &str, terms: &[Term]) -> Result<Vec<Scaled>, Unavailable> {
        let boxes = self.pmus_called(name);
        let events: Vec<_> = boxes
            .iter()
            .copied()
            .filter(|pmu| self.can_use(pmu))
            .map(|pmu| encode(pmu, terms))
            .collect::<Result<_, _>>()?;
        match (events.is_empty(), boxes.is_empty(), self.core_pmu()) {
            (false, ..) => Ok(events),
            (true, false, _) => {
                Err(Reason::NotDefined.because(format!("{name} belongs to another kind of core")))
            }
            (true, true, Err(no_pmu)) if name == "cpu" => Err(no_pmu),
            (true, true, Ok(core)) if name == "cpu" => {
                Err(Reason::NoPmu.because(format!("this core's PMU is called {}, not cpu", core.name)))
            }
            (true, true, Ok(_)) if name.starts_with("amd_") => Err(Reason::NoPmu
                .because(format!("this machine has no PMU called {name}; is the module amd_uncore loaded?"))),
            (true, true, _) => {
                let hint = closest(name, self.host.pmus.iter().map(Pmu::family))
                    .map(|name| format!("; did you mean {name}?"));
                Err(Reason::NoPmu
                    .because(format!("this machine has no PMU called {name}{}", hint.unwrap_or_default())))
            }
        }
    }

    /// False for the PMU of another kind of core.
    pub(super) fn can_use(&self, pmu: &Pmu) -> bool {
        !matches!(pmu.role, Role::Core(_)) || self.host.kinds[self.kind].pmu.as_ref() == Some(&pmu.name)
    }

    /// The PMU of that name, or else its numbered boxes. As in perf, `uncore_` may be left out.
    fn pmus_called(&self, name: &str) -> Vec<&Pmu> {
        let is = |candidate: &str| {
            candidate.eq_ignore_ascii_case(name)
                || candidate.strip_prefix("uncore_").is_some_and(|rest| rest.eq_ignore_ascii_case(name))
        };
        match self.host.pmus.iter().find(|pmu| is(&pmu.name)) {
            Some(pmu) => vec![pmu],
            None => self.host.pmus.iter().filter(|pmu| is(pmu.family())).collect(),
        }
    }

    /// Refuses what the kernel would accept and then count as zero, or count in full.
    fn check_domain(&self, event: &Event) -> Result<(), Unavailable> {
        let kind = &self.host.kinds[self.kind];
        let is_fault =
            |known: &KernelEvent| known.class == KernelClass::Fault && known.config == event.config[0];
        let why = match event.domain {
            Domain::All => return Ok(()),
            Domain::Hypervisor if kind.identity.architecture == Architecture::X86 => {
                "x86 has no hypervisor privilege level; a host's hypervisor counts as kernel"
            }
            _ if kind.pmu.as_ref() == Some(&event.pmu) => return Ok(()),
            Domain::User | Domain::Kernel | Domain::UserAndKernel
                if event.type_id == SOFTWARE && KERNEL_EVENTS.values().any(is_fault) =>
            {
                return Ok(());
            }
            _ => "only core events and faults can be counted in one domain",
        };
        Err(Reason::NoDomain.because(why))
    }
}

pub fn no_tracefs(error: TracefsError) -> Unavailable {
    Reason::NoTracefs.because(match error {
        TracefsError::NotMounted => {
            "tracefs is not mounted; run: mount -t tracefs tracefs /sys/kernel/tracing"
        }
        TracefsError::Denied => {
            "tracefs is closed to this user; run: mount -o remount,mode=750,gid=GROUP /sys/kernel/tracing"
        }
    })
}
