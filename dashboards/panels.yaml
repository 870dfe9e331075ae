# The source of grafana/*.json, which `UPDATE=1 cargo test` writes.
#
# In a query, rate<NAME> or rate<NAME UNIT> is the rate of that metric's counter on the chosen nodes, and absent unless it was
# measured throughout. <node> selects those nodes, and <name> gives each workload a readable label `workload`.
# A panel is a time series, 8 of 24 wide, unless it says otherwise. Its queries are by legend; in a table, by column.

fleet:
  title: Fleet
  many_nodes: true
  rows:
    Nodes:
      - title: Nodes
        type: stat
        width: 4
        unit: none
        about: Nodes whose exporter answers. Needs no set.
        queries: {Nodes: "count(papi_exporter_build_info{<node>})"}
      - title: With hardware counters
        type: stat
        width: 4
        unit: none
        about: Nodes that count instructions. The rest are mostly virtual machines without a PMU; the table below says why. Needs the set `default`.
        queries: {Nodes: 'sum(papi_metric_available{<node>, metric="PAPI_TOT_INS"})'}
      - title: Paused
        type: stat
        width: 4
        unit: none
        about: Nodes that have lent their counters or GPUs to a profiler. Their graphs have gaps. Needs no set.
        queries: {Nodes: "sum(papi_exporter_paused{<node>})"}
      - title: Package power
        type: stat
        width: 6
        unit: watt
        about: Of all CPU packages that report their energy. Needs the set `default` or `energy`.
        queries: {Power: "sum(rate<package_energy joules>)"}
      - title: Memory traffic
        type: stat
        width: 6
        unit: Bps
        about: Read from and written to DRAM on all nodes that count it. Needs the set `default` or `memory`.
        queries: {Traffic: "sum(rate<memory_traffic bytes>)"}
    Outliers:
      - title: IPC across nodes
        unit: none
        about: Instructions per cycle of the median node, and of the tenth at each end. A band that widens means that some nodes stall. Needs the set `default`.
        queries:
          90th percentile: "quantile(0.9, sum by (instance) (rate<PAPI_TOT_INS>) / (sum by (instance) (rate<PAPI_TOT_CYC>) > 0))"
          Median: "quantile(0.5, sum by (instance) (rate<PAPI_TOT_INS>) / (sum by (instance) (rate<PAPI_TOT_CYC>) > 0))"
          10th percentile: "quantile(0.1, sum by (instance) (rate<PAPI_TOT_INS>) / (sum by (instance) (rate<PAPI_TOT_CYC>) > 0))"
      - title: Lowest IPC, against the same CPU model
        unit: percentunit
        about: The five nodes furthest below the median of their kind of core, among those with at least one busy core. Well under 100% on like work points to memory, a neighbour or a BIOS setting. Needs the set `default`.
        queries:
          "{{instance}} {{uarch}}": >-
            bottomk(5, (sum by (instance, uarch) (rate<PAPI_TOT_INS>) / (sum by (instance, uarch) (rate<PAPI_TOT_CYC>) > 1e9))
            / on (uarch) group_left quantile by (uarch) (0.5, sum by (instance, uarch) (rate<PAPI_TOT_INS>) / (sum by (instance, uarch) (rate<PAPI_TOT_CYC>) > 1e9)))
      - title: Most memory traffic
        unit: Bps
        about: The five busiest sockets. One near its DRAM's bandwidth slows all that runs on it. Needs the set `default` or `memory`.
        queries: {"{{instance}} socket {{socket}}": "topk(5, sum by (instance, socket) (rate<memory_traffic bytes>))"}
    Inventory:
      - title: CPU models
        type: table
        width: 12
        unit: none
        about: Sockets by model. The `uarch` unknown has only the portable events. Needs no set.
        queries: {Sockets: "count by (name, uarch, stepping) (papi_cpu_info{<node>})"}
      - title: Lowest coverage
        type: table
        width: 12
        unit: percentunit
        about: The share of time that each node's worst metric had a counter. Below 100% its counts are estimates; list fewer events. Needs no set.
        queries: {Coverage: "bottomk(20, min by (instance) (papi_metric_coverage_ratio{<node>}))"}
      - title: Unavailable, by metric
        type: table
        width: 12
        unit: none
        about: How many nodes lack each metric, and why. `no_pmu` and `not_defined` are the hardware's; `paranoid`, `seccomp` and `no_capability` can be fixed. Needs no set.
        queries: {Nodes: "count by (metric, reason) (papi_metric_available{<node>} == 0)"}
      - title: Unavailable, by node
        type: table
        width: 12
        unit: none
        about: How many metrics each node lacks, and why. The node's own page gives the fix. Needs no set.
        queries: {Metrics: "count by (instance, reason) (papi_metric_available{<node>} == 0)"}

