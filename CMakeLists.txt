cmake_minimum_required(VERSION 3.25)
project(retrodict VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Rank priors by the data and solve nonlinear inverse problems")

option(RETRODICT_TESTS "Build the tests" OFF)
option(RETRODICT_BENCHMARKS "Build the benchmarks" OFF)
option(RETRODICT_FUZZ "Build the fuzzers, as the fuzz preset does" OFF)
option(RETRODICT_PYTHON "Build the Python package, as pip does" OFF)
option(RETRODICT_UNITY "Compile each folder as one file: quicker from cold, slower to edit" ON)
option(RETRODICT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# No contraction: a*b+c must round alike in every build, or stored runs could not be replayed.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -fno-math-errno -fno-semantic-interposition
                    $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>
                    $<$<BOOL:${RETRODICT_WERROR}>:-Werror>)
if(RETRODICT_UNITY)
  # GCC takes a source that a unity file includes for a header, where private types would be a fault.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
add_link_options(LINKER:--as-needed)

include(cmake/MissingPackages.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Sources.cmake)

add_library(retrodict STATIC)
add_library(retrodict::retrodict ALIAS retrodict)
retrodict_add_sources(retrodict src)
target_compile_features(retrodict PUBLIC cxx_std_20)
target_include_directories(retrodict PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(retrodict PRIVATE retrodict_internals)
add_subdirectory(plugins)

add_subdirectory(cli)
if(RETRODICT_PYTHON)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
endif()
if(RETRODICT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RETRODICT_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(RETRODICT_FUZZ)
  add_subdirectory(fuzz)
endif()
