# AMD Zen 2 (EPYC 7002, Ryzen 3000)
match:
  - {vendor: AuthenticAMD, family: 23, model: [0x30-0x4f, 0x60-0x7f, 0x90-0x91, 0xa0-0xaf]}
uarch: zen2
libpfm: amd64_fam17h_zen2
event_list: amdzen2
base: zen3

events:
  bp_l1_tlb_miss_l2_tlb_hit: event=0x84
  bp_l1_tlb_miss_l2_tlb_miss.all: event=0x85,umask=0x07
  ex_ret_mmx_fp_instr.all: event=0xcb,umask=0x07

define:
  PAPI_TOT_INS: {note: some users report counts that are too high}
  PAPI_BR_TKN: {note: PAPI counts unconditional branches too}
  PAPI_BR_PRC: {note: branches of all kinds}
  PAPI_L1_DCA: {formula: ls_dc_accesses, note: the event behind PAPI's generic one}
  PAPI_L1_DCM: {formula: l2_cache_accesses_from_dc_misses, note: "requests to the L2, prefetches among them"}
  PAPI_L2_DCR: l2_request_g1.rd_blk_l
  PAPI_L2_DCH: {note: PAPI counts one of the four kinds of hit}
  PAPI_FP_INS: {formula: ex_ret_mmx_fp_instr.all, note: "all x87, MMX, SSE and AVX instructions, moves among them"}
  PAPI_VEC_INS: &none {formula: []}
  PAPI_FAD_INS: *none
  PAPI_FML_INS: *none
  PAPI_FDV_INS: *none
  PAPI_FSQ_INS: *none
