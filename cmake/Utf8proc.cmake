# Provides utf8proc::utf8proc: the system's, or else a fetched one that is linked statically.

# Debian's has no CMake package, so it is looked for by its files.
find_path(BOAT_UTF8PROC_HEADERS utf8proc.h)
find_library(BOAT_UTF8PROC utf8proc)
if(BOAT_UTF8PROC_HEADERS AND BOAT_UTF8PROC)
  if(NOT TARGET utf8proc::utf8proc)
    add_library(utf8proc::utf8proc SHARED IMPORTED GLOBAL)
    set_target_properties(utf8proc::utf8proc PROPERTIES
      IMPORTED_LOCATION ${BOAT_UTF8PROC} INTERFACE_INCLUDE_DIRECTORIES ${BOAT_UTF8PROC_HEADERS})
  endif()
else()
  block()
    message(STATUS "BOAT: utf8proc was not found, so it is fetched")
    include(FetchContent)
    FetchContent_Declare(utf8proc GIT_REPOSITORY https://github.com/JuliaStrings/utf8proc.git
      GIT_TAG v2.11.3 GIT_SHALLOW ON SYSTEM)
    set(BUILD_SHARED_LIBS OFF)
    set(UTF8PROC_INSTALL OFF)
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # Else utf8proc's own defaults would override these.
    FetchContent_MakeAvailable(utf8proc)
    if(NOT TARGET utf8proc::utf8proc)
      add_library(utf8proc::utf8proc ALIAS utf8proc)
    endif()
  endblock()
endif()
