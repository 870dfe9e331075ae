# More than most CPUs count at once, so that every panel has data. The coverage panels show what that costs.
metrics: [default, cache, branch, topdown, PAPI_FP_OPS]
workloads: {}
