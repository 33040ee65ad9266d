find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(retrodict_python NB_SUPPRESS_WARNINGS core.cc)
target_link_libraries(retrodict_python PRIVATE retrodict::retrodict)
target_link_options(retrodict_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(retrodict_python PROPERTIES OUTPUT_NAME _core)

# The package is laid out like an install prefix, so that both programs find the plug-ins.
install(TARGETS retrodict_python DESTINATION retrodict COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS retrodict_command DESTINATION retrodict/bin COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS plugin_http plugin_library_host plugin_petab DESTINATION retrodict/lib/retrodict
        COMPONENT python EXCLUDE_FROM_ALL)
install(FILES _retrodict_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