node:
  title: Node
  rows:
    Cores:
      - title: Cycles by core
        type: heatmap
        width: 12
        unit: hertz
        about: A row for each core, with its busiest thread. Cycles count while a thread is not halted, so this shows both load and clock. Needs the set `default`, per CPU; `per` core adds the threads up.
        queries: {"{{socket}}/{{core}}": "max by (socket, core) (rate<PAPI_TOT_CYC> and on (core) papi_tot_cyc_total{<node>,core!=''})"}
      - title: IPC by core
        type: heatmap
        width: 12
        unit: none
        about: Instructions per cycle. A busy core with a low IPC is waiting, mostly for memory; an idle one's means little. Needs the set `default`, per CPU or core.
        queries: {"{{socket}}/{{core}}": "sum by (socket, core) (rate<PAPI_TOT_INS> and on (core) papi_tot_ins_total{<node>,core!=''}) / (sum by (socket, core) (rate<PAPI_TOT_CYC>) > 0)"}
      - title: IPC
        unit: none
        about: Instructions per cycle, for each socket and kind of core. Under about 0.7 the cores mostly wait; over 2 they mostly work. Needs the set `default`.
        queries: {"socket {{socket}} {{uarch}}": "sum by (socket, uarch) (rate<PAPI_TOT_INS>) / (sum by (socket, uarch) (rate<PAPI_TOT_CYC>) > 0)"}
      - title: Floating point
        unit: flops
        about: Operations per second, of all precisions. Compare it with the socket's peak. Needs `PAPI_FP_OPS`, of the set `flops`.
        queries: {"socket {{socket}}": "sum by (socket) (rate<PAPI_FP_OPS>)"}
      - title: Coverage
        unit: percentunit
        about: The share of time that each metric had a counter. Below 100% the graphs around this one show estimates. Needs no set.
        queries:
          Lowest: "min(papi_metric_coverage_ratio{<node>})"
          "{{metric}}": "papi_metric_coverage_ratio{<node>} < 0.995"
    Pipeline:
      - title: Top-down
        width: 12
        stacked: true
        unit: percentunit
        about: Where the pipeline's slots go. Back end means waiting for data or units, front end for instructions. Only AMD counts those that go to the core's other thread. Needs the set `topdown`.
        queries:
          Retiring: "sum(rate<retiring_slots>) / (sum(rate<pipeline_slots>) > 0)"
          Bad speculation: "sum(rate<bad_speculation_slots>) / (sum(rate<pipeline_slots>) > 0)"
          Front end: "sum(rate<frontend_bound_slots>) / (sum(rate<pipeline_slots>) > 0)"
          Back end: "sum(rate<backend_bound_slots>) / (sum(rate<pipeline_slots>) > 0)"
          Other thread: "sum(rate<smt_contention_slots>) / (sum(rate<pipeline_slots>) > 0)"
      - title: Branch misses per thousand instructions
        width: 12
        unit: none
        about: Each costs 10 to 20 cycles, so above about 10 they set the pace. Needs the set `default` or `branch`.
        queries: {"{{uarch}}": "1000 * sum by (uarch) (rate<PAPI_BR_MSP>) / (sum by (uarch) (rate<PAPI_TOT_INS>) > 0)"}
    Caches and memory:
      - title: Cache misses per thousand instructions
        unit: none
        about: A rise at L3 without one at L2 points to a neighbour that evicts the data. `default` has L2, and the set `cache` all three.
        queries:
          L1 data: "1000 * sum(rate<PAPI_L1_DCM> or rate<PAPI_L1_LDM>) / (sum(rate<PAPI_TOT_INS>) > 0)"
          L2: "1000 * sum(rate<PAPI_L2_TCM> or rate<PAPI_L2_DCM>) / (sum(rate<PAPI_TOT_INS>) > 0)"
          L3: "1000 * sum(rate<PAPI_L3_TCM> or rate<PAPI_L3_LDM>) / (sum(rate<PAPI_TOT_INS>) > 0)"
      - title: Memory bandwidth
        unit: Bps
        about: DRAM traffic of each socket, and the writes among it. Latency climbs from about 70% of the peak, and uneven sockets point to NUMA placement. Needs the set `default` or `memory`.
        queries:
          "socket {{socket}}": "sum by (socket) (rate<memory_traffic bytes>)"
          "socket {{socket}} writes": "sum by (socket) (rate<memory_write bytes>)"
      - title: Power
        unit: watt
        about: The rate of the energy counters. A flat top is the package's power limit. Needs the set `default` or `energy`.
        queries:
          "package {{socket}}": "sum by (socket) (rate<package_energy joules>)"
          "DRAM {{socket}}": "sum by (socket) (rate<dram_energy joules>)"
    Kernel:
      - title: Scheduling and faults
        width: 12
        unit: ops
        about: Each switch and migration leaves a task with colder caches. These count on any machine. Needs the set `default`.
        queries:
          Context switches: "sum(rate<context-switches>)"
          Migrations: "sum(rate<cpu-migrations>)"
          Page faults: "sum(rate<page-faults>)"
      - title: Unavailable here
        type: table
        width: 12
        unit: none
        about: Metrics of the config that this node lacks, which is why a panel is empty. The node's own page gives the fix. Needs no set.
        queries: {Available: "max by (metric, reason) (papi_metric_available{<node>} == 0)"}

