if(NOT TARGET gradwatch_flatten)
    return()
endif()

add_executable(python_evaluate evaluate.c)
target_link_libraries(python_evaluate PRIVATE gradwatch_private gradwatch_analyzer)
set_target_properties(python_evaluate PROPERTIES OUTPUT_NAME evaluate)

gradwatch_python_test(python_fix FILES test_fix.py LABELS heavy)
gradwatch_python_test(python_check FILES test_semantics.py test_programs.py test_project.py test_layers_alone.py)
gradwatch_c_test(python_images SOURCES test_images.c LIBRARIES gradwatch_analyzer)
