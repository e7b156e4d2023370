boat_add_library(boat boat
  src/autocast.cpp
  src/binary_parameter.cpp
  src/bop.cpp
  src/diagnosis.cpp
  src/files.cpp
  src/flip_ratio.cpp
  src/fused_optimizer.cpp
  src/gauge.cpp
  src/layers.cpp
  src/noise.cpp
  src/op.cpp
  src/optimizer.cpp
  src/packed.cpp
  src/parallel.cpp
  src/reference.cpp
  src/replays.cpp
  src/schedule.cpp
  src/sign.cpp
  src/slot.cpp
  src/state_dict.cpp
  src/step.cpp
  src/step_batch.cpp
  src/step_log.cpp)
boat_add_kernels(boat cuda.cu highway.cpp)

# Only this file starts threads. LibTorch brings the OpenMP runtime, and there must be just one.
set_source_files_properties(src/parallel.cpp PROPERTIES
  COMPILE_OPTIONS ${OpenMP_CXX_FLAGS} SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(boat PRIVATE ${OpenMP_CXX_LIBRARIES})

if(BOAT_CUDA)
  target_sources(boat PRIVATE src/cuda_glue.cpp)
endif()
