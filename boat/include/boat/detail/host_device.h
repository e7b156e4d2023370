#pragma once

/// Marks arithmetic that is written once and compiled for both the CPU and the GPU.
#ifdef __CUDACC__
#define BOAT_HOST_DEVICE __host__ __device__
#else
#define BOAT_HOST_DEVICE
#endif
