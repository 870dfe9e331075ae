# Arm Neoverse N1 (Graviton2, Ampere Altra)
match:
  - {vendor: ARM, model: 0xd0c}
uarch: neoverse_n1
libpfm: arm_n1
event_list: neoverse-n1
base: neoverse

define:
  topdown_frontend_bound_ratio: {formula: STALL_FRONTEND / PAPI_TOT_CYC, note: &cycles "of cycles, as N1 counts no slots"}
  topdown_backend_bound_ratio: {formula: STALL_BACKEND / PAPI_TOT_CYC, note: *cycles}
