# One test for each group that is named in required-groups.
set(required ${CMAKE_CURRENT_LIST_DIR}/required-groups)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${required})
file(READ ${required} groups)
separate_arguments(groups UNIX_COMMAND "${groups}")
foreach(group IN LISTS groups)
  add_test(NAME reference_${group}
           COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/check.py
                   --bin $<TARGET_FILE:retrodict_command> ${group} --without unsolved)
  set_tests_properties(reference_${group} PROPERTIES LABELS reference)
endforeach()
add_test(NAME reference_judge COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/judge_test.py)
set_tests_properties(reference_judge PROPERTIES LABELS reference)
