find_package(benchmark REQUIRED)

add_executable(bench_tape)
retrodict_add_sources(bench_tape tape)
target_include_directories(bench_tape PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_tape PRIVATE retrodict retrodict_internals benchmark::benchmark)
