add_test(NAME released COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/released_test.py
                               $<TARGET_FILE:retrodict_command>)
set_tests_properties(released PROPERTIES LABELS end-to-end)
