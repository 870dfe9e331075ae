# Arm Cortex-A53 (Raspberry Pi 3)
match:
  - {vendor: ARM, model: 0xd03}
uarch: cortex_a53
libpfm: arm_ac53
event_list: cortex-a53
base: arm

define:
  PAPI_LD_INS: LD_RETIRED
  PAPI_SR_INS: ST_RETIRED
  PAPI_HW_INT: {formula: EXC_TAKEN, note: "all exceptions, system calls among them"}
  PAPI_FP_INS: []
  PAPI_VEC_INS: []
  PAPI_SYC_INS: []
