find_package(CLI11 REQUIRED)

add_executable(retrodict_command)
retrodict_add_sources(retrodict_command .)
target_link_libraries(retrodict_command PRIVATE retrodict::retrodict CLI11::CLI11 fmt::fmt)
target_compile_options(retrodict_command PRIVATE -O1)  # nothing here is hot, and CLI11 is large
set_target_properties(retrodict_command PROPERTIES OUTPUT_NAME retrodict
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
