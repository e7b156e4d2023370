# Settings shared by the project's targets.

# Sets the warnings and the build flags. Call it before linking anything.
function(boat_configure target)
  set(flags -Wall -Wextra -Wshadow -fPIC -fno-semantic-interposition)
  if(BOAT_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC then takes every source for a header, and would warn of its private types. It also saves a
    # tenth of its time by collecting no garbage below a gigabyte.
    list(APPEND flags -Wno-subobject-linkage --param=ggc-min-heapsize=1000000)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  set_target_properties(${target} PROPERTIES
    COMPILE_WARNING_AS_ERROR ${BOAT_WARNINGS_AS_ERRORS}
    # LibTorch's headers take longer to compile than most of our files do, even precompiled, so
    # each target's files are compiled as one.
    UNITY_BUILD ${BOAT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  # Pip's LibTorch exports its own std::filesystem, whose remove_all crashes. The first one wins.
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_link_libraries(${target} PRIVATE stdc++)
  endif()
endfunction()

# For a target whose sources include LibTorch. The kernels' loops are elsewhere, and keep -O3.
function(boat_configure_with_torch target)
  boat_configure(${target})
  target_link_libraries(${target} PUBLIC torch)
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O2;-fvisibility-inlines-hidden>")
endfunction()

# For such a target whose code runs once for each run, not for each step or row.
function(boat_optimize_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

# Adds the shared library boat::NAME from sources in `folder`, which also holds its private headers.
# Its public headers are in the include/ beside the calling CMakeLists.txt.
function(boat_add_library target name folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  add_library(${target} SHARED ${ARGN})
  add_library(boat::${name} ALIAS ${target})
  boat_configure_with_torch(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${folder})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY BOAT_LIBRARIES ${target})
endfunction()

# Compiles files of `folder`/kernels, which are free of LibTorch.
function(boat_add_kernel_objects kernels folder)
  list(TRANSFORM ARGN PREPEND ${folder}/kernels/ OUTPUT_VARIABLE sources)
  if(NOT BOAT_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  add_library(${kernels} OBJECT ${sources})
  boat_configure(${kernels})
  set_target_properties(${kernels} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_include_directories(${kernels} PRIVATE ${folder} ${PROJECT_SOURCE_DIR}/boat/include)
  target_link_libraries(${kernels} PRIVATE hwy::hwy)
  # The other targets add little to SSE2, SSE4, AVX2, AVX-512 and NEON.
  set(disabled "HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_ALL_SVE")
  set(wants_popcount "$<BOOL:$<TARGET_PROPERTY:BOAT_VECTOR_POPCOUNT>>")
  target_compile_definitions(${kernels} PRIVATE $<${wants_popcount}:HWY_WANT_AVX3_DL>
    "HWY_DISABLED_TARGETS=(${disabled}$<$<NOT:${wants_popcount}>:|HWY_AVX3_DL>)")
endfunction()

# Adds such files to one library.
function(boat_add_kernels library folder)
  set(kernels ${library}_kernels)
  boat_add_kernel_objects(${kernels} ${folder} ${ARGN})
  target_link_libraries(${library} PRIVATE ${kernels} hwy::hwy)
  if(BOAT_CUDA AND "cuda.cu" IN_LIST ARGN)
    target_compile_definitions(${kernels} PRIVATE BOAT_WITH_CUDA)
    target_link_libraries(${library} PRIVATE CUDA::cudart)
  endif()
endfunction()
