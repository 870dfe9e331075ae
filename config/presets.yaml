# What each PAPI preset means. Its formula comes from the CPU's file in cpus/; the few events here are the
# portable fallback, on the kernel's generic events.
define:
  # Cycles and instructions
  PAPI_CSR_FAL: {type: counter, help: Conditional stores that failed}
  PAPI_CSR_SUC: {type: counter, help: Conditional stores that succeeded}
  PAPI_CSR_TOT: {type: counter, help: Conditional stores}
  PAPI_HW_INT: {type: counter, help: Interrupts from hardware}
  PAPI_INT_INS: {type: counter, help: Instructions on integers}
  PAPI_LD_INS: {type: counter, help: Instructions that load}
  PAPI_LST_INS: {type: counter, help: Instructions that load or store}
  PAPI_REF_CYC: {type: counter, help: Cycles at the reference frequency while not halted, event: ref-cycles}
  PAPI_SR_INS: {type: counter, help: Instructions that store}
  PAPI_SYC_INS: {type: counter, help: Barriers and other synchronising instructions}
  PAPI_TOT_CYC: {type: counter, help: Core cycles while not halted, event: cycles}
  PAPI_TOT_IIS: {type: counter, help: Instructions that were issued}
  PAPI_TOT_INS: {type: counter, help: Instructions retired, event: instructions}

  # Branches
  PAPI_BR_CN: {type: counter, help: Conditional branches}
  PAPI_BR_INS: {type: counter, help: Branches of all kinds, event: branches}
  PAPI_BR_MSP: {type: counter, help: Mispredicted branches, event: [BR_MIS_PRED_RETIRED, branch-misses]}
  PAPI_BR_NTK: {type: counter, help: Conditional branches that were not taken}
  PAPI_BR_PRC: {type: counter, help: Correctly predicted branches}
  PAPI_BR_TKN: {type: counter, help: Conditional branches that were taken}
  PAPI_BR_UCN: {type: counter, help: Unconditional branches}
  PAPI_BTAC_M: {type: counter, help: Misses in the cache of branch targets}

  # Stalls and idle units
  PAPI_BRU_IDL: {type: counter, help: Cycles with the branch units idle}
  PAPI_FPU_IDL: {type: counter, help: Cycles with the floating-point units idle}
  PAPI_FP_STAL: {type: counter, help: Cycles with the floating-point units stalled}
  PAPI_FUL_CCY: {type: counter, help: Cycles in which the most instructions possible completed}
  PAPI_FUL_ICY: {type: counter, help: Cycles in which the most instructions possible were issued}
  PAPI_FXU_IDL: {type: counter, help: Cycles with the integer units idle}
  PAPI_LSU_IDL: {type: counter, help: Cycles with the load and store units idle}
  PAPI_MEM_RCY: {type: counter, help: Cycles stalled on memory reads}
  PAPI_MEM_SCY: {type: counter, help: Cycles stalled on memory}
  PAPI_MEM_WCY: {type: counter, help: Cycles stalled on memory writes}
  PAPI_RES_STL: {type: counter, help: Cycles stalled for want of any resource}
  PAPI_STL_CCY: {type: counter, help: Cycles in which no instruction completed}
  PAPI_STL_ICY: {type: counter, help: Cycles in which no instruction was issued}

  # Floating point and vectors
  PAPI_DP_OPS: {type: counter, help: "Double-precision operations, one for each vector element"}
  PAPI_FAD_INS: {type: counter, help: "Floating-point additions, as instructions"}
  PAPI_FDV_INS: {type: counter, help: "Floating-point divisions, as instructions"}
  PAPI_FMA_INS: {type: counter, help: Fused multiply-add instructions}
  PAPI_FML_INS: {type: counter, help: "Floating-point multiplications, as instructions"}
  PAPI_FNV_INS: {type: counter, help: "Floating-point reciprocals, as instructions"}
  PAPI_FP_INS: {type: counter, help: Floating-point instructions}
  PAPI_FP_OPS: {type: counter, help: "Floating-point operations, one for each vector element"}
  PAPI_FSQ_INS: {type: counter, help: "Floating-point square roots, as instructions"}
  PAPI_HP_OPS: {type: counter, help: "Half-precision operations, one for each vector element"}
  PAPI_SP_OPS: {type: counter, help: "Single-precision operations, one for each vector element"}
  PAPI_VEC_DP: {type: counter, help: Double-precision vector instructions}
  PAPI_VEC_HP: {type: counter, help: Half-precision vector instructions}
  PAPI_VEC_INS: {type: counter, help: Vector instructions}
  PAPI_VEC_SP: {type: counter, help: Single-precision vector instructions}

  # Caches
  PAPI_CA_CLN: {type: counter, help: Requests to own a cache line that is clean}
  PAPI_CA_INV: {type: counter, help: Requests to invalidate a cache line}
  PAPI_CA_ITV: {type: counter, help: Requests for a cache line that another cache supplies}
  PAPI_CA_SHR: {type: counter, help: Requests to own a cache line that is shared}
  PAPI_CA_SNP: {type: counter, help: Snoop requests}
  PAPI_L1_DCA: {type: counter, help: L1 cache accesses for data}
  PAPI_L1_DCH: {type: counter, help: L1 cache hits for data}
  PAPI_L1_DCM: {type: counter, help: L1 cache misses for data}
  PAPI_L1_DCR: {type: counter, help: L1 cache reads for data}
  PAPI_L1_DCW: {type: counter, help: L1 cache writes for data}
  PAPI_L1_ICA: {type: counter, help: L1 cache accesses for instructions}
  PAPI_L1_ICH: {type: counter, help: L1 cache hits for instructions}
  PAPI_L1_ICM: {type: counter, help: L1 cache misses for instructions}
  PAPI_L1_ICR: {type: counter, help: L1 cache reads for instructions}
  PAPI_L1_ICW: {type: counter, help: L1 cache writes for instructions}
  PAPI_L1_LDM: {type: counter, help: Loads that missed the L1 cache}
  PAPI_L1_STM: {type: counter, help: Stores that missed the L1 cache}
  PAPI_L1_TCA: {type: counter, help: L1 cache accesses for data and instructions}
  PAPI_L1_TCH: {type: counter, help: L1 cache hits for data and instructions}
  PAPI_L1_TCM: {type: counter, help: L1 cache misses for data and instructions}
  PAPI_L1_TCR: {type: counter, help: L1 cache reads for data and instructions}
  PAPI_L1_TCW: {type: counter, help: L1 cache writes for data and instructions}
  PAPI_L2_DCA: {type: counter, help: L2 cache accesses for data}
  PAPI_L2_DCH: {type: counter, help: L2 cache hits for data}
  PAPI_L2_DCM: {type: counter, help: L2 cache misses for data}
  PAPI_L2_DCR: {type: counter, help: L2 cache reads for data}
  PAPI_L2_DCW: {type: counter, help: L2 cache writes for data}
  PAPI_L2_ICA: {type: counter, help: L2 cache accesses for instructions}
  PAPI_L2_ICH: {type: counter, help: L2 cache hits for instructions}
  PAPI_L2_ICM: {type: counter, help: L2 cache misses for instructions}
  PAPI_L2_ICR: {type: counter, help: L2 cache reads for instructions}
  PAPI_L2_ICW: {type: counter, help: L2 cache writes for instructions}
  PAPI_L2_LDM: {type: counter, help: Loads that missed the L2 cache}
  PAPI_L2_STM: {type: counter, help: Stores that missed the L2 cache}
  PAPI_L2_TCA: {type: counter, help: L2 cache accesses for data and instructions}
  PAPI_L2_TCH: {type: counter, help: L2 cache hits for data and instructions}
  PAPI_L2_TCM: {type: counter, help: L2 cache misses for data and instructions}
  PAPI_L2_TCR: {type: counter, help: L2 cache reads for data and instructions}
  PAPI_L2_TCW: {type: counter, help: L2 cache writes for data and instructions}
  PAPI_L3_DCA: {type: counter, help: L3 cache accesses for data}
  PAPI_L3_DCH: {type: counter, help: L3 cache hits for data}
  PAPI_L3_DCM: {type: counter, help: L3 cache misses for data}
  PAPI_L3_DCR: {type: counter, help: L3 cache reads for data}
  PAPI_L3_DCW: {type: counter, help: L3 cache writes for data}
  PAPI_L3_ICA: {type: counter, help: L3 cache accesses for instructions}
  PAPI_L3_ICH: {type: counter, help: L3 cache hits for instructions}
  PAPI_L3_ICM: {type: counter, help: L3 cache misses for instructions}
  PAPI_L3_ICR: {type: counter, help: L3 cache reads for instructions}
  PAPI_L3_ICW: {type: counter, help: L3 cache writes for instructions}
  PAPI_L3_LDM: {type: counter, help: Loads that missed the L3 cache}
  PAPI_L3_STM: {type: counter, help: Stores that missed the L3 cache}
  PAPI_L3_TCA: {type: counter, help: L3 cache accesses for data and instructions}
  PAPI_L3_TCH: {type: counter, help: L3 cache hits for data and instructions}
  PAPI_L3_TCM: {type: counter, help: L3 cache misses for data and instructions}
  PAPI_L3_TCR: {type: counter, help: L3 cache reads for data and instructions}
  PAPI_L3_TCW: {type: counter, help: L3 cache writes for data and instructions}
  PAPI_PRF_DM: {type: counter, help: Data prefetches that missed the cache}

  # TLBs
  PAPI_TLB_DM: {type: counter, help: TLB misses for data}
  PAPI_TLB_IM: {type: counter, help: TLB misses for instructions}
  PAPI_TLB_SD: {type: counter, help: TLB shootdowns}
  PAPI_TLB_TL: {type: counter, help: TLB misses for data and instructions}
