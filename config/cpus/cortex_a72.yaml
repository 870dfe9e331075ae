# Arm Cortex-A72 (Graviton, Raspberry Pi 4)
match:
  - {vendor: ARM, model: 0xd08}
uarch: cortex_a72
libpfm: arm_ac72
base: cortex_a57
