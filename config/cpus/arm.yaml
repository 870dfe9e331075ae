# What Arm cores have in common. The exporter checks each of these events against sysfs.

counters:
  general: 6
  fixed: [0x11]

define:
  PAPI_TOT_INS: INST_RETIRED
  PAPI_TOT_CYC: CPU_CYCLES
  PAPI_LD_INS: {formula: LD_SPEC, note: &speculated "operations executed, speculated ones among them"}
  PAPI_SR_INS: {formula: ST_SPEC, note: *speculated}
  PAPI_LST_INS: PAPI_LD_INS + PAPI_SR_INS
  PAPI_FP_INS: {formula: VFP_SPEC, note: "scalar operations executed, speculated ones among them"}
  PAPI_VEC_INS: {formula: ASE_SPEC, note: *speculated}
  PAPI_SYC_INS: {formula: ISB_SPEC + DSB_SPEC + DMB_SPEC, note: *speculated}
  PAPI_HW_INT: EXC_IRQ + EXC_FIQ

  PAPI_BR_INS: {formula: BR_PRED, note: "predictable branches, speculated ones among them"}
  PAPI_BR_MSP: {formula: BR_MIS_PRED, note: speculated branches among them}
  PAPI_BR_PRC: {formula: BR_PRED - BR_MIS_PRED, note: speculated branches among them}

  PAPI_L1_DCA: L1D_CACHE
  PAPI_L1_DCM: L1D_CACHE_REFILL
  PAPI_L1_DCH: PAPI_L1_DCA - PAPI_L1_DCM
  PAPI_L1_ICA: L1I_CACHE
  PAPI_L1_ICM: L1I_CACHE_REFILL
  PAPI_L1_ICH: PAPI_L1_ICA - PAPI_L1_ICM
  PAPI_L1_TCA: PAPI_L1_DCA + PAPI_L1_ICA
  PAPI_L1_TCM: PAPI_L1_DCM + PAPI_L1_ICM
  PAPI_L1_TCH: PAPI_L1_DCH + PAPI_L1_ICH

  PAPI_L2_TCA: L2D_CACHE
  PAPI_L2_TCM: L2D_CACHE_REFILL
  PAPI_L2_TCH: PAPI_L2_TCA - PAPI_L2_TCM
  PAPI_L2_DCA: {formula: PAPI_L2_TCA, note: &unified instruction fetches among them}
  PAPI_L2_DCM: {formula: PAPI_L2_TCM, note: *unified}
  PAPI_L2_DCH: {formula: PAPI_L2_TCH, note: *unified}

  PAPI_TLB_DM: {formula: L1D_TLB_REFILL, note: &first "first-level misses, not page walks"}
  PAPI_TLB_IM: {formula: L1I_TLB_REFILL, note: *first}
