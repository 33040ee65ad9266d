add_test(NAME examples COMMAND python3 ${CMAKE_CURRENT_LIST_DIR}/examples_test.py)
set_tests_properties(examples PROPERTIES LABELS end-to-end
                     ENVIRONMENT RETRODICT_BUILD=${PROJECT_BINARY_DIR})
