# What AMD's cores have in common, from Zen 2 on.

counters:
  general: 6
  rules:
    - {when: {event: 0x003}, pair: true}
  uncore: {amd_df: 4, amd_l3: 6}

# Masks that perf's lists name for some generations only.
events:
  l2_cache_req_stat.dc_hit_in_l2: event=0x64,umask=0xf0
  l2_cache_req_stat.ic_hit_in_l2: event=0x64,umask=0x06
  l2_cache_req_stat.all: event=0x64,umask=0xff
  ls_dispatch.all: event=0x29,umask=0x07

define:
  PAPI_TOT_INS: ex_ret_instr
  PAPI_TOT_CYC: ls_not_halted_cyc
  PAPI_LD_INS:
    formula: ls_dispatch.ld_dispatch + ls_dispatch.ld_st_dispatch
    note: operations dispatched, speculated ones among them
  PAPI_SR_INS:
    formula: ls_dispatch.store_dispatch + ls_dispatch.ld_st_dispatch
    note: operations dispatched, speculated ones among them
  PAPI_LST_INS: {formula: ls_dispatch.all, note: "operations dispatched, speculated ones among them"}

  PAPI_BR_INS: ex_ret_brn
  PAPI_BR_CN: ex_ret_cond
  PAPI_BR_UCN: PAPI_BR_INS - PAPI_BR_CN
  PAPI_BR_TKN: ex_ret_brn_tkn - PAPI_BR_UCN
  PAPI_BR_NTK: PAPI_BR_INS - ex_ret_brn_tkn
  PAPI_BR_MSP: {formula: ex_ret_brn_misp, note: branches of all kinds}
  PAPI_BR_PRC:
    formula: PAPI_BR_INS - PAPI_BR_MSP
    note: branches of all kinds; PAPI takes all mispredictions from the conditional branches

  PAPI_L1_DCA: ls_dispatch.all
  PAPI_L1_DCM: {formula: l2_request_g1.all_dc, note: "requests to the L2, prefetches among them"}
  PAPI_L1_ICM: l2_request_g1.cacheable_ic_read
  PAPI_L1_TCM: PAPI_L1_DCM + PAPI_L1_ICM
  PAPI_L2_DCR: {formula: l2_request_g1.all_dc, note: "all requests from the L1, those for stores too"}
  PAPI_L2_DCH: l2_cache_req_stat.dc_hit_in_l2
  PAPI_L2_DCM: l2_cache_req_stat.ls_rd_blk_c
  PAPI_L2_ICA: l2_request_g1.cacheable_ic_read
  PAPI_L2_ICR: l2_request_g1.cacheable_ic_read
  PAPI_L2_ICH: l2_cache_req_stat.ic_hit_in_l2
  PAPI_L2_ICM: l2_cache_req_stat.ic_fill_miss
  PAPI_L2_TCA: {formula: l2_cache_req_stat.all, note: &demand without the L2's own prefetches}
  PAPI_L2_TCH: {formula: l2_cache_req_stat.ic_dc_hit_in_l2, note: *demand}
  PAPI_L2_TCM: {formula: l2_cache_req_stat.ic_dc_miss_in_l2, note: *demand}
  PAPI_L3_TCA: {formula: "amd_l3/event=0x04,umask=0xff/", note: "counted for each L3, not for each CPU"}
  PAPI_L3_TCM: {formula: "amd_l3/event=0x04,umask=0x01/", note: "counted for each L3, not for each CPU"}

  PAPI_TLB_DM: {formula: ls_l1_d_tlb_miss.all, note: "first-level misses, not page walks"}
  PAPI_TLB_IM:
    formula: bp_l1_tlb_miss_l2_tlb_hit + bp_l1_tlb_miss_l2_tlb_miss.all
    note: first-level misses, not page walks
  PAPI_TLB_TL: PAPI_TLB_DM + PAPI_TLB_IM

  PAPI_FP_OPS: {formula: fp_ret_sse_avx_ops.all, note: without x87}
