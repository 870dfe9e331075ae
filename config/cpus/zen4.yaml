# AMD Zen 4 (EPYC 9004 and 8004, Ryzen 7000)
match:
  - {vendor: AuthenticAMD, family: 25, model: [16-31, 96-175]}
uarch: zen4

counters:
  general: 6
  rules:
    - {when: {event: 0x003}, pair: true}

events:
  ex_ret_cond: event=0xd1
  fp_ret_sse_avx_ops.all: event=0x03,umask=0x1f
  l2_cache_req_stat.ic_dc_miss_in_l2: event=0x64,umask=0x09
  l2_request_g1.all_dc: event=0x60,umask=0xe8

define:
  PAPI_BR_CN: ex_ret_cond
  PAPI_FP_OPS: fp_ret_sse_avx_ops.all
  PAPI_L1_DCM: l2_request_g1.all_dc
  PAPI_L2_TCM: l2_cache_req_stat.ic_dc_miss_in_l2
