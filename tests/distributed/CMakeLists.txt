if(NOT GRADWATCH_HAVE_MPI)
    add_test(NAME distributed COMMAND "${CMAKE_COMMAND}" -E echo "skipped: the build has no MPI")
    set_tests_properties(distributed PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
    return()
endif()

add_executable(distributed_ranks ranks.c collectives.c ddp.c sync_batch_norm.c)
target_link_libraries(distributed_ranks PRIVATE gradwatch_test_checks)

foreach(program overlap own_mpi resume unreduced)
    add_executable(distributed_${program} ${program}.c)
    target_link_libraries(distributed_${program} PRIVATE gradwatch gradwatch_private)
endforeach()
find_package(MPI REQUIRED QUIET COMPONENTS C)
target_link_libraries(distributed_own_mpi PRIVATE MPI::MPI_C)

# The runtime with a clock that the test controls.
set(runtime_without_clock "$<FILTER:$<TARGET_OBJECTS:gradwatch_runtime>,EXCLUDE,/distributed/clock\\.c>")
add_executable(distributed_mishaps mishaps.c staged_clock.c "${runtime_without_clock}")
add_dependencies(distributed_mishaps gradwatch_headers)
target_include_directories(distributed_mishaps PRIVATE "${GRADWATCH_BUILD_INCLUDE_DIR}")
target_link_libraries(distributed_mishaps PRIVATE gradwatch_runtime_dependencies)

# The runtime as it is built where there is no MPI.
add_executable(distributed_without_mpi mishaps.c staged_clock.c
               "${PROJECT_SOURCE_DIR}/runtime/distributed/transport_none.c"
               "$<FILTER:${runtime_without_clock},EXCLUDE,/transport_>")
target_include_directories(distributed_without_mpi PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include")
target_compile_options(distributed_without_mpi PRIVATE -DGW_NO_CALL_SITES -UGRADWATCH_HAVE_MPI)
target_link_libraries(distributed_without_mpi PRIVATE gradwatch_runtime_dependencies)

gradwatch_python_test(distributed_ranks FILES test_ranks.py LABELS device)
gradwatch_python_test(distributed_jobs FILES test_jobs.py)
gradwatch_python_test(distributed_resume FILES test_resume.py)
