# Names every missing system package at once, since pip, unlike make, does not install them.
set(packages_by_header
  CLI/CLI.hpp=libcli11-dev
  Eigen/Core=libeigen3-dev
  Random123/philox.h=librandom123-dev
  blis.h=libblis-serial-dev
  boost/version.hpp=libboost1.81-dev
  csv.h=libcsv-dev
  cvodes/cvodes.h=libsundials-dev
  fast_float/fast_float.h=libfast-float-dev
  fmt/core.h=libfmt-dev
  httplib.h=libcpp-httplib-dev
  nlohmann/json.hpp=nlohmann-json3-dev
  sbml/SBMLTypes.h=libsbml5-dev
  sleef.h=libsleef-dev
  sqlite3.h=libsqlite3-dev
  tbb/parallel_for.h=libtbb-dev
  toml++/toml.h=libtomlplusplus-dev
  utf8proc.h=libutf8proc-dev
  xxhash.h=libxxhash-dev
  yaml-cpp/yaml.h=libyaml-cpp-dev)

set(missing_packages)
foreach(pair IN LISTS packages_by_header)
  string(REGEX MATCH "(.*)=(.*)" pair ${pair})
  unset(header_folder)
  find_path(header_folder ${CMAKE_MATCH_1} PATH_SUFFIXES eigen3 blis-serial blis NO_CACHE)
  if(NOT header_folder)
    list(APPEND missing_packages ${CMAKE_MATCH_2})
  endif()
endforeach()
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()
if(RETRODICT_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing_packages python3-dev)
  endif()
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "retrodict cannot be built until some system packages are installed. "
                      "On Debian 12:\n  sudo apt-get install ${missing_packages}\n"
                      "A wheel that was built elsewhere by `make wheel` needs none of them.")
endif()
