add_test(NAME check_layers COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/check_layers_test.py)
set_tests_properties(check_layers PROPERTIES LABELS end-to-end)
