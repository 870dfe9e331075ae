# AMD Zen 5 (EPYC 9005, Ryzen 9000)
match:
  - {vendor: AuthenticAMD, family: 26, model: [0x00-0x2f, 0x40-0x4f, 0x60-0x7f, 0xd0-0xd7]}
uarch: zen5
libpfm: amd64_fam1ah_zen5
event_list: amdzen5
base: zen4

define:
  PAPI_SP_OPS: &unclear {formula: [], note: "the listed masks select no kind of operation, and may count nothing"}
  PAPI_DP_OPS: *unclear

  pipeline_slots: 8 PAPI_TOT_CYC
  memory_read: 64 umc_cas_cmd.rd
  memory_write: 64 umc_cas_cmd.wr
