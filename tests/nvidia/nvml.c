/* A double of NVML with eight GPUs. GPU 1 has no GPM and no ECC. Files in the folder $NVML_DOUBLE steer it:
 *   mismatch, unloaded    nvmlInit fails
 *   slow                  each call takes 5 ms
 *   migN                  GPU N has two MIG instances
 *   lostN                 GPU N is lost, to this process for good
 *   deniedN, hangN        calls on GPU N are refused, or wait
 *   resetN                GPU N's energy starts from a lower value
 *   xidN                  one XID error, which removes the file
 * nvmlInit makes the file `loaded`. */
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"

#define GPUS 8
#define GIB (1ULL << 30)

typedef struct { int gpu, instance; } Device;
typedef struct { double at; int instance; } Sample;
static Device devices[GPUS][3];
static int lost[GPUS];

static const char *path(const char *name, int gpu) {
  static _Thread_local char text[PATH_MAX];
  snprintf(text, sizeof text, gpu < 0 ? "%s/%s" : "%s/%s%d", getenv("NVML_DOUBLE"), name, gpu);
  return text;
}

static int is(const char *name, int gpu) { return access(path(name, gpu), F_OK) == 0; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static nvmlReturn_t enter(int gpu) {
  if (is("slow", -1)) usleep(5000);
  while (is("hang", gpu)) usleep(10000);
  lost[gpu] |= is("lost", gpu);
  return lost[gpu] ? NVML_ERROR_GPU_IS_LOST : is("denied", gpu) ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

/* The body of a call on `device`, which has the answer where SUPPORTED holds. */
#define ANSWER(SUPPORTED, ...) { \
    int gpu = ((Device *)device)->gpu, instance = ((Device *)device)->instance; \
    nvmlReturn_t status = enter(gpu); \
    (void)instance; \
    if (status != NVML_SUCCESS) return status; \
    if (!(SUPPORTED)) return NVML_ERROR_NOT_SUPPORTED; \
    __VA_ARGS__; \
    return NVML_SUCCESS; \
  }

nvmlReturn_t nvmlInit_v2(void) {
  close(creat(path("loaded", -1), 0600));
  for (int gpu = 0; gpu < GPUS; gpu++)
    for (int instance = 0; instance < 3; instance++) devices[gpu][instance] = (Device){gpu, instance};
  if (is("mismatch", -1)) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  return is("unloaded", -1) ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) { return *count = GPUS, NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "580.1"), NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version) { return *version = 13020, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned gpu, nvmlDevice_t *device) {
  return *device = (nvmlDevice_t)devices[gpu], enter(gpu);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *text, unsigned size)
  ANSWER(1, snprintf(text, size, instance ? "Double-MIG" : "Double"))
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *text, unsigned size)
  ANSWER(1, snprintf(text, size, instance ? "MIG-%d-%d" : "GPU-%d", gpu, instance))
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
  ANSWER(1, snprintf(pci->busId, sizeof pci->busId, "00000000:%02X:00.0", 0x1a + gpu))
nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
  ANSWER(1, *major = 9, *minor = 0)

/* GPU N draws 100 + N watts. */
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules)
  ANSWER(!instance, *millijoules = (is("reset", gpu) ? 0 : 1e12) + now() * 1e3 * (100 + gpu))
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts)
  ANSWER(!instance, *milliwatts = 1000 * (100 + gpu))
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts)
  ANSWER(!instance, *milliwatts = 700000)
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
  ANSWER(!is("mig", gpu), rates->gpu = 10 * (gpu + 1), rates->memory = 99)
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
  ANSWER(1, if (!instance && is("mig", gpu)) return NVML_ERROR_NO_PERMISSION;
         memory->total = (instance ? 40 : 80) * GIB, memory->used = (instance ? instance : 3) * GIB)
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *celsius)
  ANSWER(sensor == 0, *celsius = 40 + gpu)
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned *megahertz)
  ANSWER(clock == NVML_CLOCK_SM || clock == NVML_CLOCK_MEM, *megahertz = clock == NVML_CLOCK_SM ? 1980 : 2619)
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons)
  ANSWER(1, *reasons = nvmlClocksThrottleReasonSwPowerCap)
nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *rate)
  ANSWER(1, *rate = counter == NVML_PCIE_UTIL_RX_BYTES ? 2000 : 1000)

/* A thousand corrected errors each second, and none that is not. */
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *errors)
  ANSWER(gpu != 1 && counter == 0, *errors = type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? now() * 1e3 : 7)

/* Over all links, 2000 KiB come in each second and 1000 go out. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *field)
  ANSWER(count == 1,
         int rate = field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX   ? 2000
                    : field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ? 1000 : 0;
         field->nvmlReturn = rate ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
         field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
         field->value.ullVal = now() * rate / (field->scopeId == UINT_MAX ? 1 : 18))

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
  ANSWER(gpu != 1, *current = *pending = is("mig", gpu) ? NVML_DEVICE_MIG_ENABLE : 0)
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) ANSWER(1, *count = 7)
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id) ANSWER(instance, *id = 4 + instance)
nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
  ANSWER(instance, attributes->multiprocessorCount = 60)
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *part)
  ANSWER(1, if (index != 0 && index != 3) return NVML_ERROR_NOT_FOUND;
         *part = (nvmlDevice_t)&devices[gpu][index ? 2 : 1])

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) { return *set = malloc(sizeof(int)), NVML_SUCCESS; }
nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) { return free(set), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set)
  ANSWER(types == nvmlEventTypeXidCriticalError, *(int *)set = gpu)

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds) {
  int gpu = *(int *)set;
  if (unlink(path("xid", gpu))) return usleep(1000 * milliseconds), NVML_ERROR_TIMEOUT;
  event->device = (nvmlDevice_t)devices[gpu], event->eventType = nvmlEventTypeXidCriticalError, event->eventData = 31;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample) { return *sample = malloc(sizeof(Sample)), NVML_SUCCESS; }
nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) { return free(sample), NVML_SUCCESS; }
nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
  ANSWER(1, support->isSupportedDevice = gpu != 1)
nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
  ANSWER(gpu != 1, *(Sample *)sample = (Sample){now(), 0})
nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned id, nvmlGpmSample_t sample)
  ANSWER(is("mig", gpu), *(Sample *)sample = (Sample){now(), id})

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request) {
  Sample *first = (Sample *)request->sample1, *second = (Sample *)request->sample2;
  if (second->at - first->at <= 0.1 || first->instance != second->instance) return NVML_ERROR_INVALID_ARGUMENT;
  const double values[] = {
      [NVML_GPM_METRIC_SM_UTIL] = first->instance ? 10 * first->instance : 75,
      [NVML_GPM_METRIC_SM_OCCUPANCY] = 50, [NVML_GPM_METRIC_ANY_TENSOR_UTIL] = 25,
      [NVML_GPM_METRIC_DRAM_BW_UTIL] = 40, [NVML_GPM_METRIC_FP64_UTIL] = 64, [NVML_GPM_METRIC_FP32_UTIL] = 32,
      [NVML_GPM_METRIC_FP16_UTIL] = 16, [NVML_GPM_METRIC_PCIE_TX_PER_SEC] = 3, [NVML_GPM_METRIC_PCIE_RX_PER_SEC] = 5,
  };
  for (nvmlGpmMetric_t *metric = request->metrics; metric < request->metrics + request->numMetrics; metric++) {
    metric->value = metric->metricId < sizeof values / sizeof *values ? values[metric->metricId] : 0;
    metric->nvmlReturn = metric->value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    metric->metricInfo.shortName = metric->metricInfo.longName = metric->metricInfo.unit = "";
  }
  return NVML_SUCCESS;
}
