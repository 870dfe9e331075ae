# Arm Neoverse V1 (Graviton3)
match:
  - {vendor: ARM, model: 0xd40}
uarch: neoverse_v1
libpfm: arm_v1
event_list: neoverse-v1
base: neoverse_sve

define:
  PAPI_FP_OPS:
    formula: 2 FP_SCALE_OPS_SPEC + FP_FIXED_OPS_SPEC
    note: for the full vector length of 256 bits; speculated operations and masked elements among them
  frontend_bound_slots: STALL_SLOT_FRONTEND - recovery_slots
  backend_bound_slots: STALL_SLOT_BACKEND
