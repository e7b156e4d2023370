# Each example fails unless its model learns, so it is a test too.
function(boat_add_example example library)
  add_executable(${example} ${example}.cpp)
  boat_configure_with_torch(${example})
  boat_optimize_lightly(${example})
  target_link_libraries(${example} PRIVATE ${library})
endfunction()

foreach(example
    constrained_bits custom_model feature_selection neural_dnf packed_inference parity_chain
    pretrained proofs second_order_bop shortest tour)
  boat_add_example(${example} boat::modules)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()

find_library(BOAT_ONNX_RUNTIME onnxruntime)
if(TARGET boat_onnx AND BOAT_ONNX_RUNTIME)
  add_executable(serve_onnx serve_onnx.cpp)
  boat_configure(serve_onnx)
  target_include_directories(serve_onnx SYSTEM PRIVATE ${BOAT_ONNX_HEADERS})
  target_link_libraries(serve_onnx PRIVATE ${BOAT_ONNX_RUNTIME})
  add_test(NAME example_serve_onnx COMMAND serve_onnx
    ${PROJECT_SOURCE_DIR}/tests/fixtures/version4/model.onnx $<TARGET_FILE:boat_onnx> 3)
endif()

if(BOAT_CUDA)
  boat_add_example(cuda_graph boat::modules)
  add_test(NAME example_cuda_graph COMMAND cuda_graph)
  set_tests_properties(example_cuda_graph PROPERTIES SKIP_RETURN_CODE 77)
endif()

if(BOAT_ZOO)
  boat_add_example(reuse_zoo_model boat::zoo)
  add_test(NAME example_reuse_zoo_model
    COMMAND sh -c [[rm -rf xor2d && "$0" xor2d]] $<TARGET_FILE:reuse_zoo_model>)

  boat_add_example(own_benchmark boat::zoo)
  add_test(NAME example_own_benchmark
    COMMAND sh -c [[rm -rf disc && "$0" disc]] $<TARGET_FILE:own_benchmark>)

  boat_add_example(table_rules boat::zoo_tables)
  add_test(NAME example_table_rules COMMAND table_rules)

  boat_add_example(binary_mnist boat::zoo_data)
  add_test(NAME example_binary_mnist COMMAND sh -c
    [[test -n "$BOAT_DATA" || exit 77; "$0" "$BOAT_DATA/mnist" 1]] $<TARGET_FILE:binary_mnist>)
  set_tests_properties(example_binary_mnist PROPERTIES SKIP_RETURN_CODE 77)
endif()
