# The E-cores of Intel Alder Lake and Raptor Lake (Core, 12th to 14th generation)
match:
  - {vendor: GenuineIntel, family: 6, model: [151, 154, 183, 186, 191], pmu: cpu_atom}
uarch: alder_lake_e
libpfm: adl_grt
event_list: alderlake
base: intel_atom
