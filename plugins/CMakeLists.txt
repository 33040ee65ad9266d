# Parts that a run loads or starts only when it needs them. They are looked for in lib/retrodict,
# beside the program or Python extension or one folder up (src/forward/simulator/plugins.cc).
option(RETRODICT_MPI "Build the MPI plug-in, where Open MPI is installed" ON)
set(RETRODICT_PLUGIN_DESTINATION lib/retrodict CACHE STRING "Where plug-ins are installed")

function(retrodict_plugin target file)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/retrodict
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/retrodict)
  install(TARGETS ${target} DESTINATION ${RETRODICT_PLUGIN_DESTINATION} COMPONENT plugins)
  add_dependencies(retrodict ${target})
endfunction()

add_executable(plugin_library_host library_host.cc)
target_link_libraries(plugin_library_host PRIVATE ${CMAKE_DL_LIBS})
retrodict_plugin(plugin_library_host library-host)

pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib libcrypto)
add_library(plugin_http MODULE http.cc)
target_link_libraries(plugin_http PRIVATE PkgConfig::HTTPLIB)
retrodict_plugin(plugin_http http)

pkg_check_modules(PETAB_READERS REQUIRED IMPORTED_TARGET libsbml yaml-cpp)
add_library(plugin_petab MODULE petab/mathml.cc petab/sbml.cc petab/yaml.cc)
target_link_libraries(plugin_petab PRIVATE PkgConfig::PETAB_READERS)
retrodict_plugin(plugin_petab petab)

if(RETRODICT_MPI)
  pkg_check_modules(OPENMPI IMPORTED_TARGET ompi-c)
endif()
if(RETRODICT_MPI AND OPENMPI_FOUND)
  add_library(plugin_mpi MODULE mpi.cc)
  target_link_libraries(plugin_mpi PRIVATE PkgConfig::OPENMPI)
  retrodict_plugin(plugin_mpi mpi)
endif()

# A program that links the library may live anywhere, so the installed folder is compiled in too.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/forward/simulator/plugins.cc
  TARGET_DIRECTORY retrodict PROPERTIES COMPILE_DEFINITIONS
  RETRODICT_PLUGIN_FOLDER="${CMAKE_INSTALL_PREFIX}/${RETRODICT_PLUGIN_DESTINATION}")
