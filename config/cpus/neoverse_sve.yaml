# What the Neoverse cores with SVE have in common. They count pipeline slots.
base: neoverse

define:
  PAPI_REF_CYC: {formula: CNT_CYCLES, note: "at the frequency of the system counter, not the core's nominal one"}
  PAPI_VEC_INS: {formula: SVE_INST_SPEC + ASE_INST_SPEC, note: "operations executed, speculated ones among them"}
  # FP_SCALE_OPS_SPEC counts as if the vectors had 128 bits.
  PAPI_FP_OPS:
    formula: FP_SCALE_OPS_SPEC + FP_FIXED_OPS_SPEC
    note: speculated operations and masked elements among them

  # Slots in one cycle.
  pipeline_width: 8
  pipeline_slots: pipeline_width * PAPI_TOT_CYC
  filled_slots: {formula: pipeline_slots - STALL_SLOT, type: counter, help: Slots that held an operation}
  # Arm moves four cycles for each misprediction from the two stalls to bad speculation.
  recovery_slots: {formula: 4 pipeline_width * BR_MIS_PRED, help: Slots spent recovering from mispredictions}
  frontend_bound_slots: STALL_SLOT_FRONTEND - recovery_slots / 4
  backend_bound_slots: STALL_SLOT_BACKEND - recovery_slots * 3 / 4
  topdown_retiring_ratio: OP_RETIRED / OP_SPEC * filled_slots / pipeline_slots
  topdown_bad_speculation_ratio: ((1 - OP_RETIRED / OP_SPEC) * filled_slots + recovery_slots) / pipeline_slots
