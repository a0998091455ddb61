cmake_minimum_required(VERSION 3.22)
project(gradwatch VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Predicts, records and explains in-place errors in data-parallel training")

option(GRADWATCH_BUILD_RUNTIME "Build libgradwatch and its kernels; the Python wheel leaves them out" ON)
option(GRADWATCH_BUILD_TESTS "Build the tests, the benchmarks and the examples" OFF)
option(GRADWATCH_WERROR "Treat warnings as errors" OFF)
option(GRADWATCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GRADWATCH_REQUIRE_ALL "Fail if the analyzer, MPI or oneDNN cannot be built" OFF)

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/Layers.cmake)
include(cmake/Parts.cmake)

find_package(Threads REQUIRED)
gradwatch_require(SQLITE sqlite3 libsqlite3-dev)
gradwatch_require(JANSSON jansson libjansson-dev)

add_subdirectory(support)
add_subdirectory(rules)
add_subdirectory(db)
if(GRADWATCH_BUILD_RUNTIME)
    add_subdirectory(kernels)
endif()
add_subdirectory(runtime)
add_subdirectory(python)
add_subdirectory(analyzer)
add_subdirectory(cli)
gradwatch_enforce_layers()

if(GRADWATCH_BUILD_TESTS)
    enable_testing()
    add_subdirectory(examples)
    include_directories("${PROJECT_SOURCE_DIR}") # tests may include any header
    add_subdirectory(tests)
endif()

gradwatch_print_parts()
