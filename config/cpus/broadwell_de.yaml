# Intel Broadwell-DE (Xeon D-1500)
match:
  - {vendor: GenuineIntel, family: 6, model: 86}
uarch: broadwell_de
libpfm: bdw_ep
event_list: broadwellde
base: broadwell
