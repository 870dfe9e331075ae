/* The CUDA side of real-nvidia, on the first visible GPU.
 *   attributes    print NAME=VALUE as the CUDA runtime gives them
 *   multiply      print a line, and multiply FP16 matrices until killed */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(CALL) do { if (CALL) fprintf(stderr, "failed: %s\n", #CALL), exit(1); } while (0)
#define SHOW(NAME, ATTRIBUTE) do { \
    int value; \
    MUST(cudaDeviceGetAttribute(&value, cudaDevAttr##ATTRIBUTE, 0)); \
    printf(#NAME "=%d\n", value); \
  } while (0)

static void attributes(void) {
  SHOW(thr_per_blk, MaxThreadsPerBlock);
  SHOW(blk_dim_x, MaxBlockDimX);
  SHOW(blk_dim_y, MaxBlockDimY);
  SHOW(blk_dim_z, MaxBlockDimZ);
  SHOW(grd_dim_x, MaxGridDimX);
  SHOW(grd_dim_y, MaxGridDimY);
  SHOW(grd_dim_z, MaxGridDimZ);
  SHOW(shm_per_blk, MaxSharedMemoryPerBlock);
  SHOW(shm_per_sm, MaxSharedMemoryPerMultiprocessor);
  SHOW(blk_per_sm, MaxBlocksPerMultiprocessor);
  SHOW(warp_size, WarpSize);
  SHOW(sm_count, MultiProcessorCount);
  SHOW(comp_cap_major, ComputeCapabilityMajor);
  SHOW(comp_cap_minor, ComputeCapabilityMinor);
  SHOW(memcpy_overlap, GpuOverlap);
  SHOW(map_host_mem, CanMapHostMemory);
  SHOW(multi_kernel, ConcurrentKernels);
  SHOW(unified_addr, UnifiedAddressing);
  SHOW(managed_mem, ManagedMemory);
}

static void multiply(void) {
  const int n = 8192;
  const size_t bytes = 2UL * n * n;
  const float one = 1, zero = 0;
  void *input, *product;
  cublasHandle_t blas;
  MUST(cudaMalloc(&input, bytes) || cudaMalloc(&product, bytes) || cudaMemset(input, 0x2b, bytes));
  MUST(cublasCreate(&blas));
  puts("multiplying"), fflush(stdout);
  for (;;) {
    MUST(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, input, CUDA_R_16F, n, input, CUDA_R_16F, n,
                      &zero, product, CUDA_R_16F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    MUST(cudaDeviceSynchronize());
  }
}

int main(int count, char **arguments) {
  if (count == 2 && !strcmp(arguments[1], "multiply")) multiply();
  attributes();
}