workloads:
  title: Workloads
  many_nodes: true
  rows:
    Noisy neighbours:
      - title: Most cache misses
        unit: ops
        about: The ten workloads that miss L2 most, or the nearest cache that the CPU counts, and so press hardest on the shared cache and the memory. Look here when another's IPC drops. Needs the set `workload` under `workloads`.
        queries: {"{{workload}} on {{instance}}": "topk(10, sum by (instance, workload) (<name rate<workload:PAPI_L2_TCM> or rate<workload:PAPI_L1_LDM> or rate<workload:cache-misses>>))"}
      - title: Cache misses per thousand instructions
        unit: none
        about: The ten highest, of those that use a tenth of a core. A steady high value is a workload's nature; a rise on unchanged work is a victim's. Needs the set `workload`.
        queries:
          "{{workload}} on {{instance}}": >-
            topk(10, 1000 * sum by (instance, workload) (<name rate<workload:PAPI_L2_TCM> or rate<workload:PAPI_L1_LDM> or rate<workload:cache-misses>>) / sum by (instance, workload) (<name rate<workload:PAPI_TOT_INS>>)
            and sum by (instance, workload) (<name rate<workload:PAPI_TOT_CYC>>) > 2e8)
      - title: Lowest IPC
        unit: none
        about: The ten lowest, of those that use a tenth of a core. A drop that coincides with another workload's misses on the same node marks a victim. Needs the set `workload`.
        queries:
          "{{workload}} on {{instance}}": "bottomk(10, sum by (instance, workload) (<name rate<workload:PAPI_TOT_INS>>) / (sum by (instance, workload) (<name rate<workload:PAPI_TOT_CYC>>) > 2e8))"
      - title: CPUs in use
        unit: none
        about: The ten workloads that keep most CPUs busy, over all their nodes. Needs the set `workload`.
        queries: {"{{workload}}": "topk(10, sum by (workload) (<name rate<workload:cpu-clock seconds>>))"}
      - title: Lowest coverage
        unit: percentunit
        about: The share of a workload's time on a CPU in which its events had a counter. Below 100% the graphs around this one show estimates. Needs `workloads`.
        queries: {"{{instance}}": "bottomk(10, min by (instance) (papi_workload_coverage_ratio{<node>}))"}
      - title: Workloads
        unit: none
        about: Those with series, and those left out at `workloads.max` or for want of a pod's name. Needs `workloads`.
        queries:
          Counted: "sum(papi_exporter_workloads{<node>})"
          "Left out: {{reason}}": "sum by (reason) (papi_exporter_workloads_omitted{<node>})"
    Jobs:
      - title: Floating point
        width: 12
        unit: flops
        about: The ten workloads with most operations per second, over all their nodes. Needs `PAPI_FP_OPS` under `workloads`.
        queries: {"{{workload}}": "topk(10, sum by (workload) (<name rate<workload:PAPI_FP_OPS>>))"}
      - title: Operations per byte of memory traffic
        width: 12
        unit: none
        about: With the graph beside it, a job's place on the roofline; below about 5, memory bounds it. The traffic is its nodes' whole, so this holds only for a job that has them to itself. Needs `PAPI_FP_OPS` under `workloads`, and the set `memory`.
        queries:
          "job {{slurm_job}}": >-
            topk(10, sum by (slurm_job) (rate<workload:PAPI_FP_OPS> and on (instance) rate<memory_traffic bytes>) / (sum by (slurm_job) (
            group by (instance, slurm_job) (papi_workload_fp_ops_total{<node>, slurm_job!=""}) * on (instance) group_left sum by (instance) (rate<memory_traffic bytes>)) > 0))
      - title: Slurm jobs
        type: table
        width: 24
        unit: short
        about: Efficiency now, over all of a job's nodes. Fewer CPUs than it asked for is an idle allocation; few operations a cycle is code that is not vectorised, or waits. Needs the set `workload` and `PAPI_FP_OPS` under `workloads`.
        queries:
          CPUs in use: 'sum by (slurm_job, user) (rate<workload:cpu-clock seconds>) and on (slurm_job) papi_workload_cpu_clock_seconds_total{slurm_job!=""}'
          IPC: 'sum by (slurm_job, user) (rate<workload:PAPI_TOT_INS>) / (sum by (slurm_job, user) (rate<workload:PAPI_TOT_CYC>) > 0) and on (slurm_job) papi_workload_tot_ins_total{slurm_job!=""}'
          Operations a cycle: 'sum by (slurm_job, user) (rate<workload:PAPI_FP_OPS>) / (sum by (slurm_job, user) (rate<workload:PAPI_TOT_CYC>) > 0) and on (slurm_job) papi_workload_fp_ops_total{slurm_job!=""}'

