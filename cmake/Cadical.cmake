# Provides cadical::cadical: the system's, or else a fetched one that is linked statically.

# It has no CMake package, so it is looked for by its files. Debian's is too old.
function(boat_check_cadical is_suitable folder)
  file(STRINGS ${folder}/cadical.hpp version REGEX "define CADICAL_MAJOR 3")
  if(NOT version)
    set(${is_suitable} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_path(BOAT_CADICAL_HEADERS cadical.hpp VALIDATOR boat_check_cadical)
if(BOAT_CADICAL_HEADERS)
  # A static one is seldom position-independent, as a shared library needs it to be.
  find_library(BOAT_CADICAL libcadical.so.3 HINTS ${BOAT_CADICAL_HEADERS}/../lib)
endif()

if(TARGET cadical::cadical)
  return()
elseif(BOAT_CADICAL)
  add_library(cadical::cadical SHARED IMPORTED GLOBAL)
  set_target_properties(cadical::cadical PROPERTIES
    IMPORTED_LOCATION ${BOAT_CADICAL} INTERFACE_INCLUDE_DIRECTORIES ${BOAT_CADICAL_HEADERS})
else()
  message(STATUS "BOAT: CaDiCaL 3 was not found, so it is fetched")
  include(FetchContent)
  FetchContent_Declare(cadical GIT_REPOSITORY https://github.com/arminbiere/cadical.git
    GIT_TAG rel-3.0.1 GIT_SHALLOW ON SOURCE_SUBDIR src)
  FetchContent_MakeAvailable(cadical)
  enable_language(C)
  file(GLOB sources ${cadical_SOURCE_DIR}/src/*.cpp ${cadical_SOURCE_DIR}/src/kitten.c)
  list(FILTER sources EXCLUDE REGEX "/(cadical|mobical|ccadical|ipasir)\\.cpp$") # Programs; C API.
  add_library(boat_cadical STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(cadical::cadical ALIAS boat_cadical)
  target_include_directories(boat_cadical SYSTEM INTERFACE ${cadical_SOURCE_DIR}/src)
  target_compile_definitions(boat_cadical PRIVATE NBUILD NCLOSEFROM NDEBUG NTRACING QUIET)
  target_compile_options(boat_cadical PRIVATE -O2 -w)
  set_target_properties(boat_cadical PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
    CXX_STANDARD 11 C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endif()
