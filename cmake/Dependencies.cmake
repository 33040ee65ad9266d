# retrodict_internals: what code needs in order to include the library's private headers.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Boost 1.81 REQUIRED)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET tomlplusplus)

add_library(retrodict_internals INTERFACE)
target_include_directories(retrodict_internals INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(retrodict_internals INTERFACE RETRODICT_VERSION="${PROJECT_VERSION}")
target_link_libraries(retrodict_internals INTERFACE
  Eigen3::Eigen Boost::headers fmt::fmt TBB::tbb nlohmann_json::nlohmann_json
  PkgConfig::SLEEF PkgConfig::TOML Threads::Threads ${CMAKE_DL_LIBS})

# Tables
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
target_link_libraries(retrodict_internals INTERFACE ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})

# Large dense algebra. The serial build is safe on our own threads, and as an archive it costs a
# small run nothing to load.
find_library(BLIS_LIBRARY libblis.a PATH_SUFFIXES blis-serial REQUIRED)
find_path(BLIS_HEADERS blis.h PATH_SUFFIXES blis-serial blis REQUIRED)
target_include_directories(retrodict_internals SYSTEM INTERFACE ${BLIS_HEADERS})
target_link_libraries(retrodict_internals INTERFACE ${BLIS_LIBRARY})

# Stiff ODEs
find_library(CVODES_LIBRARY sundials_cvodes REQUIRED)
target_link_libraries(retrodict_internals INTERFACE ${CVODES_LIBRARY})

# The store of simulator runs
find_package(SQLite3 REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash)  # its header only
target_link_libraries(retrodict_internals INTERFACE SQLite::SQLite3)