gpu:
  title: GPU
  rows:
    Activity:
      - title: Busy
        unit: percentunit
        about: The share of time in which any kernel ran. It is 100% even if that kernel uses one SM. Needs the set `gpu`.
        queries: {"GPU {{gpu}} {{gpu_instance}}": "papi_gpu_utilization_ratio{<node>}"}
      - title: SM activity
        unit: percentunit
        about: The share of the SMs that were busy. Far below Busy means kernels that are too small. Needs the set `gpu`, on Hopper or later.
        queries: {"GPU {{gpu}} {{gpu_instance}}": "papi_gpu_sm_activity_ratio{<node>}"}
      - title: Tensor activity
        unit: percentunit
        about: The share of time in tensor operations. Training that is near zero here runs in the wrong precision. Needs the set `gpu`, on Hopper or later.
        queries: {"GPU {{gpu}} {{gpu_instance}}": "papi_gpu_tensor_activity_ratio{<node>}"}
    Beside the CPUs:
      - title: Busy, by socket
        unit: percentunit
        about: The mean of the GPUs on each socket. Dips here, while the two graphs beside it peak, mean that the host cannot feed them. Needs the set `gpu`.
        queries: {"socket {{socket}}": "avg by (socket) (papi_gpu_utilization_ratio{<node>})"}
      - title: Memory traffic of the GPUs' sockets
        unit: Bps
        about: The host's DRAM traffic, which a data loader and PCIe copies share. Needs the sets `gpu` and `memory`.
        queries: {"socket {{socket}}": "sum by (socket) (rate<memory_traffic bytes>) and on (socket) papi_gpu_info{<node>}"}
      - title: IPC of the GPUs' sockets
        unit: none
        about: Instructions per cycle of the CPUs that feed the GPUs. Needs the set `gpu`, and `ipc`.
        queries: {"socket {{socket}}": "sum by (socket) (rate<PAPI_TOT_INS>) / (sum by (socket) (rate<PAPI_TOT_CYC>) > 0) and on (socket) papi_gpu_info{<node>}"}
      - title: Who uses which GPU
        type: table
        width: 12
        unit: short
        about: Each workload that computes on a GPU, with the CPUs that it keeps busy and their IPC. Needs the set `gpu`, the set `workload` under `workloads`, and the host's process ids.
        queries:
          CPUs in use: "sum by (gpu, gpu_instance, workload) (<name papi_gpu_workload_info{<node>} * on (instance, cgroup) group_left max by (instance, cgroup) (rate<workload:cpu-clock seconds>)>)"
          IPC: "sum by (gpu, gpu_instance, workload) (<name papi_gpu_workload_info{<node>} * on (instance, cgroup) group_left () (sum by (instance, cgroup) (rate<workload:PAPI_TOT_INS>) / (sum by (instance, cgroup) (rate<workload:PAPI_TOT_CYC>) > 0))>)"
      - title: Traffic into each GPU
        width: 12
        unit: Bps
        about: From the host over PCIe, and from other GPUs over NVLink or XGMI. A flat top is the link's limit. Needs the set `gpu`.
        queries:
          "GPU {{gpu}} PCIe": "papi_gpu_pcie_receive_bytes_per_second{<node>}"
          "GPU {{gpu}} links": "rate<gpu_link_receive bytes>"
    Memory and health:
      - title: Memory in use
        unit: percentunit
        about: The share of each GPU's memory that is allocated. Needs the set `gpu`.
        queries: {"GPU {{gpu}} {{gpu_instance}}": "papi_gpu_memory_used_bytes{<node>} / papi_gpu_memory_total_bytes{<node>}"}
      - title: Power
        unit: watt
        about: What each GPU draws. At its limit, the clock drops. Needs the set `gpu`.
        queries: {"GPU {{gpu}}": "papi_gpu_power_watts{<node>}", Lowest limit: "min(papi_gpu_power_limit_watts{<node>})"}
      - title: Temperature
        unit: celsius
        about: Of each die. One GPU well above the others has a cooling fault. Needs the set `gpu`.
        queries: {"GPU {{gpu}}": "papi_gpu_temperature_celsius{<node>}"}
      - title: Clock
        unit: hertz
        about: Of the compute units. The slowest GPU sets the pace of a job that uses them all. Needs the set `gpu`.
        queries: {"GPU {{gpu}}": "papi_gpu_clock_hertz{<node>}"}
      - title: Throttled GPUs
        unit: none
        about: How many a power limit or heat holds down. Power is usual under full load; heat is a fault. Needs the set `gpu`.
        queries: {By power: "sum(papi_gpu_power_throttled{<node>})", By heat: "sum(papi_gpu_thermal_throttled{<node>})"}
      - title: Errors
        unit: none
        about: Since the exporter started. Any uncorrected or XID error wants a look at dmesg. Needs the set `gpu`.
        queries:
          Corrected: "sum(papi_gpu_ecc_corrected_errors_total{<node>})"
          Uncorrected: "sum(papi_gpu_ecc_uncorrected_errors_total{<node>})"
          XID: "sum(papi_gpu_xid_errors_total{<node>})"
