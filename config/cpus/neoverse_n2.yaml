# Arm Neoverse N2 (Yitian 710)
match:
  - {vendor: ARM, model: 0xd49}
uarch: neoverse_n2
libpfm: arm_n2
event_list: neoverse-n2-v2
base: neoverse_sve

define:
  pipeline_width: 5
