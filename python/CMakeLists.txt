Python_add_library(boat_python MODULE WITH_SOABI
  src/binarize.cpp src/cnf.cpp src/model.cpp src/module.cpp src/optimizer.cpp src/packed.cpp
  src/rules.cpp src/zoo.cpp)
boat_configure(boat_python)
set_target_properties(boat_python PROPERTIES OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden)
target_compile_options(boat_python PRIVATE $<$<CONFIG:Release>:-O1>) # It only passes calls on.
# pybind11 must be PyTorch's own, whose headers come with it.
find_library(BOAT_TORCH_PYTHON torch_python HINTS ${BOAT_PYTORCH_FOLDER}/lib REQUIRED)
target_link_libraries(boat_python PRIVATE boat::zoo_train ${BOAT_TORCH_PYTHON})
set(libraries boat boat_modules boat_zoo_models boat_zoo_train)

if(TARGET boat_onnx)
  add_dependencies(boat_python boat_onnx)
  list(APPEND libraries boat_onnx)
endif()

if(TARGET boat_zoo_tables)
  target_sources(boat_python PRIVATE src/tables.cpp)
  target_compile_definitions(boat_python PRIVATE BOAT_WITH_TABLES)
  target_link_libraries(boat_python PRIVATE boat::zoo_tables)
  list(APPEND libraries boat_zoo_tables)
endif()

# The wheel holds all but PyTorch's libraries, which `import torch` has loaded, and no path of the
# machine that built it. A wheel cannot hold links, so CaDiCaL, Highway and utf8proc go in under
# their sonames.
set_target_properties(boat_python ${libraries} PROPERTIES
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH OFF BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS boat_python ${libraries} LIBRARY DESTINATION boat COMPONENT python)
foreach(library boat_python ${libraries}) # Conda's compilers add a path of their own.
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/boat/$<TARGET_FILE_NAME:${library}>\"
    NEW_RPATH $ORIGIN)" COMPONENT python)
endforeach()
foreach(dependency cadical::cadical hwy::hwy utf8proc::utf8proc)
  if(NOT TARGET ${dependency})
    continue()
  endif()
  get_target_property(type ${dependency} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    get_target_property(location ${dependency} LOCATION)
    file(REAL_PATH ${location} location)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${location})
    install(FILES ${location} DESTINATION boat COMPONENT python RENAME ${soname})
  endif()
endforeach()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/notices ${PROJECT_SOURCE_DIR}/zoo/ready
  DESTINATION boat COMPONENT python)

file(CONFIGURE OUTPUT build.json
  CONTENT [[{"boat": "@PROJECT_VERSION@", "torch": "@BOAT_PYTORCH_VERSION@"}]] @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/build.json DESTINATION boat COMPONENT python)
