# One test program for each folder: tests/formula gives build/tests/test_formula.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support STATIC)
retrodict_add_sources(test_support support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC retrodict retrodict_internals GTest::gtest GTest::gmock
                                          rapidcheck)
target_compile_options(test_support PUBLIC -O0)  # the time goes into the library, not the tests
target_compile_definitions(test_support PUBLIC RETRODICT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               RETRODICT_BUILD_DIR="${PROJECT_BINARY_DIR}")

add_custom_target(tests)
file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */*_test.cc)
list(TRANSFORM files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  add_executable(test_${folder} EXCLUDE_FROM_ALL)
  retrodict_add_sources(test_${folder} ${folder})
  target_link_libraries(test_${folder} PRIVATE test_support GTest::gtest_main)
  add_dependencies(tests test_${folder})
  add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
file(GLOB extras CONFIGURE_DEPENDS */extra.cmake)
foreach(extra IN LISTS extras)
  include(${extra})
endforeach()
set_target_properties(test_support PROPERTIES EXCLUDE_FROM_ALL ON)
