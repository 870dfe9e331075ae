# Intel Cascade Lake and Cooper Lake (2nd and 3rd generation Xeon Scalable)
match:
  - {vendor: GenuineIntel, family: 6, model: 85, stepping: 5-15}
uarch: cascade_lake
libpfm: clx
event_list: cascadelakex
base: skylake
