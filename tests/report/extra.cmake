# The system's own Python comes first: it is the one that has the packaged jsonschema.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME browser COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/browser_test.py
                              $<TARGET_FILE:retrodict_command>)
add_test(NAME schema COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/schema_test.py)
set_tests_properties(browser PROPERTIES TIMEOUT 300)
add_test(NAME warnings COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/warnings_test.py)
