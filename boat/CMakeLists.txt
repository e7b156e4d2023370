boat_add_library(boat boat src
  autocast.cpp names.cpp op.cpp parallel.cpp reference.cpp
  io/files.cpp io/packed.cpp io/packed_file.cpp io/safetensors.cpp io/state_dict.cpp
  layers/binarize.cpp layers/binary_parameter.cpp layers/budget_checks.cpp layers/claims.cpp
  layers/firmness.cpp layers/layer.cpp layers/layers.cpp layers/noise.cpp layers/plane_fit.cpp
  layers/sign.cpp
  optim/bop.cpp optim/bop_rule.cpp optim/diagnosis.cpp optim/flip_ratio.cpp optim/flip_rule.cpp
  optim/fused_optimizer.cpp optim/gradient_scale.cpp optim/group_options.cpp optim/inertia_rule.cpp
  optim/optimizer.cpp optim/replays.cpp optim/schedule.cpp optim/slot.cpp optim/step.cpp
  optim/step_batch.cpp optim/step_log.cpp
  packed/chain.cpp packed/fusion.cpp packed/memory_order.cpp packed/pack.cpp packed/packed_layer.cpp
  packed/packed_weights.cpp packed/tables.cpp)
boat_add_kernels(boat src cuda.cu highway.cpp)
target_link_libraries(boat PRIVATE nlohmann_json::nlohmann_json)

# LibTorch's layers and ONNX Runtime's operators share these kernels.
boat_add_kernel_objects(boat_packed_kernels src
  packed/activations.cpp packed/multiply.cpp packed/onnx_attributes.cpp packed/product.cpp
  packed/regions.cpp packed/stage.cpp packed/weight_layout.cpp)
set_target_properties(boat_packed_kernels PROPERTIES BOAT_VECTOR_POPCOUNT ON) # Highway's AVX3_DL.
# With this pass, GCC keeps two copies of each sum in the innermost loop.
target_compile_options(boat_packed_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-pre>)
target_link_libraries(boat PRIVATE boat_packed_kernels)

if(BOAT_ONNX_HEADERS)
  add_library(boat_onnx MODULE src/onnx/operators.cpp)
  boat_configure(boat_onnx)
  set_target_properties(boat_onnx PROPERTIES UNITY_BUILD OFF)
  target_include_directories(boat_onnx PRIVATE src include)
  target_include_directories(boat_onnx SYSTEM PRIVATE ${BOAT_ONNX_HEADERS})
  target_link_libraries(boat_onnx PRIVATE boat_packed_kernels hwy::hwy)
  # It shows only its entry point, so it cannot clash with libboat in one process.
  file(CONFIGURE OUTPUT onnx.map CONTENT "{ global: RegisterCustomOps; local: *; };")
  target_link_options(boat_onnx PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/onnx.map LINKER:--no-undefined LINKER:-z,nodelete)
endif()

# Only this file starts threads. LibTorch brings the OpenMP runtime, and there must be just one.
set_source_files_properties(src/parallel.cpp PROPERTIES COMPILE_OPTIONS ${OpenMP_CXX_FLAGS})
target_link_libraries(boat PRIVATE ${OpenMP_CXX_LIBRARIES})

if(BOAT_CUDA)
  target_sources(boat PRIVATE src/cuda_glue.cpp)
endif()
