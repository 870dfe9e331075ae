# Arm Neoverse N2 before r0p3, which counts one stalled slot too many in each cycle
match:
  - {vendor: ARM, model: 0xd49, stepping: 0, revision: 0-2}
uarch: neoverse_n2
base: neoverse_n2

define:
  filled_slots: pipeline_slots - (STALL_SLOT - PAPI_TOT_CYC)
  frontend_bound_slots: STALL_SLOT_FRONTEND - PAPI_TOT_CYC - recovery_slots / 4
