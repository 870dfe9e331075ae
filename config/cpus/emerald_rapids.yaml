# Intel Emerald Rapids (5th generation Xeon Scalable)
match:
  - {vendor: GenuineIntel, family: 6, model: 207}
uarch: emerald_rapids
libpfm: emr
event_list: emeraldrapids
base: sapphire_rapids
