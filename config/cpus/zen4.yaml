# AMD Zen 4 (EPYC 9004 and 8004, Ryzen 7000)
match:
  - {vendor: AuthenticAMD, family: 25, model: [0x10-0x1f, 0x60-0xaf]}
uarch: zen4
libpfm: amd64_fam19h_zen4
event_list: amdzen4
base: zen

counters:
  uncore: {amd_df: 16}

define:
  PAPI_REF_CYC: ls_not_halted_p0_cyc.p0_freq_cyc
  PAPI_BR_UCN: ex_ret_uncond_brnch_instr
  PAPI_L2_ICA: {note: PAPI adds the L2's data prefetches}

  PAPI_FP_INS:
    formula: fp_ops_retired_by_type.scalar_all + fp_ops_retired_by_type.vector_all
    note: &all macro-operations, shuffles and logical ones among them
  PAPI_VEC_INS: {formula: fp_ops_retired_by_type.vector_all, note: *all}
  PAPI_FAD_INS:
    formula: fp_ops_retired_by_type.scalar_add + fp_ops_retired_by_type.vector_add
    note: &macro macro-operations, of which an instruction can have several
  PAPI_FML_INS: {formula: fp_ops_retired_by_type.scalar_mul + fp_ops_retired_by_type.vector_mul, note: *macro}
  PAPI_FMA_INS: {formula: fp_ops_retired_by_type.scalar_mac + fp_ops_retired_by_type.vector_mac, note: *macro}
  PAPI_FDV_INS: {formula: fp_ops_retired_by_type.scalar_div + fp_ops_retired_by_type.vector_div, note: *macro}
  PAPI_FSQ_INS: {formula: fp_ops_retired_by_type.scalar_sqrt + fp_ops_retired_by_type.vector_sqrt, note: *macro}

  pipeline_slots: 6 PAPI_TOT_CYC
  retiring_slots: ex_ret_ops
  bad_speculation_slots: de_src_op_disp.all - ex_ret_ops
  frontend_bound_slots: de_no_dispatch_per_slot.no_ops_from_frontend
  backend_bound_slots: de_no_dispatch_per_slot.backend_stalls
  smt_contention_slots: de_no_dispatch_per_slot.smt_contention

  # The data fabric serves kernels without the memory controllers' PMU.
  memory_read:
    - 64 umc_cas_cmd.rd
    - >
      64 (
      local_processor_read_data_beats_cs0 + local_processor_read_data_beats_cs1 + local_processor_read_data_beats_cs2
      + local_processor_read_data_beats_cs3 + local_processor_read_data_beats_cs4 +
      local_processor_read_data_beats_cs5 + local_processor_read_data_beats_cs6 + local_processor_read_data_beats_cs7
      + local_processor_read_data_beats_cs8 + local_processor_read_data_beats_cs9 +
      local_processor_read_data_beats_cs10 + local_processor_read_data_beats_cs11 +
      remote_processor_read_data_beats_cs0 + remote_processor_read_data_beats_cs1 +
      remote_processor_read_data_beats_cs2 + remote_processor_read_data_beats_cs3 +
      remote_processor_read_data_beats_cs4 + remote_processor_read_data_beats_cs5 +
      remote_processor_read_data_beats_cs6 + remote_processor_read_data_beats_cs7 +
      remote_processor_read_data_beats_cs8 + remote_processor_read_data_beats_cs9 +
      remote_processor_read_data_beats_cs10 + remote_processor_read_data_beats_cs11)
  memory_write:
    - 64 umc_cas_cmd.wr
    - >
      64 (
      local_processor_write_data_beats_cs0 + local_processor_write_data_beats_cs1 +
      local_processor_write_data_beats_cs2 + local_processor_write_data_beats_cs3 +
      local_processor_write_data_beats_cs4 + local_processor_write_data_beats_cs5 +
      local_processor_write_data_beats_cs6 + local_processor_write_data_beats_cs7 +
      local_processor_write_data_beats_cs8 + local_processor_write_data_beats_cs9 +
      local_processor_write_data_beats_cs10 + local_processor_write_data_beats_cs11 +
      remote_processor_write_data_beats_cs0 + remote_processor_write_data_beats_cs1 +
      remote_processor_write_data_beats_cs2 + remote_processor_write_data_beats_cs3 +
      remote_processor_write_data_beats_cs4 + remote_processor_write_data_beats_cs5 +
      remote_processor_write_data_beats_cs6 + remote_processor_write_data_beats_cs7 +
      remote_processor_write_data_beats_cs8 + remote_processor_write_data_beats_cs9 +
      remote_processor_write_data_beats_cs10 + remote_processor_write_data_beats_cs11)
