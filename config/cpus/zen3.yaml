# AMD Zen 3 (EPYC 7003, Ryzen 5000)
match:
  - {vendor: AuthenticAMD, family: 25, model: [0x00-0x0f, 0x20-0x5f]}
uarch: zen3
libpfm: amd64_fam19h_zen3
event_list: amdzen3
base: zen

# perf's masks for these have reserved bits set.
events:
  bp_l1_tlb_miss_l2_tlb_miss.all: event=0x85,umask=0x0f
  fp_ret_sse_avx_ops.all: event=0x03,umask=0x0f
  l2_request_g1.all_dc: event=0x60,umask=0xe8

define:
  PAPI_FP_INS: &operations {formula: [], note: "Zen 3 counts operations, which PAPI gives under this name; see PAPI_FP_OPS"}
  PAPI_VEC_INS: *operations
  PAPI_FAD_INS: *operations
  PAPI_FML_INS: *operations
  PAPI_FDV_INS: *operations
  PAPI_FSQ_INS: *operations

  memory_read: &together {formula: [], note: the data fabric counts reads and writes together; see memory_traffic}
  memory_write: *together
  memory_traffic:
    formula: >
      64 (
      dram_channel_data_controller_0 + dram_channel_data_controller_1 + dram_channel_data_controller_2 +
      dram_channel_data_controller_3 + dram_channel_data_controller_4 + dram_channel_data_controller_5 +
      dram_channel_data_controller_6 + dram_channel_data_controller_7)
    note: eight channels take turns on four counters
