# `check` for Python. The models and the op table are compiled in; parser/ is loaded by the user's own Python.

pkg_check_modules(YAML QUIET IMPORTED_TARGET GLOBAL yaml-0.1)
set(built FALSE)
if(YAML_FOUND)
    set(built TRUE)
endif()
gradwatch_part("check for Python" ${built} "libyaml-dev")
if(NOT built)
    return()
endif()

# An interpreter cannot load a library that needs the sanitizers' runtime.
add_library(gradwatch_flatten MODULE parser/flatten.c)
target_link_libraries(gradwatch_flatten PRIVATE gradwatch_private)
target_compile_options(gradwatch_flatten PRIVATE -fno-sanitize=all)
target_link_options(gradwatch_flatten PRIVATE -fno-sanitize=all)
set_target_properties(gradwatch_flatten PROPERTIES PREFIX "" OUTPUT_NAME gradwatch-flatten
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")
install(TARGETS gradwatch_flatten DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" models/*.py models/*.txt)
list(APPEND embedded ops/ops.json parser/serve.py)
add_custom_command(OUTPUT embedded.c DEPENDS embed.cmake ${embedded} VERBATIM COMMENT "Embedding the Python models"
                   COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}" "-DFILES=${embedded}"
                           -DOUTPUT=embedded.c -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake")
add_library(gradwatch_python_models OBJECT embedded.c)
target_link_libraries(gradwatch_python_models PRIVATE gradwatch_private)

file(GLOB sources CONFIGURE_DEPENDS syntax/*.c evaluator/*.c intrinsics/*.c entries/*.c)
target_sources(gradwatch_analyzer PRIVATE ${sources} $<TARGET_OBJECTS:gradwatch_python_models>)
target_compile_definitions(gradwatch_analyzer PRIVATE GRADWATCH_CHECKS_PYTHON)
target_link_libraries(gradwatch_analyzer PUBLIC PkgConfig::YAML)
add_dependencies(gradwatch_analyzer gradwatch_flatten)
