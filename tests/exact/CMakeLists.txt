# Each test_NAME.c is one cmocka program. Its argument, if any, is a pattern of the tests to run.
add_library(exact_support STATIC frozen.c made_model.c runs.c)
target_link_libraries(exact_support PUBLIC test_support)

foreach(name test_oracle test_same_bits test_recurrent test_prompt_cache test_draft_model test_frozen_logits)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE exact_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
