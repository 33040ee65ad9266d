# What `cmake --install` and the Debian package hold. The installed library is a shared one, so
# that a project which uses it needs none of our dependencies' development packages.
include(CMakePackageConfigHelpers)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
add_library(retrodict_shared SHARED ${PROJECT_BINARY_DIR}/empty.cc)
target_link_libraries(retrodict_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,retrodict>)
target_link_options(retrodict_shared PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--exclude-libs,libblis.a)
target_compile_features(retrodict_shared INTERFACE cxx_std_20)
set_target_properties(retrodict_shared PROPERTIES OUTPUT_NAME retrodict EXPORT_NAME retrodict
                      LIBRARY_OUTPUT_DIRECTORY lib VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS retrodict_command DESTINATION bin)
install(TARGETS retrodict_shared EXPORT retrodict DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/retrodict DESTINATION include)
install(EXPORT retrodict NAMESPACE retrodict:: FILE retrodictConfig.cmake
        DESTINATION lib/cmake/retrodict)
write_basic_package_version_file(retrodictConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/retrodictConfigVersion.cmake DESTINATION lib/cmake/retrodict)
install(FILES LICENSE DESTINATION share/doc/retrodict RENAME copyright)
install(DIRECTORY docs/ examples DESTINATION share/doc/retrodict USE_SOURCE_PERMISSIONS
        PATTERN *.results EXCLUDE PATTERN __pycache__ EXCLUDE)

# Installs what the command prints when given the arguments after `path`.
function(retrodict_install_printed path)
  set(printed ${PROJECT_BINARY_DIR}/${path})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:retrodict_command>\" ${ARGN}
                                OUTPUT_FILE \"${printed}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${printed} DESTINATION ${folder})
endfunction()
retrodict_install_printed(share/man/man1/retrodict.1 manual)
retrodict_install_printed(share/bash-completion/completions/retrodict completion bash)
retrodict_install_printed(share/zsh/vendor-completions/_retrodict completion zsh)
retrodict_install_printed(share/fish/vendor_completions.d/retrodict.fish completion fish)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The retrodict project")
set(CPACK_PACKAGE_DESCRIPTION "A command and a C++ library that say which of several priors \
the data\nsupport, by how much, and what the parameters of a model are.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
include(CPack)
