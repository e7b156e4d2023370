# What boat and modules need. The zoo, the tests and the benchmarks find their own.

find_package(Torch 2.10 REQUIRED)
if(TARGET caffe2::mkl) # Drops MKL folders that do not exist from the search path.
  set_property(TARGET caffe2::mkl PROPERTY INTERFACE_LINK_DIRECTORIES "")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX) # Without it, at::parallel_for is silently serial.
find_package(hwy 1.2 REQUIRED)

# The CUDA kernels are built whenever LibTorch has CUDA. It takes the architectures from
# TORCH_CUDA_ARCH_LIST and ignores CMAKE_CUDA_ARCHITECTURES.
if(TARGET torch_cuda)
  set(BOAT_CUDA ON)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_STANDARD 20)
else()
  set(BOAT_CUDA OFF)
endif()
