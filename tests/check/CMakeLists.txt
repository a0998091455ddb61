if(NOT TARGET gradwatch_parse)
    return()
endif()

add_executable(dump_ir dump_ir.c)
target_link_libraries(dump_ir PRIVATE gradwatch_analyzer)
target_compile_definitions(dump_ir PRIVATE PARSER="$<TARGET_FILE:gradwatch_parse>"
                                           INCLUDE_FOLDER="${GRADWATCH_BUILD_INCLUDE_DIR}")

gradwatch_c_test(check_random_text SOURCES test_random_text.c LIBRARIES gradwatch_analyzer)
gradwatch_python_test(check_command FILES test_changed.py test_fix.py test_lowering.py test_output.py test_project.py
                                          test_robustness.py)
gradwatch_python_test(check_pre_commit FILES test_pre_commit.py LABELS heavy)
