add_executable(fake_rank fake_rank.c)
target_link_libraries(fake_rank PRIVATE gradwatch_db)

# Tests preload these, to stand in for a file system or an accident.
foreach(shim IN ITEMS killed_at_write no_locks slow_disk)
    add_library(shim_${shim} MODULE shims/${shim}.c)
    target_link_libraries(shim_${shim} PRIVATE gradwatch_private ${CMAKE_DL_LIBS})
    set_target_properties(shim_${shim} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                                  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_dependencies(fake_rank shim_${shim})
endforeach()

gradwatch_c_test(db_recorder SOURCES test_recorder.c LIBRARIES gradwatch_db)
gradwatch_c_test(db_sites SOURCES test_sites.c LIBRARIES gradwatch_rules)
gradwatch_c_test(db_wording SOURCES test_wording.c LIBRARIES gradwatch_rules)
gradwatch_c_test(db_secrets SOURCES test_secrets.c LIBRARIES gradwatch_support)
gradwatch_c_test(db_ignores SOURCES test_ignores.c LIBRARIES gradwatch_rules)
add_executable(toml_to_json toml_to_json.c)
target_link_libraries(toml_to_json PRIVATE gradwatch_rules)
gradwatch_python_test(db FILES test_format.py test_merge.py test_survival.py test_missing_records.py test_ranks.py test_toml.py)
