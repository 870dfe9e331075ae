# Intel Alder Lake-N, which has E-cores only (N100 and its kin)
match:
  - {vendor: GenuineIntel, family: 6, model: 190}
uarch: alder_lake_n
libpfm: adl_grt
event_list: alderlaken
base: intel_atom
