# Intel Granite Rapids (Xeon 6 with P-cores)
match:
  - {vendor: GenuineIntel, family: 6, model: [173, 174]}
uarch: granite_rapids
libpfm: gnr
event_list: graniterapids
base: sapphire_rapids

define:
  memory_read: 64 (UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD)
  memory_write: 64 (UNC_M_CAS_COUNT_SCH0.WR + UNC_M_CAS_COUNT_SCH1.WR)
